freshet_test_program(legacy)
freshet_add_kernels(legacy_test brook_plus.br habits.br)
freshet_add_kernels(legacy_test brookgpu.br OPTIONS --dialect brookgpu)
if(FRESHET_CUDA_INCLUDE)
  target_include_directories(legacy_test SYSTEM PRIVATE ${FRESHET_CUDA_INCLUDE})
endif()

freshet_backend_tests(legacy COMMAND legacy_test --gtest_brief=1 BACKENDS cuda cpu check)
freshet_backend_tests(legacy COMMAND legacy_test --gtest_brief=1 --gtest_filter=Regions.Keep*
  BACKENDS opencl)
