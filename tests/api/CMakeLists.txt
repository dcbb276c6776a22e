freshet_test_program(api)
target_link_libraries(api_test PRIVATE brook)
freshet_backend_tests(api COMMAND api_test --gtest_brief=1
  ENVIRONMENT FRESHET_PLAN=always BACKENDS cuda cpu check)
