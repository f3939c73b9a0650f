warpmark_kernels(train SOURCES adam.cu folded.cu gather.cu loss.cu USES gemm)
