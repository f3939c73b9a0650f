# build/tests/programs/NAME: CUDA programs that know nothing of warpmark, for `warpmark emulate` to run.
function(test_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "RUNTIME" "SOURCES;PTX;LINK")
  add_executable(program_${name} ${arg_SOURCES})
  set_target_properties(program_${name} PROPERTIES
    OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/programs")
  warpmark_ptx_only(program_${name} ${arg_PTX})
  target_compile_options(program_${name} PRIVATE ${WARPMARK_NVCC_FLAGS} -UNDEBUG)
  target_link_libraries(program_${name} PRIVATE CUDA::cudart${arg_RUNTIME} ${arg_LINK})
endfunction()

test_program(bugs SOURCES programs/bugs.cu PTX 80)
test_program(counted SOURCES programs/counted.cu PTX 80)
test_program(three_gemms SOURCES "${PROJECT_SOURCE_DIR}/docs/examples/program/three_gemms.cu" PTX 80)
test_program(device_code SOURCES programs/device_code.cu PTX 80)
test_program(host_code SOURCES programs/host_code.cu PTX 75)
test_program(tensor_cores SOURCES programs/tensor_cores.cu PTX 80 89)
test_program(hopper_bugs SOURCES programs/hopper_bugs.cu PTX 90a LINK device_cuda)
test_program(hopper_code SOURCES programs/hopper_code.cu PTX 90a LINK device_cuda)
if(TARGET CUDA::cublas)
  test_program(blas SOURCES programs/blas.cu PTX 75 LINK CUDA::cublas)
endif()

# One program, built in the ways that people do.
test_program(debug SOURCES programs/device_code.cu PTX 80)
set_target_properties(program_debug PROPERTIES COMPILE_OPTIONS "${WARPMARK_NVCC_FLAGS};-UNDEBUG;-G")
test_program(separable SOURCES programs/host_code.cu PTX 75)
set_target_properties(program_separable PROPERTIES CUDA_SEPARABLE_COMPILATION ON CUDA_RUNTIME_LIBRARY Shared)
test_program(static_runtime SOURCES programs/host_code.cu PTX 75 RUNTIME _static)
test_program(no_ptx SOURCES programs/host_code.cu PTX 75)
set_target_properties(program_no_ptx PROPERTIES CUDA_ARCHITECTURES 86-real)

if(NOT WARPMARK_SANITIZE) # they take a minute to build
  test_program(cub_and_thrust SOURCES programs/cub_and_thrust.cu PTX 80)
  if(WARPMARK_CUTE_INCLUDE)
    test_program(cutlass_gemm SOURCES programs/cutlass_gemm.cu PTX 80)
    # These two call the driver, of which a toolkit may have no stub.
    test_program(hopper_layouts SOURCES programs/hopper_layouts.cu PTX 90a LINK emulator hopper_cuda)
    test_program(cutlass_hopper SOURCES programs/cutlass_hopper.cu PTX 90a LINK emulator)
    # The mutation test reads its PTX out of the file.
    target_compile_options(program_cutlass_hopper PRIVATE --no-compress -DCUTLASS_ENABLE_GDC_FOR_SM90)
    foreach(program cutlass_gemm cutlass_hopper hopper_layouts)
      target_include_directories(program_${program} SYSTEM PRIVATE "${WARPMARK_CUTE_INCLUDE}")
    endforeach()
  endif()
endif()

# Real PTX of every kind, for the fuzzer to damage.
add_library(fuzz_seeds OBJECT programs/bugs.cu programs/device_code.cu programs/tensor_cores.cu)
warpmark_ptx_only(fuzz_seeds 89)
set_target_properties(fuzz_seeds PROPERTIES CUDA_PTX_COMPILATION ON)
target_compile_options(fuzz_seeds PRIVATE ${WARPMARK_NVCC_FLAGS} -UNDEBUG)
add_library(hopper_fuzz_seeds OBJECT programs/hopper_bugs.cu programs/hopper_code.cu)
warpmark_ptx_only(hopper_fuzz_seeds 90a)
set_target_properties(hopper_fuzz_seeds PROPERTIES CUDA_PTX_COMPILATION ON)
target_link_libraries(hopper_fuzz_seeds PRIVATE device_cuda)

warpmark_test(ptx SOURCES fuzz_test.cpp instructions_test.cpp wrappers_test.cpp LINK os ptx_executor)
target_compile_definitions(ptx_test PRIVATE WARPMARK_FUZZ_SEEDS="$<JOIN:$<TARGET_OBJECTS:fuzz_seeds>,:>"
  WARPMARK_HOPPER_FUZZ_SEEDS="$<JOIN:$<TARGET_OBJECTS:hopper_fuzz_seeds>,:>")
add_dependencies(ptx_test fuzz_seeds hopper_fuzz_seeds)
