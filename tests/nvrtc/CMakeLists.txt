get_target_property(cuda_definitions freshet_cuda INTERFACE_COMPILE_DEFINITIONS)
if(FRESHET_HAS_CUDA IN_LIST cuda_definitions)
  freshet_unit_test(nvrtc USES cuda gpu lower)
endif()
