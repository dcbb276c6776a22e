freshet_test_program(grad)
target_link_libraries(grad_test PRIVATE brook)

# Derivatives are ordinary kernels, each of which costs a compilation. So the interpreter takes all
# the cases, and the others a sample.
set(run grad_test --gtest_brief=1)
freshet_backend_tests(gradients COMMAND ${run} ENVIRONMENT FRESHET_PLAN=always BACKENDS cuda check)
freshet_backend_tests(gradients COMMAND ${run} --gtest_filter=Plans.*:Random.*:Sample.*
  ENVIRONMENT FRESHET_PLAN=always FRESHET_GRADIENT_TRIALS=2 BACKENDS cpu)
freshet_backend_tests(gradients COMMAND ${run} --gtest_filter=Sample.*
  ENVIRONMENT FRESHET_PLAN=off BACKENDS opencl)
