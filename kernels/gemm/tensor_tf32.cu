#include "kernels/gemm/tensor_kernel.cuh"

template struct warpmark::kernels::TensorGemm<warpmark::kernels::Format::tf32>;
