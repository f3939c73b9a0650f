# build/tests/plugins/NAME.so, for tests/cli/test_plugins.py. Built here, they get the warnings, the linters and
# the sanitizers; tests/package builds the examples as a user does.
function(test_plugin name)
  add_library(test_plugin_${name} MODULE ${ARGN})
  set_target_properties(test_plugin_${name} PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/plugins")
endfunction()

test_plugin(from_the_future from_the_future.cpp)
if(WARPMARK_HAVE_EMULATOR)
  set(examples "${PROJECT_SOURCE_DIR}/docs/examples/plugin")
  foreach(source "${examples}/tiled_gemm.cu" "${examples}/stepwise_gru.cu" "${examples}/softmax.cu"
          "${examples}/layer_norm.cu" half_gemm.cu serial_lstm.cu careless_gemm.cu buggy_gemm.cu fussy_gemm.cu
          several.cu serial_stack.cu)
    cmake_path(GET source STEM name)
    test_plugin(${name}-emulated "${source}")
    warpmark_ptx_only(test_plugin_${name}-emulated 75)
    target_link_libraries(test_plugin_${name}-emulated PRIVATE plugin_emulated)
  endforeach()
endif()
