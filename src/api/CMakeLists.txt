file(GLOB sources CONFIGURE_DEPENDS *.cpp ../runtime/*/*.cpp ../collectives/*.cpp ../legacy/*.cpp)
add_library(brook SHARED ${sources})
freshet_configure(brook)
set_target_properties(brook PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_include_directories(brook INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(brook PRIVATE freshet_files freshet_grad freshet_lower freshet_registry
  freshet_schedule freshet_split nlohmann_json::nlohmann_json)
# Its threads and exit handlers must outlive any module that loaded it.
target_link_options(brook PRIVATE -Wl,-z,nodelete)
# Or it would use such a module's copies of the standard templates, and so keep the module loaded.
target_link_options(brook PRIVATE -Wl,-Bsymbolic)
# For forked children; see runtime/process/statics.cpp.
target_link_options(brook PRIVATE -Wl,--wrap=__cxa_guard_acquire)
if(NOT FRESHET_SANITIZE)
  target_link_options(brook PRIVATE -Wl,--no-undefined)
endif()

# Recording a call crosses many small functions, and is on a budget of tens of nanoseconds.
include(CheckIPOSupported)
check_ipo_supported(RESULT has_ipo LANGUAGES CXX)
set_target_properties(brook PROPERTIES INTERPROCEDURAL_OPTIMIZATION_RELEASE ${has_ipo})
target_compile_options(brook PRIVATE $<$<CONFIG:Release>:-O3>)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # Its default limits leave even push_back out of line in so large a library.
  target_compile_options(brook PRIVATE --param=max-inline-insns-single=200 --param=inline-unit-growth=80)
  # Inlining across files makes it warn of paths in std::string and fmt that cannot be taken.
  target_link_options(brook PRIVATE -Wno-stringop-overflow -Wno-stringop-overread)
endif()
