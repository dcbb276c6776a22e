file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(random_kernels_test ${sources})
freshet_configure(random_kernels_test)
target_compile_options(random_kernels_test PRIVATE -O0)
target_link_libraries(random_kernels_test PRIVATE brook)
set_target_properties(random_kernels_test PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

freshet_backend_tests(random-kernels COMMAND random_kernels_test 1 150 BACKENDS cuda cpu)
freshet_backend_tests(random-kernels COMMAND random_kernels_test 1 5 BACKENDS opencl)
