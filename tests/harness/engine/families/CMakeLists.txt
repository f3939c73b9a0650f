warpmark_test(cases SOURCES cases_test.cpp stacks_test.cpp wrong_backends_test.cpp LINK bench families validate)
add_dependencies(cases_test product)
