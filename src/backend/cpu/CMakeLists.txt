freshet_part(cpu USES host)
file(GLOB parts CONFIGURE_DEPENDS emit/*.cpp group/*.cpp sweep/*.cpp)
target_sources(freshet_cpu PRIVATE ${parts})
target_link_libraries(freshet_cpu PRIVATE ${CMAKE_DL_LIBS})
if(FRESHET_SANITIZE MATCHES undefined AND CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  # That check reads the bytes before a function, and a compiled kernel may begin its mapping.
  target_compile_options(freshet_cpu PRIVATE -fno-sanitize=function)
endif()

# Only the plug-in needs LLVM and oneTBB. Without it the back end reports that it has no device.
find_package(LLVM 19.1 CONFIG QUIET HINTS /usr/lib/llvm-19)
find_package(TBB CONFIG QUIET)
if(NOT TARGET LLVMOrcJIT OR NOT TARGET TBB::tbb)
  message(STATUS "The cpu back end is left out: it needs llvm-19-dev and libtbb-dev")
  return()
endif()

# LLVM asks for the development files of libraries that it can do without here. Only its
# decompressors are linked in, and those need no more than what it runs with.
get_target_property(needs LLVMSupport INTERFACE_LINK_LIBRARIES)
list(FILTER needs EXCLUDE REGEX "z3")
find_library(FRESHET_ZLIB libz.so.1)
find_library(FRESHET_ZSTD libzstd.so.1)
list(TRANSFORM needs REPLACE "^ZLIB::.*" ${FRESHET_ZLIB})
list(TRANSFORM needs REPLACE "^zstd::.*" ${FRESHET_ZSTD})
set_target_properties(LLVMSupport PROPERTIES INTERFACE_LINK_LIBRARIES "${needs}")

# LLVM is linked statically and hidden, so it has nothing to do with any other in the process.
add_library(freshet_jit MODULE
  jit/jit.cpp jit/compiler.cpp jit/exit_handlers.cpp jit/loader.cpp jit/pool.cpp)
freshet_configure(freshet_jit)
set_target_properties(freshet_jit PROPERTIES CXX_VISIBILITY_PRESET hidden)
target_include_directories(freshet_jit SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_link_libraries(freshet_jit PRIVATE
  LLVM${LLVM_NATIVE_ARCH}CodeGen LLVMIRReader LLVMOrcJIT LLVMPasses TBB::tbb)
target_link_options(freshet_jit PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/jit/exports.map
  LINKER:--gc-sections,--as-needed
  $<$<CONFIG:Release>:LINKER:--strip-all>
  LINKER:--wrap=__cxa_atexit)  # see jit/exit_handlers.cpp
if(FRESHET_SANITIZE STREQUAL thread)
  # It is all oneTBB's templates, which are ordered by code that the sanitizer cannot see.
  set_source_files_properties(jit/pool.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON
    COMPILE_OPTIONS -fno-sanitize=thread COMPILE_DEFINITIONS FRESHET_THREAD_SANITIZER)
endif()

add_dependencies(freshet_cpu freshet_jit)
set_source_files_properties(plugin.cpp PROPERTIES COMPILE_DEFINITIONS
  "FRESHET_JIT_NEEDS=\"$<TARGET_FILE:TBB::tbb>\"")
# For tests that make code for other processors than this one.
set(FRESHET_LLC ${LLVM_TOOLS_BINARY_DIR}/llc CACHE INTERNAL "")
