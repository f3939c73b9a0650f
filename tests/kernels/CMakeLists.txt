warpmark_test(kernels
  SOURCES layout_test.cpp runtime_test.cu tensor_test.cu
  LINK emulator emulator_protocol gemm_cuda gpu)
warpmark_ptx_only(kernels_test 75 80 89)
if(WARPMARK_CUTE_INCLUDE)
  target_include_directories(kernels_test SYSTEM PRIVATE "${WARPMARK_CUTE_INCLUDE}")
endif()
