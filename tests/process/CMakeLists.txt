freshet_test_program(process)
freshet_add_kernels(process_test steps.br)
freshet_backend_tests(process COMMAND process_test --gtest_brief=1)

add_subdirectory(plugin)
add_subdirectory(soak)
add_subdirectory(threads)
