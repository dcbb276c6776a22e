freshet_test_program(language)
freshet_add_kernels(language_test matrices.br)
freshet_backend_tests(language COMMAND language_test --gtest_brief=1 ENVIRONMENT FRESHET_PLAN=always)
