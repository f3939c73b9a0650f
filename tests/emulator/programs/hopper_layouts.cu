// Holds each swizzle of TMA, and each of wgmma, alone against CuTe's. In a GEMM a mistake in both would
// cancel, so here threads fill or read the other side of every tile, at the places that CuTe gives.
#include <cute/tensor.hpp>

#include "kernels/device/tma.cuh"
#include "kernels/gemm/wgmma_layout.hpp"
#include "program.cuh"

namespace ours = warpmark::kernels;
using namespace cute;
using GMMA::Major;

/// Rows of 16 << Bits bytes.
template <int Bits, class T, Major M = Major::K>
using Atom =
    std::tuple_element_t<Bits, std::tuple<GMMA::Layout_INTER_Atom<T, M>, GMMA::Layout_SW32_Atom<T, M>,
                                          GMMA::Layout_SW64_Atom<T, M>, GMMA::Layout_SW128_Atom<T, M>>>;

/// Copies the first 16 rows of the map to `out` by way of a load, and to its next 16 by way of a store.
template <int Bits>
__global__ void copy_rows(const __grid_constant__ CUtensorMap map, const int* in, int* out) {
  constexpr int kWidth = 4 << Bits;
  __shared__ __align__(1024) int loaded[16 * kWidth];
  __shared__ __align__(1024) int stored[16 * kWidth];
  __shared__ std::uint64_t barrier;
  const auto layout = tile_to_shape(Atom<Bits, int>{}, Shape<_16, Int<kWidth>>{});
  const ours::Mbarrier landed{ours::shared_address(&barrier)};
  landed.initialise(1);
  landed.arrive_expecting(sizeof loaded);
  ours::load_box(ours::shared_address(loaded), map, {0, 0}, landed);
  landed.wait(0);
  for (int i = 0; i < 16 * kWidth; ++i) {
    out[i] = make_tensor(make_smem_ptr(loaded), layout)(i / kWidth, i % kWidth);
    make_tensor(make_smem_ptr(stored), layout)(i / kWidth, i % kWidth) = in[i];
  }
  ours::show_to_async_proxy();
  ours::store_box(map, {0, 16}, ours::shared_address(stored));
  ours::wait_for_stores_to_read<0>();
}

template <int Bits>
void tma() {
  constexpr cuuint32_t kWidth = 4 << Bits, kCount = 16 * kWidth;
  const Array<int> matrix(tabulate(2 * kCount, [](int i) { return i; })), out(kCount);
  const cuuint64_t sizes[] = {kWidth, 32}, strides[] = {4 * kWidth};
  const cuuint32_t box[] = {kWidth, 16}, steps[] = {1, 1};
  constexpr CUtensorMapSwizzle kSwizzles[] = {CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_SWIZZLE_32B,
                                              CU_TENSOR_MAP_SWIZZLE_64B, CU_TENSOR_MAP_SWIZZLE_128B};
  CUtensorMap map;
  EXPECT(cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_INT32, 2, matrix.data, sizes, strides, box,
                                steps, CU_TENSOR_MAP_INTERLEAVE_NONE, kSwizzles[Bits],
                                CU_TENSOR_MAP_L2_PROMOTION_NONE,
                                CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE) == CUDA_SUCCESS);
  copy_rows<Bits><<<1, 1>>>(map, matrix.data, out.data);
  EXPECT(out.get() == tabulate(kCount, [](int i) { return i; }));
  EXPECT(matrix.get() == tabulate(2 * kCount, [](int i) { return i % kCount; }));
}

constexpr int kM = 64, kN = 128, kK = 64;

/// Small whole numbers with no period, so that every format holds them and their sums exactly.
constexpr float element(int line, int term, int seed) {
  return static_cast<float>((line * 67 + term * term + seed) * 40503 / 7 % 11 - 5);
}

template <class Product, class AtomA, class AtomB>
__global__ void multiply(float* out) {
  using Traits = MMA_Traits<Product>;
  using A = typename Traits::ValTypeA;
  using B = typename Traits::ValTypeB;
  constexpr int kTerms = sizeof(B) == 4 ? kK / 2 : kK;
  __shared__ __align__(1024) char a_bytes[kM * kTerms * sizeof(A)];
  __shared__ __align__(1024) char b_bytes[kN * kTerms * sizeof(B)];
  Tensor a = make_tensor(make_smem_ptr<A>(a_bytes), tile_to_shape(AtomA{}, Shape<Int<kM>, Int<kTerms>>{}));
  Tensor b = make_tensor(make_smem_ptr<B>(b_bytes), tile_to_shape(AtomB{}, Shape<Int<kN>, Int<kTerms>>{}));
#pragma unroll 1
  for (int i = static_cast<int>(threadIdx.x); i < kN * kTerms; i += 128) {
    if (i < kM * kTerms) a(i / kTerms, i % kTerms) = A(element(i / kTerms, i % kTerms, 1));
    b(i / kTerms, i % kTerms) = B(element(i / kTerms, i % kTerms, 2));
  }
  ours::show_to_async_proxy();
  __syncthreads();

  auto product = make_tiled_mma(Product{});
  auto own = product.get_slice(threadIdx.x);
  Tensor c = own.partition_C(make_tensor(out, Layout<Shape<Int<kM>, Int<kN>>, Stride<Int<kN>, _1>>{}));
  Tensor sums = own.make_fragment_C(c);
  Tensor left = own.make_fragment_A(own.partition_A(a));
  if constexpr (!std::is_same_v<typename Product::ARegisters, std::uint64_t[1]>)
    copy(own.partition_A(a), left);
  clear(sums);
  warpgroup_fence_operand(sums);
  warpgroup_arrive();
  gemm(product, left, own.make_fragment_B(own.partition_B(b)), sums);
  warpgroup_commit_batch();
  warpgroup_wait<0>();
  warpgroup_fence_operand(sums);
  for (int i = 0; i < size(sums); ++i) c(i) = static_cast<float>(sums(i));
}

