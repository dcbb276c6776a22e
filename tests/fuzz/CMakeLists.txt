# Targets for libFuzzer. They are always compiled, and are linked in the build that `run` makes.
function(freshet_fuzzer name)
  if(CMAKE_CXX_FLAGS MATCHES fuzzer-no-link)
    add_executable(${name}_fuzzer ${name}_fuzzer.cpp)
    target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${name}_fuzzer OBJECT ${name}_fuzzer.cpp)
  endif()
  freshet_configure(${name}_fuzzer)
  target_link_libraries(${name}_fuzzer PRIVATE ${ARGN})
endfunction()

# All of freshet_files would bring the back ends with it.
set(files ${PROJECT_SOURCE_DIR}/src/files)
add_library(npy_files STATIC ${files}/conversion.cpp ${files}/disk.cpp ${files}/dtype.cpp
  ${files}/npy.cpp ${files}/npy_header.cpp ${files}/numbers.cpp)
freshet_configure(npy_files)
target_link_libraries(npy_files PUBLIC freshet_support)
add_executable(npy_seeds npy_seeds.cpp)
freshet_configure(npy_seeds)
target_link_libraries(npy_seeds PRIVATE npy_files)

freshet_fuzzer(compiler freshet_generate freshet_lower)
freshet_fuzzer(npy npy_files)
freshet_fuzzer(host freshet_generate)
