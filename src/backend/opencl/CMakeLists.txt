option(FRESHET_OPENCL "Build the opencl back end, if the OpenCL headers are installed" ON)

# Only headers are needed: the ICD loader is loaded at run time. The CUDA toolkit has a copy.
find_path(FRESHET_OPENCL_INCLUDE CL/cl.h PATHS ${FRESHET_CUDA_INCLUDE})

if(FRESHET_OPENCL AND FRESHET_OPENCL_INCLUDE)
  freshet_part(opencl USES vendor)
  target_include_directories(freshet_opencl SYSTEM PRIVATE ${FRESHET_OPENCL_INCLUDE})
  target_compile_definitions(freshet_opencl INTERFACE FRESHET_HAS_OPENCL)
else()
  message(STATUS "Leaving out the opencl back end, which needs the OpenCL headers")
  add_subdirectory(absent)
endif()
