freshet_test_program(collectives)
freshet_add_kernels(collectives_test operators.br)
target_compile_options(collectives_test PRIVATE -Wno-unused-const-variable)

freshet_backend_tests(collectives COMMAND collectives_test --gtest_brief=1 BACKENDS cuda cpu check)
# The kernels that NVIDIA's devices get, where any machine can run them, and the others on those.
freshet_backend_tests(collectives-tiles
  COMMAND collectives_test --gtest_brief=1 ENVIRONMENT FRESHET_COLLECTIVES=tiles BACKENDS check)
freshet_backend_tests(collectives-chunks
  COMMAND collectives_test --gtest_brief=1 ENVIRONMENT FRESHET_COLLECTIVES=chunks BACKENDS cuda)
# A CPU's OpenCL takes a second for each kernel.
freshet_backend_tests(collectives
  COMMAND collectives_test --gtest_brief=1 --gtest_filter=*.Basics BACKENDS opencl)
