freshet_unit_test(tools USES lang)
target_link_libraries(tools_test PRIVATE nlohmann_json::nlohmann_json)
target_compile_definitions(tools_test PRIVATE FRESHET_BIN_DIR="${PROJECT_BINARY_DIR}/bin")
add_dependencies(tools_test freshet brcc)

set(workloads ${PROJECT_SOURCE_DIR}/bench/workloads)
freshet_backend_tests(workloads
  COMMAND freshet run ${workloads}/kernels.br ${workloads}/workloads.cpp -- tiny)
