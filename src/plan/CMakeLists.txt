freshet_part(plan USES ir)
if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/grid/CMakeLists.txt)
  add_subdirectory(grid)
endif()
