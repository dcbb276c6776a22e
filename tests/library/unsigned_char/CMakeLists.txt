# A program of its own, since the headers' templates differ under the option.
freshet_test_program(unsigned_char)
freshet_add_kernels(unsigned_char_test chars.br)
target_compile_options(unsigned_char_test PRIVATE -funsigned-char)
freshet_backend_tests(unsigned-char COMMAND unsigned_char_test --gtest_brief=1 BACKENDS check)
