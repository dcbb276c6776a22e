# The test links libraries that bear the vendors' names, so the back ends find those already loaded.
function(add_standin backend name)
  get_target_property(definitions freshet_${backend} INTERFACE_COMPILE_DEFINITIONS)
  if(NOT definitions)
    return()
  endif()
  add_library(standin_${backend} SHARED libraries/${backend}.cpp)
  freshet_configure(standin_${backend})
  target_compile_options(standin_${backend} PRIVATE -O0)
  target_include_directories(standin_${backend} SYSTEM PRIVATE ${ARGN})
  set_target_properties(standin_${backend} PROPERTIES OUTPUT_NAME ${name} SOVERSION 1
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/libraries)
  target_link_libraries(standin_test PRIVATE -Wl,--push-state,--no-as-needed standin_${backend}
    -Wl,--pop-state)
endfunction()

freshet_unit_test(standin USES cuda opencl vendor)
target_link_libraries(standin_test PRIVATE brook)
# So that they come before any real ones in LD_LIBRARY_PATH.
target_link_options(standin_test PRIVATE -Wl,--disable-new-dtags)
add_standin(cuda cuda ${FRESHET_CUDA_INCLUDE})
if(TARGET standin_cuda)
  target_link_options(standin_cuda PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/libraries/cuda.map)
endif()
add_standin(opencl OpenCL ${FRESHET_OPENCL_INCLUDE})
