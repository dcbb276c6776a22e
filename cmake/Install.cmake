# An install has the layout of the build folder and holds no path to itself, so it can be moved.
# The tools look for lib/ and include/ beside bin/, hence no GNUInstallDirs.
include(CMakePackageConfigHelpers)

if(CMAKE_INSTALL_PREFIX_INITIALIZED_TO_DEFAULT)
  set(CMAKE_INSTALL_PREFIX /opt/freshet CACHE PATH "Where to install" FORCE)
endif()

install(TARGETS freshet brcc brook EXPORT Freshet
  RUNTIME DESTINATION bin LIBRARY DESTINATION lib INCLUDES DESTINATION include)
if(TARGET freshet_jit)
  install(TARGETS freshet_jit LIBRARY DESTINATION lib)
  # It holds a copy of LLVM.
  install(FILES /usr/share/doc/llvm-19-dev/copyright OPTIONAL
    DESTINATION share/doc/freshet RENAME LICENSE.LLVM)
endif()
if(FRESHET_MPI_PLUGINS)
  install(TARGETS ${FRESHET_MPI_PLUGINS} LIBRARY DESTINATION lib)
endif()
install(DIRECTORY include/ DESTINATION include PATTERN .clang-tidy EXCLUDE)
install(DIRECTORY ${PROJECT_BINARY_DIR}/sdk ${PROJECT_BINARY_DIR}/brookgpu
  DESTINATION . USE_SOURCE_PERMISSIONS)

install(FILES README.md CHANGELOG.md LICENSE DESTINATION share/doc/freshet)
install(DIRECTORY docs examples DESTINATION share/doc/freshet
  PATTERN CMakeLists.txt EXCLUDE PATTERN man EXCLUDE)
install(DIRECTORY docs/man/ DESTINATION share/man/man1)

set(staged ${PROJECT_BINARY_DIR}/package)
install(EXPORT Freshet NAMESPACE Freshet:: FILE FreshetTargets.cmake DESTINATION lib/cmake/Freshet)
write_basic_package_version_file(${staged}/FreshetConfigVersion.cmake
  COMPATIBILITY SameMinorVersion)
install(FILES cmake/package/FreshetConfig.cmake cmake/Kernels.cmake
  ${staged}/FreshetConfigVersion.cmake DESTINATION lib/cmake/Freshet)
configure_file(cmake/package/freshet.pc.in ${staged}/freshet.pc @ONLY)
install(FILES ${staged}/freshet.pc DESTINATION lib/pkgconfig)

string(TOLOWER "freshet-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}"
  CPACK_PACKAGE_FILE_NAME)
set(CPACK_PACKAGE_NAME freshet)
set(CPACK_PACKAGE_CONTACT "The Freshet maintainers")
set(CPACK_PACKAGE_DESCRIPTION
  "Freshet compiles Brook kernels for NVIDIA GPUs, OpenCL devices and the CPU.")
set(CPACK_STRIP_FILES ON)
set(CPACK_GENERATOR TGZ)
find_program(FRESHET_SHLIBDEPS dpkg-shlibdeps)
if(FRESHET_SHLIBDEPS)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_DEBIAN_PACKAGE_DEPENDS "g++ | c++-compiler")
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_PROJECT_CONFIG_FILE ${PROJECT_SOURCE_DIR}/cmake/package/Debian.cmake)
include(CPack)
