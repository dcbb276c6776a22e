# Unoptimised, a third to a half of the time to compile goes into other people's headers. So targets
# share them precompiled: the tests share GoogleTest's, and a sanitized build, in which nothing is
# optimised, also the standard library's. What shares them must agree on `shared_options`.
if(FRESHET_SANITIZE)
  set(shared_headers algorithm array atomic chrono condition_variable deque filesystem functional
    future list map memory mutex optional set span string thread unordered_map unordered_set variant
    vector fmt/format.h)
  set(shared_options -O0 -fPIC -fvisibility=hidden -fvisibility-inlines-hidden)
else()
  set(shared_headers "")
  set(shared_options -O0 -fPIE)
endif()

function(freshet_precompile name)
  set(source ${PROJECT_BINARY_DIR}/generated/${name}.cpp)
  file(CONFIGURE OUTPUT ${source} CONTENT "")
  add_library(${name} OBJECT EXCLUDE_FROM_ALL ${source})
  freshet_configure(${name})
  target_compile_options(${name} PRIVATE ${shared_options})
  list(TRANSFORM ARGN REPLACE ".+" "<\\0>")
  target_precompile_headers(${name} PRIVATE ${ARGN})
endfunction()

if(FRESHET_SANITIZE)
  freshet_precompile(library_headers ${shared_headers})
endif()
if(FRESHET_TESTS)
  find_package(GTest REQUIRED)
  freshet_precompile(test_headers ${shared_headers} gtest/gtest.h)
  target_link_libraries(test_headers PRIVATE GTest::gtest)
endif()

function(freshet_share_headers target)
  get_target_property(libraries ${target} LINK_LIBRARIES)
  get_target_property(options ${target} COMPILE_OPTIONS)
  if(-funsigned-char IN_LIST options OR -O1 IN_LIST options)
    return()
  elseif(GTest::gtest_main IN_LIST libraries OR (FRESHET_SANITIZE AND target MATCHES "_test$"))
    target_precompile_headers(${target} REUSE_FROM test_headers)
  elseif(FRESHET_SANITIZE AND target MATCHES "^(brook|freshet)"
         AND NOT target STREQUAL freshet_generated_code)
    target_precompile_headers(${target} REUSE_FROM library_headers)
  else()
    return()
  endif()
  target_compile_options(${target} PRIVATE ${shared_options})
  if(NOT FRESHET_SANITIZE)
    # This build shows that generated code compiles on its own.
    get_target_property(generated ${target} SOURCES)
    list(FILTER generated INCLUDE REGEX "/generated/")
    set_property(SOURCE ${generated} TARGET_DIRECTORY ${target} PROPERTY SKIP_PRECOMPILE_HEADERS ON)
  endif()
endfunction()

freshet_for_each_target(freshet_share_headers ${PROJECT_SOURCE_DIR})
