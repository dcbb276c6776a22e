freshet_test_program(files)
# The tests write the images that they load with libpng itself.
find_package(PNG REQUIRED)
target_link_libraries(files_test PRIVATE brook PNG::PNG)
freshet_backend_tests(files COMMAND files_test --gtest_brief=1)
