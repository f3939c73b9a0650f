#pragma once

#include "kernels/device/format.hpp"
#include "kernels/gemm/problem.hpp"

namespace warpmark::kernels {

enum class TensorTile {
  large,   // 128 x 256; needs has_large_tile()
  medium,  // 128 x 128
  small,   // 64 x 64
};

/// FP8 lacks the registers, and TF32 spends its time rounding operands, which a larger block does not lessen.
constexpr bool has_large_tile(Format format) { return format == Format::fp16 || format == Format::bf16; }

/// Whether this GPU, with the code that this build has for it, can run tensor_gemm() in TF32, FP16 and BF16.
bool tensor_gemm_is_available();

/// The same for FP8.
bool fp8_gemm_is_available();

/// The tile that should be fastest, when `copies` products of this shape share the GPU.
TensorTile choose_tensor_tile(Format format, const Gemm<void>& problem, int sm_count, int copies = 1);

/// Rows of A and B must start on 16-byte boundaries. FP8 takes only A B', where both have their terms in
/// rows.
void tensor_gemm(Format format, TensorTile tile, const Gemm<void>& problem, const Queue& queue,
                 Split split = {}, Batch batch = {});

/// One format's kernels. Each is instantiated in a file of its own, so that they compile in parallel.
template <Format F>
struct TensorGemm {
  static bool is_available();
  static void run(TensorTile tile, const Gemm<void>& problem, const Queue& queue, Split split, Batch batch);
};

}  // namespace warpmark::kernels
