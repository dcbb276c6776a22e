// An OpenCL layer that hides cl_khr_fp64, as on a GPU without doubles. The ICD loader takes it from
// OPENCL_LAYERS.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>

#include <algorithm>
#include <cstring>

namespace {

cl_icd_dispatch below;
cl_icd_dispatch own;

cl_int device_info(cl_device_id device, cl_device_info what, size_t room, void* to, size_t* size) {
  const cl_int status = below.clGetDeviceInfo(device, what, room, to, size);
  if (status != CL_SUCCESS || what != CL_DEVICE_EXTENSIONS || to == nullptr) return status;
  constexpr const char* kHidden = "cl_khr_fp64";
  if (char* name = std::strstr(static_cast<char*>(to), kHidden)) {
    std::fill_n(name, std::strlen(kHidden), ' ');
  }
  return status;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
[[gnu::visibility("default")]] cl_int clGetLayerInfo(cl_layer_info param_name,
                                                     size_t param_value_size, void* param_value,
                                                     size_t* param_value_size_ret) {
  const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
  if (param_name != CL_LAYER_API_VERSION) return CL_INVALID_VALUE;
  if (param_value_size >= sizeof version) std::memcpy(param_value, &version, sizeof version);
  if (param_value_size_ret != nullptr) *param_value_size_ret = sizeof version;
  return CL_SUCCESS;
}

[[gnu::visibility("default")]] cl_int clInitLayer(cl_uint num_entries,
                                                  const cl_icd_dispatch* target_dispatch,
                                                  cl_uint* num_entries_ret,
                                                  const cl_icd_dispatch** layer_dispatch_ret) {
  const size_t bytes = std::min(num_entries * sizeof(void*), sizeof below);
  std::memcpy(&below, target_dispatch, bytes);
  own = below;
  own.clGetDeviceInfo = device_info;
  *num_entries_ret = static_cast<cl_uint>(bytes / sizeof(void*));
  *layer_dispatch_ret = &own;
  return CL_SUCCESS;
}
// NOLINTEND(readability-identifier-naming)
