// Copies of operands that the tensor-core GEMM cannot take as they lie. cp.async needs aligned rows, and
// ldmatrix cannot transpose bytes. Copying an operand once costs far less than feeding the product without
// them.
#pragma once

#include "kernels/device/format.hpp"
#include "kernels/gemm/problem.hpp"

namespace warpmark::kernels {

/// A multiple of 256, and 0 if both operands can stay where they are.
std::size_t repacked_bytes(Format format, const Gemm<void>& problem);

/// Makes the copies in `workspace`, and returns the same product in terms of them.
Gemm<void> repack(Format format, Gemm<void> problem, void* workspace, const Queue& queue);

}  // namespace warpmark::kernels
