# Each script uses Freshet from outside the checkout, as a user would.
foreach(script install packages tutorial fetch-content)
  add_test(NAME package.${script}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${PROJECT_BINARY_DIR})
  set_tests_properties(package.${script} PROPERTIES
    ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER};VERSION=${PROJECT_VERSION}" LABELS package
    SKIP_RETURN_CODE 77)
endforeach()
# Every install writes its manifest to the build folder.
set_tests_properties(package.install package.packages package.tutorial PROPERTIES
  RESOURCE_LOCK install)

string(TOUPPER ${CMAKE_BUILD_TYPE} type)
set(settings "")
foreach(name CMAKE_BUILD_TYPE CMAKE_CXX_FLAGS CMAKE_CXX_FLAGS_${type} CMAKE_PREFIX_PATH
             FRESHET_WERROR FRESHET_UNITY FRESHET_CUDA FRESHET_OPENCL)
  string(APPEND settings "set(${name} [[${${name}}]] CACHE STRING \"\")\n")
endforeach()
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/settings.cmake "${settings}")
