warpmark_kernels(basic SOURCES copy.cu elementwise.cu peak.cu)
