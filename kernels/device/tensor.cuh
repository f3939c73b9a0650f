// The sm_80 instructions that a tensor-core GEMM is made of. On older GPUs they compile to a trap, and
// has_tensor_instructions() says so beforehand.
#pragma once

#include <cstdint>

#include "kernels/device/format.hpp"
#include "kernels/device/intrinsics.cuh"
#include "kernels/device/queue.hpp"

namespace warpmark::kernels {

/// Whether code for sm_`arch` has the mma.sync of a format. FP8's came with CUDA 12.4.
constexpr bool has_mma(Format format, int arch) {
  return format == Format::fp8 ? arch >= 89 && CUDART_VERSION >= 12040 : arch >= 80;
}

/// The same for the code that is being compiled.
__device__ constexpr bool has_mma([[maybe_unused]] Format format) {
#ifdef __CUDA_ARCH__
  return has_mma(format, __CUDA_ARCH__ / 10);
#else
  return true;
#endif
}

/// Whether the code that the driver chose for `kernel` has them. PTX for sm_75 does not, even on a newer GPU.
template <class... Parameters>
bool has_tensor_instructions(void (*kernel)(Parameters...), Format format = Format::fp16) {
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, reinterpret_cast<const void*>(kernel)),
        "reading a kernel's attributes");
  return has_mma(format, attributes.ptxVersion);
}

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
#define WARPMARK_SM80(...) asm volatile(__VA_ARGS__)
#else
#define WARPMARK_SM80(...) __trap()
#pragma nv_diag_suppress 177, 550  // the operands are then unused
#endif

/// Shared memory has 32-bit addresses of its own, which take half the registers and arithmetic of pointers.
using SharedAddress = std::uint32_t;

__device__ __forceinline__ SharedAddress shared_address(const void* pointer) {
  return static_cast<std::uint32_t>(__cvta_generic_to_shared(pointer));
}

__device__ __forceinline__ std::uint32_t load_word(SharedAddress address) {
  std::uint32_t word = 0;
  asm volatile("ld.shared.b32 %0, [%1];" : "=r"(word) : "r"(address) : "memory");
  return word;
}

/// Starts to copy `bytes` <= 16 from global to shared memory, filling the rest of the 16 with zeros.
__device__ __forceinline__ void copy_async(SharedAddress to, const void* from, int bytes) {
  WARPMARK_SM80("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from), "r"(bytes) : "memory");
}

/// Starts to copy all 16 bytes, or does nothing. A count that varies costs five more instructions a copy, and
/// a branch would keep the compiler from placing it among the products.
__device__ __forceinline__ void copy_async_if(bool wanted, SharedAddress to, const void* from) {
  WARPMARK_SM80(
      "{ .reg .pred p; setp.ne.b32 p, %2, 0; @p cp.async.cg.shared.global [%0], [%1], 16; }" ::"r"(to),
      "l"(from), "r"(static_cast<int>(wanted)) : "memory");
}

/// Closes a group of copies.
__device__ __forceinline__ void commit_copies() { WARPMARK_SM80("cp.async.commit_group;" :: : "memory"); }

/// Waits for this thread's groups, all but the newest `Pending`. Other threads need a barrier as well.
template <int Pending>
__device__ __forceinline__ void wait_for_copies() {
  WARPMARK_SM80("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
}

// NOLINTBEGIN(bugprone-branch-clone): it does not look inside asm

/// Reads four 8 x 8 matrices of 16-bit values. Lane 8 i + r gives the address of row r of matrix i.
template <bool Transpose>
__device__ __forceinline__ void load_matrices(std::uint32_t (&to)[4], SharedAddress row) {
  if constexpr (Transpose) {
    WARPMARK_SM80("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];" : "=r"(to[0]),
                  "=r"(to[1]), "=r"(to[2]), "=r"(to[3]) : "r"(row) : "memory");
  } else {
    WARPMARK_SM80("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];" : "=r"(to[0]),
                  "=r"(to[1]), "=r"(to[2]), "=r"(to[3]) : "r"(row) : "memory");
  }
}

/// To nearest. Left alone, the tensor cores would truncate, which biases every sum.
__device__ __forceinline__ std::uint32_t round_to_tf32(std::uint32_t bits) {
  WARPMARK_SM80("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(__uint_as_float(bits)));
  return bits;
}

#define WARPMARK_MMA(shape, type)                                                                            \
  WARPMARK_SM80("mma.sync.aligned." shape ".row.col.f32." type "." type                                      \
                ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" : "+f"(sums.lane[0]), \
                "+f"(sums.lane[1]), "+f"(sums.lane[2]), "+f"(sums.lane[3]) : "r"(a[0]), "r"(a[1]),           \
                "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))

/// A warp's 16 x 8 sums += a b, over 32 bytes of terms. In FP8 the sums keep only 13 fraction bits.
template <Format F>
__device__ __forceinline__ void mma(Float4& sums, const std::uint32_t (&a)[4], std::uint32_t b0,
                                    std::uint32_t b1) {
  if constexpr (F == Format::tf32) {
    WARPMARK_MMA("m16n8k8", "tf32");
  } else if constexpr (F == Format::fp16) {
    WARPMARK_MMA("m16n8k16", "f16");
  } else if constexpr (F == Format::bf16) {
    WARPMARK_MMA("m16n8k16", "bf16");
  } else if constexpr (has_mma(F)) {
    WARPMARK_MMA("m16n8k32", "e4m3");
  } else {
    __trap();
  }
}

// NOLINTEND(bugprone-branch-clone)

#undef WARPMARK_MMA
#undef WARPMARK_SM80

}  // namespace warpmark::kernels
