warpmark_sm90a_kernels(hopper SOURCES wgmma_gemm.cu)
warpmark_kernels(gemm
  SOURCES planned.cu repack.cu sgemm.cu tensor_gemm.cu tensor_bf16.cu tensor_fp16.cu tensor_fp8.cu tensor_tf32.cu
  USES hopper)