template <class Product, class AtomA, class AtomB>
void expect_product(int terms = kK, float sign = 1) {
  const Array<float> out(kM * kN);
  multiply<Product, AtomA, AtomB><<<1, 128>>>(out.data);
  EXPECT(out.get() == tabulate<float>(kM * kN, [&](int i) {
           float sum = 0;
           for (int k = 0; k < terms; ++k) sum += sign * element(i / kN, k, 1) * element(i % kN, k, 2);
           return sum;
         }));
}

template <int Bits>
void wgmma() {
  using AlongK = Atom<Bits, half_t>;
  using Across = Atom<Bits, half_t, Major::MN>;
  expect_product<SM90_64x128x16_F32F16F16_SS<Major::K, Major::MN>, AlongK, Across>();
  expect_product<SM90_64x128x16_F32F16F16_SS<Major::MN, Major::K>, Across, AlongK>();
}

void other_forms() {
  using enum Major;
  using enum GMMA::ScaleIn;
  expect_product<SM90_64x128x16_F32BF16BF16_RS<K, K, Neg, One>, Atom<0, bfloat16_t>, Atom<3, bfloat16_t>>(kK,
                                                                                                          -1);
  expect_product<SM90_64x128x16_F16F16F16_SS<K, K, One, Neg>, Atom<1, half_t>, Atom<2, half_t>>(kK, -1);
  expect_product<SM90_64x128x8_F32TF32TF32_RS_TN<>, Atom<0, tfloat32_t>, Atom<3, tfloat32_t>>(kK / 2);
  expect_product<SM90_64x128x32_F32E4M3E5M2_RS_TN<>, Atom<0, float_e4m3_t>, Atom<2, float_e5m2_t>>();
}

/// Counts where the layout of our own GEMM differs from CuTe's. The second block has a rank in its addresses.
__global__ void __cluster_dims__(2) compare_our_layout(int* differences) {
  using L = ours::WgmmaLayout;
  __shared__ __align__(1024) char slabs[L::kSlabsOfB * L::kSlabBytes];
  const ours::SharedAddress start = ours::shared_address(slabs);
  constexpr Shape<Int<L::kN>, Int<L::kK>> kShape;
  Tensor along_k = make_tensor(make_smem_ptr<half_t>(slabs), tile_to_shape(Atom<3, half_t>{}, kShape));
  Tensor across = make_tensor(make_smem_ptr<half_t>(slabs),
                              tile_to_shape(Atom<3, half_t, Major::MN>{}, kShape, Step<_2, _1>{}));
  Tensor piece = make_tensor(make_smem_ptr<float>(slabs), tile_to_shape(Atom<3, float>{}, Shape<_16, _32>{}));
  int count = 0;
  for (int i = 0; i < L::kK / 16; ++i) {
    const auto own = [&](ours::Along along) {
      return L::descriptor(start, along) + i * L::descriptor_step(along);
    };
    const auto terms = [&](auto tensor) {
      return local_tile(tensor, Shape<Int<L::kN>, _16>{}, make_coord(0, i));
    };
    count += own(ours::Along::k) != GMMA::make_gmma_desc<Major::K>(terms(along_k)).desc_;
    count += own(ours::Along::outer) != GMMA::make_gmma_desc<Major::MN>(terms(across)).desc_;
  }
  for (int i = 0; i < 512; ++i)
    count += start + L::offset_in_piece(i / 32, i % 32) != ours::shared_address(&piece(i / 32, i % 32));
  differences[blockIdx.x] = count;
}

void our_layout() {
  const Array<int> differences(2);
  compare_our_layout<<<2, 1>>>(differences.data);
  EXPECT(differences.get() == std::vector{0, 0});
}

int main(int argc, char** argv) {
  return run_parts(argc, argv,
                   {{"tma_none", tma<0>},
                    {"tma_32", tma<1>},
                    {"tma_64", tma<2>},
                    {"tma_128", tma<3>},
                    {"wgmma_none", wgmma<0>},
                    {"wgmma_32", wgmma<1>},
                    {"wgmma_64", wgmma<2>},
                    {"wgmma_128", wgmma<3>},
                    {"other_forms", other_forms},
                    {"our_layout", our_layout}});
}
