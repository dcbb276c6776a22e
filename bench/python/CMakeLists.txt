# `bench` runs report.py, which times the programs here beside their twins in C++, and
# gradients.py, which times a tape beside JAX.
if(NOT TARGET freshet_python)
  return()
endif()

add_custom_command(
  OUTPUT ${programs}/heat
  COMMAND ${CMAKE_COMMAND} -E env ${FRESHET_TEST_ENVIRONMENT}
          $<TARGET_FILE:freshet> build ${CMAKE_CURRENT_SOURCE_DIR}/heat.br -o ${programs}/heat
  DEPENDS heat.br ../applications/harness.h freshet
  VERBATIM)
add_custom_target(bench_python DEPENDS ${programs}/heat)
add_dependencies(bench bench_python freshet_python)

get_directory_property(python DIRECTORY ${PROJECT_SOURCE_DIR}/python DEFINITION Python_EXECUTABLE)
file(GENERATE OUTPUT ${programs}/python
  CONTENT "#!/bin/sh
PYTHONPATH='${PROJECT_BINARY_DIR}/python' exec '${python}' '${CMAKE_CURRENT_SOURCE_DIR}/report.py' \\
  \"$1\" '${programs}'
" FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
file(GENERATE OUTPUT ${programs}/gradients
  CONTENT "#!/bin/sh
PYTHONPATH='${PROJECT_BINARY_DIR}/python:${PROJECT_SOURCE_DIR}/bench/applications/rivals' \\
  exec '${python}' '${CMAKE_CURRENT_SOURCE_DIR}/gradients.py' \"$1\"
" FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
