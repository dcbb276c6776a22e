freshet_test_program(planner)
freshet_add_kernels(planner_test planner.br)

# The interpreter runs every call singly, so there is nothing to count on it.
freshet_backend_tests(planner COMMAND planner_test --gtest_brief=1 --gtest_filter=-Automatic*
  ENVIRONMENT FRESHET_PLAN=always BACKENDS cuda opencl cpu)
freshet_backend_tests(planner-auto COMMAND planner_test --gtest_brief=1 --gtest_filter=Automatic*
  ENVIRONMENT FRESHET_PLAN=auto BACKENDS cuda opencl cpu)
