# Most of the time to compile or lint one of our files goes into the headers that all of them share.
# So each target's files are compiled as a few units, which takes a third of the time.

function(freshet_form_units target)
  get_target_property(folder ${target} SOURCE_DIR)
  get_target_property(listed ${target} SOURCES)
  list(FILTER listed INCLUDE REGEX "\\.cpp$")
  list(FILTER listed EXCLUDE REGEX "/generated/")
  set(sources "")
  foreach(source ${listed})
    get_filename_component(source ${source} ABSOLUTE BASE_DIR ${folder})
    list(APPEND sources ${source})
  endforeach()
  list(LENGTH sources count)
  if(count LESS 2)
    return()
  endif()

  execute_process(COMMAND awk -f ${PROJECT_SOURCE_DIR}/scripts/units.awk ${sources}
    OUTPUT_VARIABLE units COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "[0-9]+" units "${units}")
  foreach(source unit IN ZIP_LISTS sources units)
    set_property(SOURCE ${source} TARGET_DIRECTORY ${target} PROPERTY UNITY_GROUP ${unit})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  # g++ takes an included .cpp file for a header.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endfunction()
