option(FRESHET_CUDA "Build the cuda back end, if the toolkit's headers are installed" ON)

# Only headers are needed: the libraries are loaded at run time.
find_program(FRESHET_NVCC nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda /opt/cuda
             PATH_SUFFIXES bin)
get_filename_component(nvcc_folder ${FRESHET_NVCC} DIRECTORY)
find_path(FRESHET_CUDA_INCLUDE nvrtc.h HINTS ENV CUDA_HOME ENV CUDA_PATH ${nvcc_folder}/..
          PATHS /usr/local/cuda /opt/cuda PATH_SUFFIXES include targets/x86_64-linux/include)

if(FRESHET_CUDA AND FRESHET_CUDA_INCLUDE)
  file(STRINGS ${FRESHET_CUDA_INCLUDE}/cuda.h version REGEX "^#define CUDA_VERSION ")
  string(REGEX MATCH "[0-9]+" version "${version}")
endif()

if(version GREATER_EQUAL 12000)
  freshet_part(cuda USES vendor)
  get_filename_component(toolkit ${FRESHET_CUDA_INCLUDE} DIRECTORY)
  target_include_directories(freshet_cuda SYSTEM PRIVATE ${FRESHET_CUDA_INCLUDE})
  target_compile_definitions(freshet_cuda
    PRIVATE FRESHET_CUDA_TOOLKIT="${toolkit}" INTERFACE FRESHET_HAS_CUDA)
  if(NOT EXISTS ${FRESHET_CUDA_INCLUDE}/nvtx3/nvToolsExt.h)
    set_source_files_properties(nvtx.cpp PROPERTIES HEADER_FILE_ONLY ON)
    target_sources(freshet_cuda PRIVATE absent/nvtx.cpp)
  endif()
else()
  message(STATUS "Leaving out the cuda back end, which needs the headers of CUDA 12 or later")
  add_subdirectory(absent)
endif()
