file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(ranks_program ${sources})
freshet_configure(ranks_program)
target_compile_options(ranks_program PRIVATE -O0)
target_link_libraries(ranks_program PRIVATE brook ${CMAKE_DL_LIBS})
set_target_properties(ranks_program PROPERTIES ENABLE_EXPORTS ON
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
