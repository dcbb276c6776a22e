# The host does not link libbrook. Its two plug-ins differ in one constant of their kernels.
freshet_test_program(plugin)
target_link_libraries(plugin_test PRIVATE ${CMAKE_DL_LIBS})
foreach(factor 2 3)
  add_library(times_${factor} MODULE)
  freshet_add_kernels(times_${factor} times.br)
  target_compile_definitions(times_${factor} PRIVATE FACTOR=${factor})
  target_compile_options(times_${factor} PRIVATE -O0)
  set_target_properties(times_${factor} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_dependencies(plugin_test times_${factor})
endforeach()

freshet_backend_tests(plugin COMMAND plugin_test --gtest_brief=1 ENVIRONMENT FRESHET_PLAN=always)
