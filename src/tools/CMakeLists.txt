add_subdirectory(generate)
add_subdirectory(program)
add_subdirectory(explain)

add_compile_definitions(FRESHET_VERSION="${PROJECT_VERSION}")

add_executable(brcc brcc.cpp)
freshet_configure(brcc)
target_link_libraries(brcc PRIVATE freshet_generate)

find_package(CLI11 REQUIRED)
add_executable(freshet freshet.cpp devices.cpp ranks.cpp shared_input.cpp)
freshet_configure(freshet)
target_link_libraries(freshet PRIVATE freshet_explain freshet_program freshet_registry CLI11::CLI11)
add_dependencies(freshet brook)
# Parsing a command line takes no time, but optimising the parser does.
set_source_files_properties(freshet.cpp PROPERTIES COMPILE_OPTIONS -O0)

# The tools find include/ and lib/ beside their own folder.
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include ${PROJECT_BINARY_DIR}/include SYMBOLIC)
include(${PROJECT_SOURCE_DIR}/cmake/Editors.cmake)
