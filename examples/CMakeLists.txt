# freshet_example(NAME [argument...]): NAME/NAME.br and NAME/main.cpp, tested with the arguments.
function(freshet_example name)
  add_executable(${name} ${name}/main.cpp)
  freshet_configure(${name})
  freshet_add_kernels(${name} ${name}/${name}.br)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  freshet_backend_tests(example-${name} COMMAND ${name} ${ARGN})
endfunction()

freshet_example(potts 96 60 /dev/null)
freshet_example(search ${PROJECT_SOURCE_DIR}/LICENSE)
freshet_example(linear_systems 300)
freshet_example(letters ${PROJECT_SOURCE_DIR}/LICENSE)

find_package(PNG REQUIRED)
target_link_libraries(potts PRIVATE PNG::PNG)
