# Each script uses Freshet from outside the checkout, as a user would.
foreach(script install packages tutorial fetch-content)
  add_test(NAME package.${script}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${PROJECT_BINARY_DIR})
  set_tests_properties(package.${script} PROPERTIES
    ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER};VERSION=${PROJECT_VERSION}" LABELS package
    SKIP_RETURN_CODE 77)
endforeach()
set_tests_properties(package.fetch-content PROPERTIES COST 200)
# Every install writes its manifest to the build folder.
set_tests_properties(package.install package.packages package.tutorial PROPERTIES
  RESOURCE_LOCK install)
