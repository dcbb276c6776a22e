freshet_part(ir)

# Lowering is the only part of the IR that sees the syntax tree.
if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/lower/CMakeLists.txt)
  add_subdirectory(lower)
endif()
