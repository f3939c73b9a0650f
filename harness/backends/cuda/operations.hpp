#pragma once

#include "harness/backends/gpu/mirrored.hpp"
#include "harness/backends/gpu/rows.hpp"

namespace warpmark::cuda {

std::unique_ptr<Operation> make_operation(const Gpu& gpu, const GemmProblem& problem,
                                          const OperationRequest& request);
std::unique_ptr<Operation> make_operation(const Gpu& gpu, const StackProblem& problem,
                                          const OperationRequest& request);
std::unique_ptr<Operation> make_operation(const Gpu& gpu, const AddProblem& problem,
                                          const OperationRequest& request);
std::unique_ptr<Operation> make_operation(const Gpu& gpu, const CopyProblem& problem,
                                          const OperationRequest& request);
std::unique_ptr<Operation> make_operation(const Gpu& gpu, const PeakProblem& problem,
                                          const OperationRequest& request);

std::vector<std::string> gemm_variants(const Gpu& gpu, const GemmProblem& problem);

}  // namespace warpmark::cuda
