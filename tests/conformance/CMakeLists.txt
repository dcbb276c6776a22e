freshet_test_program(conformance)
file(GLOB kernels CONFIGURE_DEPENDS *.br)
list(FILTER kernels EXCLUDE REGEX "/(strict_float|fast_math)\\.br$")
freshet_add_kernels(conformance_test ${kernels})
freshet_add_kernels(conformance_test strict_float.br OPTIONS --strict-float)
freshet_add_kernels(conformance_test fast_math.br OPTIONS --fast-math)

freshet_backend_tests(conformance COMMAND conformance_test --gtest_brief=1)
freshet_backend_tests(conformance-unplanned
  COMMAND conformance_test --gtest_brief=1 ENVIRONMENT FRESHET_PLAN=off BACKENDS cuda cpu)
