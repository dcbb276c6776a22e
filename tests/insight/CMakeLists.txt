freshet_unit_test(insight)
find_package(nlohmann_json REQUIRED)
target_sources(insight_test PRIVATE ../tools/sandbox.cpp
  ${PROJECT_SOURCE_DIR}/src/runtime/profile/advice.cpp
  ${PROJECT_SOURCE_DIR}/src/runtime/profile/sites.cpp)
target_link_libraries(insight_test PRIVATE nlohmann_json::nlohmann_json)
target_compile_definitions(insight_test PRIVATE FRESHET_BIN_DIR="${PROJECT_BINARY_DIR}/bin"
  FRESHET_SUBJECTS_DIR="${CMAKE_CURRENT_BINARY_DIR}")

# The programs that the tests watch, and a stand-in for one of NVIDIA's tools.
foreach(subject habits mistakes)
  add_executable(${subject})
  freshet_add_kernels(${subject} subjects/${subject}.br)
  target_compile_options(${subject} PRIVATE -g -O0)
  set_target_properties(${subject} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endforeach()
add_dependencies(insight_test freshet habits mistakes)

if(EXISTS ${FRESHET_CUDA_INCLUDE}/nvtx3/nvToolsExt.h AND FRESHET_CUDA)
  add_library(nvtx_tool MODULE subjects/nvtx_tool.cpp)
  freshet_configure(nvtx_tool)
  target_include_directories(nvtx_tool SYSTEM PRIVATE ${FRESHET_CUDA_INCLUDE})
  target_compile_definitions(insight_test PRIVATE FRESHET_NVTX_TOOL="$<TARGET_FILE:nvtx_tool>")
  add_dependencies(insight_test nvtx_tool)
endif()

add_subdirectory(within)
