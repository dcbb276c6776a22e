freshet_test_program(threads)
freshet_add_kernels(threads_test mix.br)

# Four threads for the cpu back end, however few processors there are.
set(environment FRESHET_THREADS=4)
if(FRESHET_SANITIZE STREQUAL thread)
  # Directly, which spares building the tools.
  foreach(backend cpu check)
    add_test(NAME threads.${backend} COMMAND threads_test --gtest_brief=1)
    set_tests_properties(threads.${backend} PROPERTIES
      ENVIRONMENT "${FRESHET_TEST_ENVIRONMENT};${environment};FRESHET_BACKEND=${backend}")
  endforeach()
  return()
endif()
freshet_backend_tests(threads COMMAND threads_test --gtest_brief=1 ENVIRONMENT ${environment}
  BACKENDS cuda cpu check)
# A CPU's OpenCL takes a second for each kernel.
freshet_backend_tests(threads COMMAND threads_test --gtest_brief=1 --gtest_filter=*Async*
  BACKENDS opencl)
