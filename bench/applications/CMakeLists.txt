# Whole programs, built as a user would build them. At the `test` scale each checks its result.
file(GLOB sources CONFIGURE_DEPENDS *.br)
set(built)
foreach(source ${sources})
  cmake_path(GET source STEM name)
  add_custom_command(
    OUTPUT ${programs}/${name}
    COMMAND ${CMAKE_COMMAND} -E env ${FRESHET_TEST_ENVIRONMENT}
            $<TARGET_FILE:freshet> build ${source} -o ${programs}/${name}
    DEPENDS ${source} cg.br harness.h freshet
    COMMENT "Building the application ${name}"
    VERBATIM)
  list(APPEND built ${programs}/${name})
endforeach()
add_custom_target(bench_applications ALL DEPENDS ${built})
add_dependencies(bench bench_applications)

add_executable(each_application IMPORTED)
set_target_properties(each_application PROPERTIES
  IMPORTED_LOCATION ${CMAKE_CURRENT_SOURCE_DIR}/test-each)
freshet_backend_tests(applications COMMAND each_application ${built}
  ENVIRONMENT FRESHET_PLAN=always BACKENDS cuda opencl cpu)

if(FRESHET_NVCC)
  set(plain ${CMAKE_CURRENT_SOURCE_DIR}/rivals/plain)
  file(GLOB plain_sources CONFIGURE_DEPENDS ${plain}/*)
  add_custom_command(
    OUTPUT ${programs}/plain-applications
    COMMAND ${FRESHET_NVCC} -O3 -arch=native -std=c++17 ${plain}/main.cu
            -o ${programs}/plain-applications
    DEPENDS ${plain_sources}
    COMMENT "Building the applications in plain CUDA"
    VERBATIM)
  add_custom_target(bench_plain_applications DEPENDS ${programs}/plain-applications)
  add_dependencies(bench bench_plain_applications)
endif()
