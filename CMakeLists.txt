cmake_minimum_required(VERSION 3.22)
project(Freshet VERSION 0.1.0 LANGUAGES C CXX
  DESCRIPTION "The Brook stream language for GPUs and CPUs")

option(FRESHET_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(FRESHET_EXAMPLES "Build the examples and the benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(FRESHET_PYTHON "Build the Python package, if Python has nanobind" ${PROJECT_IS_TOP_LEVEL})
option(FRESHET_WERROR "Treat compiler warnings as errors" OFF)
set(FRESHET_SANITIZE "" CACHE STRING "Sanitizers to build with: address,undefined or thread")
# A compiler cache does better with single files.
string(COMPARE EQUAL "${CMAKE_CXX_COMPILER_LAUNCHER}" "" has_no_launcher)
option(FRESHET_UNITY "Compile each target's files as a few units" ${has_no_launcher})

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  if(NOT PROJECT_BINARY_DIR STREQUAL PROJECT_SOURCE_DIR)
    file(WRITE ${PROJECT_BINARY_DIR}/.gitignore "*\n")
    # clang-tidy looks for its rules above each unit.
    file(CREATE_LINK ${PROJECT_SOURCE_DIR}/.clang-tidy ${PROJECT_BINARY_DIR}/.clang-tidy SYMBOLIC)
  endif()
  add_custom_target(freshet_generated_code)
else()
  # Inside another project, only what that uses is built, and it is optimised unless told otherwise.
  set_property(DIRECTORY PROPERTY EXCLUDE_FROM_ALL ON)
  if(NOT CMAKE_BUILD_TYPE)
    string(PREPEND CMAKE_CXX_FLAGS "-O2 ")
  endif()
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)  # for libraries that are not the system's

find_package(Threads REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(fmt REQUIRED)
if(fmt_VERSION VERSION_GREATER_EQUAL 12)
  add_compile_definitions(FMT_DEPRECATED_HEAVY_CORE)  # or <fmt/core.h> lacks fmt::format
endif()
include(cmake/Targets.cmake)
include(cmake/Kernels.cmake)
include(cmake/Testing.cmake)
if(FRESHET_SANITIZE)
  include(cmake/Sanitizers.cmake)
endif()

foreach(part support lang ir graph grad split plan backend files api runtime/ranks/mpi legacy tools)
  add_subdirectory(src/${part})
endforeach()

add_library(Freshet::brook ALIAS brook)
add_executable(Freshet::brcc ALIAS brcc)
add_executable(Freshet::freshet ALIAS freshet)

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/Install.cmake)
endif()

if(FRESHET_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

if(FRESHET_PYTHON AND NOT FRESHET_SANITIZE)
  add_subdirectory(python)
endif()

if(FRESHET_EXAMPLES)
  add_subdirectory(examples)
  add_subdirectory(bench)
endif()

if(FRESHET_UNITY)
  include(cmake/Units.cmake)
  freshet_for_each_target(freshet_form_units ${PROJECT_SOURCE_DIR})
endif()
if(FRESHET_SANITIZE)
  target_compile_options(freshet_check PRIVATE -O1)  # it does nearly all of the tests' work
endif()
if((FRESHET_SANITIZE AND CMAKE_CXX_COMPILER_ID STREQUAL Clang) OR
   (NOT FRESHET_SANITIZE AND FRESHET_UNITY AND CMAKE_CXX_COMPILER_ID STREQUAL GNU))
  include(cmake/Precompiled.cmake)
endif()
