cmake_minimum_required(VERSION 3.22)
project(Consumer LANGUAGES CXX)
set(CMAKE_CXX_STANDARD 11)

if(FRESHET_URL)
  include(FetchContent)
  FetchContent_Declare(Freshet GIT_REPOSITORY ${FRESHET_URL} GIT_TAG main)
  FetchContent_MakeAvailable(Freshet)
else()
  find_package(Freshet 0.1 REQUIRED)
endif()

add_library(kernels)
freshet_add_kernels(kernels scale.br)
target_include_directories(kernels PRIVATE settings)
target_compile_definitions(kernels PRIVATE OFFSET=3)

add_executable(app main.cpp)
target_link_libraries(app PRIVATE kernels)
