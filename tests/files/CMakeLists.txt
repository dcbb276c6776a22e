freshet_test_program(files)
freshet_add_kernels(files_test records.br)
# The tests write the images that they load with libpng itself, and the archives with its zlib.
find_package(PNG REQUIRED)
target_link_libraries(files_test PRIVATE brook PNG::PNG)
target_compile_definitions(files_test PRIVATE
  $<TARGET_PROPERTY:freshet_files,INTERFACE_COMPILE_DEFINITIONS>)
freshet_backend_tests(files COMMAND files_test --gtest_brief=1)
