# The package is put together in build/python, and installed with the tools and libraries inside it.
if(EXISTS ${PROJECT_BINARY_DIR}/venv/bin/python AND NOT Python_EXECUTABLE)
  set(Python_EXECUTABLE ${PROJECT_BINARY_DIR}/venv/bin/python)  # made by scripts/setup
endif()
find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module)
if(Python_FOUND)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
    OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_package(nanobind CONFIG QUIET)
endif()
if(NOT nanobind_FOUND)
  if(SKBUILD)
    message(FATAL_ERROR "The Python package needs Python's headers (python3-dev) and nanobind")
  endif()
  message(STATUS "The Python package is left out: it needs python3-dev and nanobind")
  return()
endif()

set(package ${PROJECT_BINARY_DIR}/python/freshet)
file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(freshet_python NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
freshet_configure(freshet_python)
target_compile_definitions(freshet_python PRIVATE FRESHET_VERSION="${PROJECT_VERSION}")
target_link_libraries(freshet_python PRIVATE brook)
target_link_options(freshet_python PRIVATE LINKER:--as-needed)
set_target_properties(freshet_python PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN/lib)
set_target_properties(nanobind-static PROPERTIES EXPORT_COMPILE_COMMANDS OFF)  # not ours to lint
add_dependencies(freshet_python freshet brcc)

file(MAKE_DIRECTORY ${package})
file(GLOB parts CONFIGURE_DEPENDS freshet/*)
list(FILTER parts EXCLUDE REGEX "/__pycache__$")
foreach(part ${parts} ${PROJECT_BINARY_DIR}/bin)
  cmake_path(GET part FILENAME name)
  file(CREATE_LINK ${part} ${package}/${name} SYMBOLIC)
endforeach()

set(in_wheel COMPONENT python EXCLUDE_FROM_ALL)
install(DIRECTORY freshet DESTINATION . ${in_wheel} PATTERN __pycache__ EXCLUDE)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include DESTINATION freshet ${in_wheel}
  PATTERN .clang-tidy EXCLUDE)
install(TARGETS freshet_python DESTINATION freshet ${in_wheel})
install(TARGETS freshet brcc DESTINATION freshet/bin ${in_wheel})
install(TARGETS brook DESTINATION freshet/lib ${in_wheel})
set_property(TARGET freshet brcc APPEND PROPERTY INSTALL_RPATH $ORIGIN/../lib)
set_property(TARGET brook APPEND PROPERTY INSTALL_RPATH $ORIGIN)

# The libraries that a machine without a compiler may lack go along, each once, under its soname.
function(freshet_bundle target package)
  get_target_property(type ${target} TYPE)
  if(type STREQUAL SHARED_LIBRARY)
    get_target_property(file ${target} LOCATION)
    file(REAL_PATH ${file} file)
    install(FILES ${file} DESTINATION freshet/lib RENAME $<TARGET_SONAME_FILE_NAME:${target}> ${in_wheel})
  endif()
  install(FILES /usr/share/doc/${package}/copyright OPTIONAL
    DESTINATION freshet/licenses RENAME ${package} ${in_wheel})
endfunction()

freshet_bundle(fmt::fmt libfmt-dev)
if(TARGET freshet_jit)
  find_package(TBB CONFIG REQUIRED)
  freshet_bundle(TBB::tbb libtbb-dev)
  install(TARGETS freshet_jit DESTINATION freshet/lib ${in_wheel})
  install(FILES /usr/share/doc/llvm-19-dev/copyright OPTIONAL
    DESTINATION freshet/licenses RENAME llvm-19-dev ${in_wheel})
  set_property(TARGET freshet_jit APPEND PROPERTY INSTALL_RPATH $ORIGIN)
endif()

if(FRESHET_MPI_PLUGINS)
  install(TARGETS ${FRESHET_MPI_PLUGINS} DESTINATION freshet/lib ${in_wheel})
endif()

if(FRESHET_TESTS)
  add_executable(python_interpreter IMPORTED)
  set_target_properties(python_interpreter PROPERTIES IMPORTED_LOCATION ${Python_EXECUTABLE})
  freshet_backend_tests(python
    COMMAND python_interpreter -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR}/tests
    ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python PYTHONDONTWRITEBYTECODE=1
                FRESHET_BUILD=${PROJECT_BINARY_DIR}
    BACKENDS cuda cpu)
endif()
