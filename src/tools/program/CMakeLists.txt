freshet_part(program USES generate backend)
target_link_libraries(freshet_program PRIVATE nlohmann_json::nlohmann_json)
target_compile_definitions(freshet_program PRIVATE FRESHET_DEFAULT_CXX="${CMAKE_CXX_COMPILER}")
