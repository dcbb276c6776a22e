# By default PoCL compiles a kernel again for each size of work group, which doubles its time.
set(FRESHET_TEST_ENVIRONMENT
  FRESHET_CACHE=${PROJECT_BINARY_DIR}/cache POCL_WORK_GROUP_SPECIALIZATION=0)

# freshet_test_program(NAME [USES part...])
#
# The .cpp files of the current folder as the GoogleTest program NAME_test.
function(freshet_test_program name)
  cmake_parse_arguments(ARG "" "" "USES" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name}_test ${sources})
  freshet_configure(${name}_test)
  target_compile_options(${name}_test PRIVATE -O0)
  target_compile_definitions(${name}_test PRIVATE FRESHET_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  list(TRANSFORM ARG_USES PREPEND freshet_)
  target_link_libraries(${name}_test PRIVATE ${ARG_USES} freshet_support GTest::gtest_main)
  set_target_properties(${name}_test PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endfunction()

# freshet_unit_test(NAME [USES part...]): such a program, run once.
function(freshet_unit_test name)
  freshet_test_program(${name} ${ARGN})
  add_test(NAME ${name} COMMAND ${name}_test)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${FRESHET_TEST_ENVIRONMENT}")
  # Long tests start first, so that no core is left idle at the end.
  if(opencl IN_LIST ARGN)
    set_tests_properties(${name} PROPERTIES COST 100)
  endif()
endfunction()

# freshet_backend_tests(NAME COMMAND target [argument...] [ENVIRONMENT NAME=value...]
#                       [BACKENDS backend...])
#
# Adds the test NAME.BACKEND for each back end, skipped where that back end has no device.
function(freshet_backend_tests name)
  cmake_parse_arguments(ARG "" "" "COMMAND;ENVIRONMENT;BACKENDS" ${ARGN})
  if(NOT ARG_BACKENDS)
    set(ARG_BACKENDS cuda opencl cpu check)
  endif()
  list(POP_FRONT ARG_COMMAND target)
  foreach(backend ${ARG_BACKENDS})
    add_test(NAME ${name}.${backend}
      COMMAND ${PROJECT_SOURCE_DIR}/tests/support/on-backend ${PROJECT_BINARY_DIR}/bin/freshet
              ${backend} $<TARGET_FILE:${target}> ${ARG_COMMAND})
    set_tests_properties(${name}.${backend} PROPERTIES
      ENVIRONMENT "${FRESHET_TEST_ENVIRONMENT};${ARG_ENVIRONMENT}"
      LABELS ${backend}
      SKIP_RETURN_CODE 77)
    if(backend STREQUAL opencl)
      set_tests_properties(${name}.${backend} PROPERTIES COST 50)
    endif()
  endforeach()
endfunction()
