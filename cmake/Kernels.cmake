# freshet_add_kernels(TARGET file.br... [OPTIONS brcc-option...])
#
# Compiles the files into TARGET and links it with libbrook. `x.br` provides `#include "x.h"`. The
# kernels see the target's include folders and definitions, and are rebuilt when a file that they
# include changes. Call it in the folder that defines TARGET.
cmake_policy(VERSION 3.22)

function(freshet_add_kernels target)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "OPTIONS")
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/generated/${target})
  file(MAKE_DIRECTORY ${folder})
  set(includes "$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>")
  set(definitions "$<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>")
  foreach(file ${ARG_UNPARSED_ARGUMENTS})
    get_filename_component(source ${file} ABSOLUTE)
    get_filename_component(stem ${file} NAME_WLE)
    get_filename_component(home ${source} DIRECTORY)
    set(prefix ${folder}/${stem})
    get_target_property(sources ${target} SOURCES)
    if("${prefix}.h" IN_LIST sources)
      message(FATAL_ERROR "${target} has two .br files that provide ${stem}.h; rename ${file}")
    endif()
    add_custom_command(
      OUTPUT ${prefix}.cpp ${prefix}.h
      COMMAND Freshet::brcc ${ARG_OPTIONS}
              "$<$<BOOL:${includes}>:-I$<JOIN:${includes},;-I>>"
              "$<$<BOOL:${definitions}>:-D$<JOIN:${definitions},;-D>>"
              --depfile ${prefix}.d -o ${prefix} ${source}
      DEPENDS Freshet::brcc ${source}
      DEPFILE ${prefix}.d
      COMMENT "Translating ${file}"
      COMMAND_EXPAND_LISTS VERBATIM)
    target_sources(${target} PRIVATE ${prefix}.cpp ${prefix}.h)
    # Host code in a .br file includes its neighbours.
    target_compile_options(${target} PRIVATE "-iquote${home}")
    # Freshet's own lint needs all generated headers, and nothing compiled.
    if(TARGET freshet_generated_code)
      add_custom_target(${target}_${stem}_br DEPENDS ${prefix}.cpp)
      add_dependencies(${target} ${target}_${stem}_br)
      add_dependencies(freshet_generated_code ${target}_${stem}_br)
    endif()
  endforeach()
  # What links a library of kernels may call them.
  get_target_property(type ${target} TYPE)
  set(scope PUBLIC)
  if(type STREQUAL EXECUTABLE)
    set(scope PRIVATE)
  endif()
  target_include_directories(${target} ${scope} $<BUILD_INTERFACE:${folder}>)
  target_link_libraries(${target} ${scope} Freshet::brook)
endfunction()
