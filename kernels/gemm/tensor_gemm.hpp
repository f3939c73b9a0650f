#pragma once

#include "kernels/device/format.hpp"
#include "kernels/gemm/problem.hpp"

namespace warpmark::kernels {

/// Whether this GPU, with the code that this build has for it, can run tensor_gemm().
bool tensor_gemm_is_available();

/// For TF32, FP16 and BF16. Rows of A and B must start on 16-byte boundaries.
void tensor_gemm(Format format, const Gemm<void>& problem, const Queue& queue, Split split = {},
                 Batch batch = {});

}  // namespace warpmark::kernels
