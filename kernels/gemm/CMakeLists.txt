warpmark_kernels(gemm SOURCES planned.cu sgemm.cu tensor_gemm.cu)
warpmark_sm90a_kernels(hopper SOURCES wgmma_gemm.cu)
