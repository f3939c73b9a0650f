#include "kernels/gemm/tensor_gemm.hpp"

#include <algorithm>

#include "kernels/gemm/tensor_tile.hpp"

namespace warpmark::kernels {
namespace {

template <class T>
double utilisation_by(const Gemm<void>& p, int sm_count, int copies) {
  const std::size_t tiles = ceil_div<std::size_t>(p.m, T::kM) * ceil_div<std::size_t>(p.n, T::kN);
  return utilisation<T>(1.0 * p.m * p.n * copies, tiles * copies, sm_count);
}

}  // namespace

bool tensor_gemm_is_available() { return TensorGemm<Format::fp16>::is_available(); }

bool fp8_gemm_is_available() { return TensorGemm<Format::fp8>::is_available(); }

TensorTile choose_tensor_tile(Format format, const Gemm<void>& problem, int sm_count, int copies) {
  // The weights estimate the tiles' rates on a full GPU. The large one has its SM to itself, so nothing hides
  // its start and its end, and it needs a long sum to pay for them.
  const bool is_long = has_large_tile(format) && problem.k / copies >= 2048;
  const double large = is_long ? 1.04 * utilisation_by<LargeMmaTile>(problem, sm_count, copies) : 0;
  const double medium = utilisation_by<MediumMmaTile>(problem, sm_count, copies);
  const double small = 0.7 * utilisation_by<SmallMmaTile>(problem, sm_count, copies);
  return large >= std::max(medium, small) ? TensorTile::large
         : medium >= small                ? TensorTile::medium
                                          : TensorTile::small;
}

void tensor_gemm(Format format, TensorTile tile, const Gemm<void>& problem, const Queue& queue, Split split,
                 Batch batch) {
  if (tile == TensorTile::large && !has_large_tile(format))
    throw std::invalid_argument("tensor_gemm: this format has no large tile");
  switch (format) {
    case Format::tf32:
      return TensorGemm<Format::tf32>::run(tile, problem, queue, split, batch);
    case Format::fp16:
      return TensorGemm<Format::fp16>::run(tile, problem, queue, split, batch);
    case Format::bf16:
      return TensorGemm<Format::bf16>::run(tile, problem, queue, split, batch);
    case Format::fp8:
      if (problem.transpose_a || !problem.transpose_b)
        throw std::invalid_argument("tensor_gemm: FP8 takes only the form A B'");
      return TensorGemm<Format::fp8>::run(tile, problem, queue, split, batch);
    case Format::fp32:
      throw std::invalid_argument("the tensor cores have no FP32");
  }
}

}  // namespace warpmark::kernels
