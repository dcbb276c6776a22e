# The programs `plain` and `ispc`: one host side around two sets of kernels.
find_package(OpenMP QUIET COMPONENTS CXX)
if(NOT TARGET OpenMP::OpenMP_CXX)
  return()
endif()

add_library(bench_rivals OBJECT EXCLUDE_FROM_ALL rivals.cpp)
freshet_configure(bench_rivals)
target_link_libraries(bench_rivals PUBLIC OpenMP::OpenMP_CXX)

function(rival_program name kernels)
  add_executable(bench_${name} EXCLUDE_FROM_ALL ${kernels})
  target_link_libraries(bench_${name} PRIVATE bench_rivals)
  set_target_properties(bench_${name} PROPERTIES
    OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${programs})
  add_dependencies(bench bench_${name})
endfunction()

rival_program(plain plain.cpp)
target_compile_options(bench_plain PRIVATE -O3 -march=native -ffp-contract=fast)

find_program(FRESHET_ISPC NAMES $ENV{FRESHET_ISPC} ispc DOC "The ISPC compiler, for the benchmark")
if(NOT FRESHET_ISPC)
  return()
endif()

# Sixteen lanes of 32 bits: two registers on AVX2, which ISPC's own default leaves at one.
file(STRINGS /proc/cpuinfo flags LIMIT_COUNT 1 REGEX "^flags")
set(ispc_target host)
if(flags MATCHES " avx512bw")
  set(ispc_target avx512skx-i32x16)
elseif(flags MATCHES " avx2")
  set(ispc_target avx2-i32x16)
endif()

add_custom_command(
  OUTPUT kernels.o
  COMMAND ${FRESHET_ISPC} -O3 --pic --wno-perf --target=${ispc_target}
          ${CMAKE_CURRENT_SOURCE_DIR}/kernels.ispc -o kernels.o
  DEPENDS kernels.ispc
  COMMENT "Building the ISPC kernels for ${ispc_target}"
  VERBATIM)
rival_program(ispc kernels.o)
