# CPack reads this once for each kind of package. The .deb keeps the install whole, under /opt.
if(CPACK_GENERATOR STREQUAL DEB)
  set(CPACK_PACKAGING_INSTALL_PREFIX /opt/freshet)
  set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/DebianLinks.cmake)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  # Only the plug-ins need MPI, and each only if it is used.
  set(SHLIBDEPS_EXECUTABLE dpkg-shlibdeps -xlibopenmpi3 -xlibopenmpi3t64 -xlibopenmpi40 -xlibmpich12)
  # These are loaded when first used.
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libpng16-16, libzip4 | libzip4t64 | libzip5")
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "ocl-icd-libopencl1, openmpi-bin | mpich")
endif()
