# Turns the whole project into a build for FRESHET_SANITIZE, made to compile quickly: CI has two
# such builds to make after the ordinary one.

set(sanitize -fsanitize=${FRESHET_SANITIZE})
add_compile_options(${sanitize} -fno-sanitize-recover=all -fno-omit-frame-pointer -g1)
add_link_options(${sanitize})

# Clang 19 finds fault with the stable_sort of libstdc++ 12.
add_compile_options($<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)

find_program(FRESHET_MOLD mold)
if(FRESHET_MOLD)
  add_link_options(-fuse-ld=mold)
  # Also for the programs that tests build: GNU ld warns of functions that the sanitizer wraps.
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/linker)
  file(CREATE_LINK ${FRESHET_MOLD} ${PROJECT_BINARY_DIR}/linker/ld SYMBOLIC)
  list(APPEND FRESHET_TEST_ENVIRONMENT COMPILER_PATH=${PROJECT_BINARY_DIR}/linker)
endif()

# The tools' tests link ordinary programs with libbrook.so, which must then bring the run-time
# library along, as it does with g++.
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang AND FRESHET_SANITIZE MATCHES address)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-resource-dir
    OUTPUT_VARIABLE resources OUTPUT_STRIP_TRAILING_WHITESPACE)
  file(GLOB folders ${resources}/lib/*)
  list(TRANSFORM folders PREPEND LINKER:-rpath,)
  add_link_options(-shared-libsan ${folders})
endif()

# Those programs load it late. Tests ask for more memory than there is, and looking for uses of a
# stack after return is slow where nothing is inlined.
list(APPEND FRESHET_TEST_ENVIRONMENT
  ASAN_OPTIONS=verify_asan_link_order=0:allocator_may_return_null=1:detect_stack_use_after_return=0
  UBSAN_OPTIONS=print_stacktrace=1
  TSAN_OPTIONS=halt_on_error=1)

# Unoptimised, half of the time to compile goes into other people's headers.
set(standard_headers algorithm array atomic chrono condition_variable deque filesystem functional
  future list map memory mutex optional set span string thread unordered_map unordered_set variant
  vector fmt/format.h)
# What shares precompiled headers must agree on these.
set(common_options -O0 -fPIC -fvisibility=hidden -fvisibility-inlines-hidden)

function(freshet_precompile name)
  set(source ${PROJECT_BINARY_DIR}/generated/${name}.cpp)
  file(CONFIGURE OUTPUT ${source} CONTENT "")
  add_library(${name} OBJECT EXCLUDE_FROM_ALL ${source})
  freshet_configure(${name})
  target_compile_options(${name} PRIVATE ${common_options})
  list(TRANSFORM ARGN REPLACE ".+" "<\\0>")
  target_precompile_headers(${name} PRIVATE ${ARGN})
endfunction()

freshet_precompile(library_headers ${standard_headers})
if(FRESHET_TESTS)
  find_package(GTest REQUIRED)
  freshet_precompile(test_headers ${standard_headers} gtest/gtest.h)
  target_link_libraries(test_headers PRIVATE GTest::gtest)
endif()

function(freshet_hasten target)
  if(target STREQUAL freshet_check)
    target_compile_options(${target} PRIVATE -O1)  # it does nearly all of the tests' work
    return()
  elseif(NOT CMAKE_CXX_COMPILER_ID STREQUAL Clang OR target STREQUAL freshet_generated_code)
    return()
  elseif(target STREQUAL unsigned_char_test)
    return()  # its option does not agree with theirs
  elseif(target MATCHES "_test$")
    target_precompile_headers(${target} REUSE_FROM test_headers)
  elseif(target MATCHES "^(brook|freshet)")
    target_precompile_headers(${target} REUSE_FROM library_headers)
  else()
    return()
  endif()
  target_compile_options(${target} PRIVATE ${common_options})
endfunction()
