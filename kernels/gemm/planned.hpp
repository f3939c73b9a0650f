// GEMM for any shape, alignment and format: the kernels of this folder behind one plan.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "kernels/device/format.hpp"
#include "kernels/gemm/sgemm.hpp"
#include "kernels/gemm/tensor_gemm.hpp"
#include "kernels/gemm/wgmma_gemm.hpp"

namespace warpmark::kernels {

/// Each kind of kernel has its own type of tile.
using GemmTile = std::variant<SgemmTile, TensorTile, WgmmaTile>;

struct GemmPlan {
  Format format = Format::fp32;
  GemmTile tile = SgemmTile::large;
  Split split;

  /// "large", "small+split4", "tensor-large", "wgmma-pair".
  std::string name(int k) const;
};

/// Every plan worth trying. The first is the choice by shape, for when there is no device to measure on.
std::vector<GemmPlan> gemm_plans(Format format, const Gemm<void>& problem, int sm_count);

std::size_t workspace_bytes(const GemmPlan& plan, const Gemm<void>& problem);

/// `workspace` is 256-byte aligned, and need not be initialised.
void gemm(const GemmPlan& plan, const Gemm<void>& problem, void* workspace, const Queue& queue);

/// For aligned matrices, with no workspace: the kernel for the format, and its tile by shape.
void multiply(Format format, const Gemm<void>& problem, const Queue& queue, Batch batch = {});

}  // namespace warpmark::kernels
