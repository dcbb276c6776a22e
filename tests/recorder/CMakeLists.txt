freshet_test_program(recorder)
freshet_add_kernels(recorder_test recorder.br)
freshet_backend_tests(recorder COMMAND recorder_test --gtest_brief=1
  ENVIRONMENT FRESHET_PLAN=always BACKENDS cuda cpu check)
freshet_backend_tests(recorder COMMAND recorder_test --gtest_brief=1 --gtest_filter=Scalars.AWhole*
  ENVIRONMENT FRESHET_PLAN=always BACKENDS opencl)
