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
