freshet_part(files USES vendor)

# Only the header: the library is loaded when the first image is.
find_package(PNG REQUIRED)
target_include_directories(freshet_files SYSTEM PRIVATE ${PNG_INCLUDE_DIRS})
