#pragma once

#include "kernels/device/format.hpp"
#include "kernels/gemm/problem.hpp"

namespace warpmark::kernels {

/// Both have 128 x 256 outputs a block. A pair is two blocks, one below the other, that share their loads of
/// B.
enum class WgmmaTile { single, pair };

/// Whether the current GPU is an sm_90, and its driver can load this build's code for wgmma_gemm().
bool wgmma_gemm_is_available();

/// For FP16 and BF16. Rows of A and B must start on 16-byte boundaries.
void wgmma_gemm(Format format, WgmmaTile tile, const Gemm<void>& problem, const Queue& queue);

}  // namespace warpmark::kernels
