warpmark_test(cases SOURCES cases_test.cpp stacks_test.cpp wrong_backends_test.cpp LINK bench families validate)
add_dependencies(cases_test product)

if(WARPMARK_HAVE_EMULATOR)
  warpmark_test(fp8 SOURCES fp8_test.cpp LINK families ptx_executor)
  add_dependencies(fp8_test product)
endif()
