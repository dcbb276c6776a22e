freshet_part(lang)

# The kernels' library is built in, so that no program has to find it at run time.
set(folder ${PROJECT_SOURCE_DIR}/include/freshet/std)
file(GLOB_RECURSE library CONFIGURE_DEPENDS ${folder}/*.br)
set(source ${CMAKE_CURRENT_BINARY_DIR}/generated/library_files.cpp)
add_custom_command(
  OUTPUT ${source}
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${folder} -DOUTPUT=${source}
          -P ${CMAKE_CURRENT_SOURCE_DIR}/embed_library.cmake
  DEPENDS ${library} embed_library.cmake
  COMMENT "Embedding the kernels' library"
  VERBATIM)
target_sources(freshet_lang PRIVATE ${source})
