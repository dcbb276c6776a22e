freshet_test_program(library)
freshet_add_kernels(library_test library.br old_names.br)
target_compile_options(library_test PRIVATE -Wno-unused-const-variable)
freshet_backend_tests(library COMMAND library_test --gtest_brief=1
  ENVIRONMENT FRESHET_PLAN=always BACKENDS cuda cpu check)
freshet_backend_tests(library-unplanned
  COMMAND library_test --gtest_brief=1 --gtest_filter=Random*:Borders.Hold*:Borders.M*:Measure.Sums*
  ENVIRONMENT FRESHET_PLAN=off BACKENDS cuda cpu)
freshet_backend_tests(library-auto COMMAND library_test --gtest_brief=1 --gtest_filter=Measure.Never*
  ENVIRONMENT FRESHET_PLAN=auto BACKENDS cuda cpu)

# PoCL takes several seconds to build a sweep or a reduction, so it gets one of each.
freshet_backend_tests(library COMMAND library_test --gtest_brief=1
  --gtest_filter=Random*:Complex*:Bilinear*:Borders.Hold*:*ByHand:Measure.Summarises*
  ENVIRONMENT FRESHET_PLAN=always BACKENDS opencl)

if(EXISTS "${FRESHET_OPENCL_INCLUDE}/CL/cl_layer.h")
  add_library(no_doubles_layer MODULE layer/no_doubles.cpp)
  freshet_configure(no_doubles_layer)
  target_include_directories(no_doubles_layer SYSTEM PRIVATE ${FRESHET_OPENCL_INCLUDE})
  add_dependencies(library_test no_doubles_layer)
  freshet_backend_tests(library-no-doubles
    COMMAND library_test --gtest_brief=1 --gtest_filter=WithoutDoubles.*
    ENVIRONMENT OPENCL_LAYERS=$<TARGET_FILE:no_doubles_layer> BACKENDS opencl)
endif()

add_subdirectory(unsigned_char)
