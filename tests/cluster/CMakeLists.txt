# Files on ranks, and jobs that span two hosts. NumPy is the judge of the files.
if(NOT FRESHET_MPI_PLUGINS OR FRESHET_SANITIZE)
  return()
endif()

add_executable(cluster_program program.cpp)
freshet_configure(cluster_program)
target_compile_options(cluster_program PRIVATE -O0)
target_link_libraries(cluster_program PRIVATE brook)
set_target_properties(cluster_program PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

# Only later is it known whether there is a Python package.
function(freshet_cluster_tests)
  if(NOT TARGET freshet_python)
    return()
  endif()
  get_directory_property(python DIRECTORY python DEFINITION Python_EXECUTABLE)
  add_executable(cluster_python IMPORTED)
  set_target_properties(cluster_python PROPERTIES IMPORTED_LOCATION ${python})
  freshet_backend_tests(cluster
    COMMAND cluster_python -m pytest -q -rs -p no:cacheprovider ${CMAKE_CURRENT_FUNCTION_LIST_DIR}
    ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python PYTHONDONTWRITEBYTECODE=1
                FRESHET_BUILD=${PROJECT_BINARY_DIR}
    BACKENDS cuda cpu)
endfunction()
cmake_language(DEFER DIRECTORY ${PROJECT_SOURCE_DIR} CALL freshet_cluster_tests)
