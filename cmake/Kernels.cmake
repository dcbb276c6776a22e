# freshet_add_kernels(TARGET file.br... [OPTIONS brcc-option...])
#
# Compiles the files into TARGET and links it with libbrook. `x.br` provides `#include "x.h"`. The
# kernels see the target's include folders, definitions and flags, and are rebuilt when a file that
# they include changes. Call it in the folder that defines TARGET.
cmake_policy(VERSION 3.22)

# Deferred to the end of the folder, when its flags are final. Only file(GENERATE) can tell which
# options are meant for C++.
function(_freshet_write_flags target file)
  set(text "")
  foreach(pair "-I;INCLUDE_DIRECTORIES" "-D;COMPILE_DEFINITIONS")
    list(POP_FRONT pair flag property)
    set(values "$<TARGET_PROPERTY:${target},${property}>")
    string(APPEND text "$<$<BOOL:${values}>:${flag}$<JOIN:${values},\n${flag}>>\n")
  endforeach()
  string(REPLACE ">" "$<ANGLE-R>" flags "${CMAKE_CXX_FLAGS}")
  string(APPEND text "SHELL:${flags}\n")
  foreach(config IN LISTS CMAKE_CONFIGURATION_TYPES CMAKE_BUILD_TYPE)
    string(TOUPPER "${config}" upper)
    string(REPLACE ">" "$<ANGLE-R>" flags "${CMAKE_CXX_FLAGS_${upper}}")
    string(APPEND text "$<$<CONFIG:${config}>:SHELL:${flags}>\n")
  endforeach()
  string(APPEND text "SHELL:$<TARGET_PROPERTY:${target},COMPILE_FLAGS>\n"
    "$<JOIN:$<TARGET_PROPERTY:${target},COMPILE_OPTIONS>,\n>\n")
  file(GENERATE OUTPUT "${file}" CONTENT "${text}" CONDITION $<COMPILE_LANGUAGE:CXX>
    TARGET ${target})
endfunction()

function(freshet_add_kernels target)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "OPTIONS")
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/generated/${target})
  file(MAKE_DIRECTORY ${folder})
  set(includes "$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>")
  set(flags "${folder}/cxxflags-$<CONFIG>.txt")
  get_target_property(has_flags ${target} FRESHET_HAS_FLAGS_FILE)
  if(NOT has_flags)
    set_target_properties(${target} PROPERTIES FRESHET_HAS_FLAGS_FILE ON)
    cmake_language(EVAL CODE
      "cmake_language(DEFER CALL _freshet_write_flags ${target} [==[${flags}]==])")
  endif()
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
              --cxxflags-file ${flags} --depfile ${prefix}.d -o ${prefix} ${source}
      DEPENDS Freshet::brcc ${source} ${flags}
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
