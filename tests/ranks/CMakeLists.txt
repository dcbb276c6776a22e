freshet_test_program(ranks USES split lower)
add_test(NAME split COMMAND ranks_test --gtest_filter=Split.*)

if(NOT FRESHET_MPI_PLUGINS)
  return()
endif()
add_subdirectory(program)
add_dependencies(ranks_test ranks_program freshet)
list(JOIN FRESHET_MPI_PLUGINS " " plugins)
string(REPLACE freshet_ "" families "${plugins}")
# MPI keeps memory until the end, and so cannot be checked for leaks.
set(environment FRESHET_TEST_FAMILIES=${families} FRESHET_BUILD=${PROJECT_BINARY_DIR}
  LSAN_OPTIONS=detect_leaks=0)
freshet_backend_tests(ranks COMMAND ranks_test --gtest_filter=Bits.* ENVIRONMENT ${environment})
freshet_backend_tests(ranks-jobs COMMAND ranks_test --gtest_filter=Jobs.*:Figures.*
  ENVIRONMENT ${environment} BACKENDS cpu)
if(FRESHET_EXAMPLES)
  freshet_backend_tests(ranks-applications COMMAND ranks_test --gtest_filter=Applications.*
    ENVIRONMENT ${environment} BACKENDS cuda cpu)
endif()
