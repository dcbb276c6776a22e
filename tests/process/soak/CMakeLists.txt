file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(soak_test ${sources})
freshet_configure(soak_test)
set_target_properties(soak_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
freshet_add_kernels(soak_test chores.br)

# With every merged kernel compiled at once, a short run has all the code that it will ever have.
freshet_backend_tests(soak COMMAND soak_test rounds 200 ENVIRONMENT FRESHET_PLAN=always
  BACKENDS cuda cpu)
