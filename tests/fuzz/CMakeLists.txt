# Targets for libFuzzer. They are always compiled, and are linked in a build for fuzzing:
#
#   cmake -B build-fuzz -G Ninja -DCMAKE_CXX_COMPILER=clang++ \
#         -DCMAKE_CXX_FLAGS="-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all"
#   ninja -C build-fuzz compiler_fuzzer npy_fuzzer
#   mkdir corpus && build-fuzz/bin/compiler_fuzzer -max_len=4096 corpus tests/diagnostics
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

freshet_fuzzer(compiler freshet_generate freshet_lower)
freshet_fuzzer(npy freshet_files)
