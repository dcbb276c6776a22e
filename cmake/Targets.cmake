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
# Every part may use support.
function(freshet_part name)
  cmake_parse_arguments(ARG "" "" "USES" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_library(freshet_${name} STATIC ${sources})
  freshet_configure(freshet_${name})
  set_target_properties(freshet_${name} PROPERTIES
    CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  if(NOT name STREQUAL support)
    list(APPEND ARG_USES support)
  endif()
  list(TRANSFORM ARG_USES PREPEND freshet_)
  target_link_libraries(freshet_${name} PUBLIC ${ARG_USES})
endfunction()

# Calls the function with each target that is defined in the folder or below it.
function(freshet_for_each_target function folder)
  get_property(targets DIRECTORY ${folder} PROPERTY BUILDSYSTEM_TARGETS)
  foreach(target ${targets})
    cmake_language(CALL ${function} ${target})
  endforeach()
  get_property(children DIRECTORY ${folder} PROPERTY SUBDIRECTORIES)
  foreach(child ${children})
    freshet_for_each_target(${function} ${child})
  endforeach()
endfunction()
