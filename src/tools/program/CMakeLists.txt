freshet_part(program USES generate backend)
target_compile_definitions(freshet_program PRIVATE FRESHET_DEFAULT_CXX="${CMAKE_CXX_COMPILER}")
