# `bench` runs the other programs here, each in a process of its own, and compares their times.
if(NOT TARGET brook OR NOT TARGET brcc)
  return()
endif()

set(programs ${PROJECT_BINARY_DIR}/bench/bin)

find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
file(GLOB report CONFIGURE_DEPENDS report/*.cpp)
add_executable(bench EXCLUDE_FROM_ALL ${report})
freshet_configure(bench)
target_link_libraries(bench PRIVATE
  freshet_cpu freshet_cuda freshet_opencl CLI11::CLI11 nlohmann_json::nlohmann_json)
target_compile_options(bench PRIVATE -O0)
target_compile_definitions(bench PRIVATE
  FRESHET_BENCH_PROGRAMS="${programs}"
  FRESHET_BENCH_APPLICATIONS="${CMAKE_CURRENT_SOURCE_DIR}/applications"
  FRESHET_BENCH_TOOL="$<TARGET_FILE:freshet>"
  FRESHET_BENCH_TEN_LINES="${CMAKE_CURRENT_SOURCE_DIR}/startup/ten_lines.br")
add_dependencies(bench freshet)

# The host code in FOLDER/FOLDER.cpp and the kernels in FOLDER/kernels.br, or in another file.
function(bench_program folder)
  set(kernels ${ARGN} ${folder}/kernels.br)
  list(GET kernels 0 kernels)
  add_executable(bench_${folder} EXCLUDE_FROM_ALL ${folder}/${folder}.cpp)
  freshet_configure(bench_${folder})
  freshet_add_kernels(bench_${folder} ${kernels})
  set_target_properties(bench_${folder} PROPERTIES
    OUTPUT_NAME ${folder} RUNTIME_OUTPUT_DIRECTORY ${programs})
  add_dependencies(bench bench_${folder})
endfunction()

bench_program(workloads)
bench_program(programs)
bench_program(stencils)
bench_program(rewordings)
bench_program(copies)
bench_program(collectives)
bench_program(particles ../examples/particles/particles.br)
add_subdirectory(rivals)
add_subdirectory(applications)
add_subdirectory(python)

set_target_properties(bench_stencils PROPERTIES EXCLUDE_FROM_ALL OFF)
freshet_backend_tests(stencils COMMAND bench_stencils tiny ENVIRONMENT FRESHET_PLAN=always)

if(FRESHET_NVCC)
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/baselines/baselines.cu)
  file(MAKE_DIRECTORY ${programs})
  add_custom_command(
    OUTPUT ${programs}/baselines
    COMMAND ${FRESHET_NVCC} -O3 -arch=native -std=c++17 ${source} -o ${programs}/baselines
    DEPENDS ${source} baselines/device.cuh baselines/kernels.cuh
            workloads/harness.h workloads/problems.h collectives/cub.cuh collectives/problems.h
            particles/plain.cuh particles/problem.h
    COMMENT "Building the CUDA baselines"
    VERBATIM)
  add_custom_target(bench_baselines DEPENDS ${programs}/baselines)
  add_dependencies(bench bench_baselines)
endif()
