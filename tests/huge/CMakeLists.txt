freshet_test_program(huge)
freshet_add_kernels(huge_test huge.br)

# Everything takes a CPU some minutes, and an interpreter hours.
freshet_backend_tests(huge COMMAND huge_test --gtest_brief=1
  ENVIRONMENT FRESHET_PLAN=always BACKENDS cuda)
freshet_backend_tests(huge COMMAND huge_test --gtest_brief=1 --gtest_filter=*.Basic*
  ENVIRONMENT FRESHET_PLAN=always BACKENDS cpu)
