freshet_part(files USES vendor)

# Only the header: the library is loaded when the first image is.
find_package(PNG REQUIRED)
target_include_directories(freshet_files SYSTEM PRIVATE ${PNG_INCLUDE_DIRS})

# Likewise libzip, which is optional. Distributions number it differently.
find_path(FRESHET_LIBZIP_INCLUDE zip.h)
find_library(FRESHET_LIBZIP_LIBRARY zip)
if(FRESHET_LIBZIP_INCLUDE AND FRESHET_LIBZIP_LIBRARY)
  get_filename_component(libzip ${FRESHET_LIBZIP_LIBRARY} REALPATH)
  string(REGEX MATCH "libzip\\.so\\.[0-9]+" libzip ${libzip})
endif()
if(libzip)
  target_include_directories(freshet_files SYSTEM PRIVATE ${FRESHET_LIBZIP_INCLUDE})
  target_compile_definitions(freshet_files PUBLIC FRESHET_LIBZIP="${libzip}")
else()
  message(STATUS "No libzip, so .npz files cannot be loaded")
endif()
