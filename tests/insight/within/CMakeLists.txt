# What is seen from within a program, on each back end.
freshet_test_program(insight_within)
target_link_libraries(insight_within_test PRIVATE brook)
freshet_backend_tests(insight_within COMMAND insight_within_test --gtest_brief=1
  ENVIRONMENT FRESHET_PLAN=always BACKENDS cuda cpu check)
freshet_backend_tests(insight_within
  COMMAND insight_within_test --gtest_brief=1 --gtest_filter=*InALongLoop:*Overflows:Roaming.*
  ENVIRONMENT FRESHET_PLAN=always BACKENDS opencl)
