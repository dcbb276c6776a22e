freshet_test_program(planner)
freshet_add_kernels(planner_test planner.br)

# The interpreter runs every call singly, so there is nothing to count on it.
freshet_backend_tests(planner COMMAND planner_test --gtest_brief=1 --gtest_filter=-Automatic*:Memory*
  ENVIRONMENT FRESHET_PLAN=always BACKENDS cuda opencl cpu)
freshet_backend_tests(planner-auto
  COMMAND planner_test --gtest_brief=1 --gtest_filter=Automatic*-*Millions*
  ENVIRONMENT FRESHET_PLAN=auto BACKENDS cuda opencl cpu)
# With no cache, the compiler's 100 MB are loaded for the first kernel, and not in mid-measurement.
freshet_backend_tests(planner-millions
  COMMAND planner_test --gtest_brief=1 --gtest_filter=Automatic.Millions*
  ENVIRONMENT FRESHET_PLAN=auto FRESHET_CACHE=/dev/null POCL_KERNEL_CACHE=0
  BACKENDS cuda opencl cpu)

file(STRINGS memory_test.cpp memory_tests REGEX "^TEST\\(Memory, ")
foreach(line ${memory_tests})
  string(REGEX REPLACE "^TEST\\(Memory, ([A-Za-z]+).*" "\\1" name ${line})
  freshet_backend_tests(memory-${name} COMMAND planner_test --gtest_filter=Memory.${name}
    ENVIRONMENT FRESHET_PLAN=always BACKENDS cuda cpu)
endforeach()
