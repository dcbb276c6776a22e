# Settings that every target built from our own sources shares.
function(freshet_configure target)
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers -ffp-contract=off
    $<$<BOOL:${FRESHET_WERROR}>:-Werror>)
  target_include_directories(${target} PRIVATE
    ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${target} PRIVATE fmt::fmt Threads::Threads)
endfunction()

# freshet_part(NAME [USES part...]): the .cpp files of the current folder as library freshet_NAME.
function(freshet_part name)
  cmake_parse_arguments(ARG "" "" "USES" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_library(freshet_${name} STATIC ${sources})
  freshet_configure(freshet_${name})
  set_target_properties(freshet_${name} PROPERTIES
    CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  list(TRANSFORM ARG_USES PREPEND freshet_)
  target_link_libraries(freshet_${name} PUBLIC ${ARG_USES})
endfunction()

# freshet_unit_test(NAME [USES part...]): the .cpp files of the current folder as one test program.
function(freshet_unit_test name)
  cmake_parse_arguments(ARG "" "" "USES" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name}_test ${sources})
  freshet_configure(${name}_test)
  target_compile_options(${name}_test PRIVATE -O0)
  target_compile_definitions(${name}_test PRIVATE FRESHET_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  list(TRANSFORM ARG_USES PREPEND freshet_)
  target_link_libraries(${name}_test PRIVATE ${ARG_USES} GTest::gtest_main)
  set_target_properties(${name}_test PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_test(NAME ${name} COMMAND ${name}_test)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT FRESHET_CACHE=${PROJECT_BINARY_DIR}/cache)
endfunction()
