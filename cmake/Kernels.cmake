# freshet_add_kernels(TARGET file.br... [OPTIONS brcc-option...])
#
# Compiles the files into TARGET and links it with libbrook. `x.br` provides `#include "x.h"`. The
# kernels see the target's include folders and definitions, and are rebuilt when a file that they
# include changes. Target `kernels` generates the C++ of every such file and compiles none of it.
add_custom_target(kernels)

function(freshet_add_kernels target)
  cmake_parse_arguments(ARG "" "" "OPTIONS" ${ARGN})
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/generated/${target})
  file(MAKE_DIRECTORY ${folder})
  set(includes "$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>")
  set(definitions "$<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>")
  foreach(file ${ARG_UNPARSED_ARGUMENTS})
    get_filename_component(source ${file} ABSOLUTE)
    get_filename_component(stem ${file} NAME_WLE)
    get_filename_component(home ${source} DIRECTORY)
    set(prefix ${folder}/${stem})
    add_custom_command(
      OUTPUT ${prefix}.cpp ${prefix}.h
      COMMAND brcc ${ARG_OPTIONS}
              "$<$<BOOL:${includes}>:-I$<JOIN:${includes},;-I>>"
              "$<$<BOOL:${definitions}>:-D$<JOIN:${definitions},;-D>>"
              --depfile ${prefix}.d -o ${prefix} ${source}
      DEPENDS brcc ${source}
      DEPFILE ${prefix}.d
      COMMENT "Translating ${file}"
      COMMAND_EXPAND_LISTS VERBATIM)
    target_sources(${target} PRIVATE ${prefix}.cpp ${prefix}.h)
    # Host code in a .br file includes its neighbours.
    target_compile_options(${target} PRIVATE "-iquote${home}")
    add_custom_target(${target}_${stem}_br DEPENDS ${prefix}.cpp)
    add_dependencies(${target} ${target}_${stem}_br)
    add_dependencies(kernels ${target}_${stem}_br)
  endforeach()
  target_include_directories(${target} PRIVATE ${folder} ${Freshet_SOURCE_DIR}/include)
  target_link_libraries(${target} PRIVATE brook)
endfunction()
