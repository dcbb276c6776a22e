#include "backend/opencl/platforms.h"

#include <fmt/format.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>

namespace freshet::backend::opencl {
namespace {

// From the extension cl_nv_device_attribute_query.
constexpr cl_device_info kNvidiaMajorCapability = 0x4000;
constexpr cl_device_info kNvidiaWarpSize = 0x4003;

size_t default_stack_bytes() {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  size_t bytes = 0;
  pthread_attr_getstacksize(&attributes, &bytes);
  pthread_attr_destroy(&attributes);
  return bytes;
}

// The pattern of clGetPlatformIDs and clGetDeviceIDs. Both report an empty list as a failure.
template <class Id, class List, class... Subject>
std::vector<Id> enumerate(List list, Subject... subject) {
  cl_uint count = 0;
  if (list(subject..., 0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<Id> ids(count);
  if (list(subject..., count, ids.data(), nullptr) != CL_SUCCESS) return {};
  return ids;
}

// Some loaders split this list where it lies, which would hide drivers from child processes.
std::vector<cl_platform_id> platforms() {
  constexpr const char* kDriverList = "OCL_ICD_FILENAMES";
  const auto driver_list = [] {
    const char* list = std::getenv(kDriverList);
    return std::string(list != nullptr ? list : "");
  };
  const std::string before = driver_list();
  std::vector<cl_platform_id> found = enumerate<cl_platform_id>(api().clGetPlatformIDs);
  if (driver_list() != before) setenv(kDriverList, before.c_str(), 1);
  return found;
}

std::string platform_info(cl_device_id device, cl_platform_info which) {
  return query<std::string>(api().clGetPlatformInfo,
                            device_info<cl_platform_id>(device, CL_DEVICE_PLATFORM), which);
}

bool has_extension(cl_device_id device, std::string_view name) {
  const auto extensions = device_info<std::string>(device, CL_DEVICE_EXTENSIONS);
  return fmt::format(" {} ", extensions).find(fmt::format(" {} ", name)) != std::string::npos;
}

// Empty if it lacks nothing.
std::string_view lack_of(cl_device_id device) {
  const auto has = [&](cl_device_info which) { return device_info<cl_bool>(device, which) != 0; };
  if (!has(CL_DEVICE_AVAILABLE)) return "is not available";
  if (!has(CL_DEVICE_COMPILER_AVAILABLE)) return "has no compiler";
  if (!has(CL_DEVICE_ENDIAN_LITTLE)) return "is big-endian";

  std::pair<int, int> version;
  std::sscanf(device_info<std::string>(device, CL_DEVICE_OPENCL_C_VERSION).c_str(),
              "OpenCL C %d.%d", &version.first, &version.second);
  if (version < std::pair(1, 2)) return "lacks OpenCL C 1.2";
  const bool is_embedded = device_info<std::string>(device, CL_DEVICE_PROFILE) != "FULL_PROFILE";
  if (is_embedded && !has_extension(device, "cles_khr_int64")) return "lacks 64-bit integers";
  return {};
}

bool is_rusticl(cl_platform_id platform) {
  try {
    return query<std::string>(api().clGetPlatformInfo, platform, CL_PLATFORM_NAME) == "rusticl";
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

std::string advice_for_gpus() {
  if (std::ranges::any_of(platforms(), is_rusticl)) {
    return "Mesa's Rusticl offers a GPU only if RUSTICL_ENABLE names its driver: radeonsi for AMD, "
           "which Debian 12's Mesa lacks, or iris for Intel. RUSTICL_FEATURES=fp64 adds doubles. "
           "You must also be in the group render";
  }
  if (vendor::Library::exists("libnvidia-opencl.so.1")) {
    return "NVIDIA's driver is installed, but may not be registered: write the line "
           "libnvidia-opencl.so.1 to /etc/OpenCL/vendors/nvidia.icd";
  }
  return "For an Intel GPU, install intel-opencl-icd. For AMD, install ROCm's OpenCL runtime, or "
         "mesa-opencl-icd and set RUSTICL_ENABLE=radeonsi; Debian 12's own packages have neither. "
         "You must also be in the group render";
}

std::vector<cl_device_id> usable_devices() {
  std::vector<cl_device_id> usable;
  std::string objection;
  for (cl_platform_id platform : platforms()) {
    for (cl_device_id device :
         enumerate<cl_device_id>(api().clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL)) {
      try {
        const std::string_view lack = lack_of(device);
        if (lack.empty()) usable.push_back(device);
        if (!lack.empty()) objection = fmt::format("{} {}", name_of(device), lack);
      } catch (const Error& error) {
        objection = error.what();  // One broken driver must not hide the others.
      }
    }
  }
  if (usable.empty()) {
    throw Error(fmt::format("{}. {}. To run on the CPU, install pocl-opencl-icd",
                            objection.empty() ? "no OpenCL driver offers a device" : objection,
                            advice_for_gpus()));
  }
  std::ranges::stable_partition(usable, is_gpu);
  return usable;
}

bool is_gpu(cl_device_id device) {
  return (device_info<cl_device_type>(device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) != 0;
}

std::string name_of(cl_device_id device) {
  return device_info<std::string>(device, CL_DEVICE_NAME);
}

std::string details_of(cl_device_id device) {
  const auto bytes = device_info<cl_ulong>(device, CL_DEVICE_GLOBAL_MEM_SIZE);
  return fmt::format("{:.1f} GiB, {} compute units, {} {}", static_cast<double>(bytes) / (1 << 30),
                     device_info<cl_uint>(device, CL_DEVICE_MAX_COMPUTE_UNITS),
                     platform_info(device, CL_PLATFORM_NAME),
                     device_info<std::string>(device, CL_DRIVER_VERSION));
}

std::string toolchain_of(cl_device_id device) {
  return fmt::format("{}; {}; {}; {}; {}", platform_info(device, CL_PLATFORM_NAME),
                     platform_info(device, CL_PLATFORM_VERSION), name_of(device),
                     device_info<std::string>(device, CL_DEVICE_VERSION),
                     device_info<std::string>(device, CL_DRIVER_VERSION));
}

gpu::schedule::Limits limits_of(cl_device_id device) {
  const auto count = [&](cl_device_info which) { return device_info<cl_uint>(device, which); };
  const auto size = [&](cl_device_info which) { return device_info<size_t>(device, which); };
  const auto bytes = [&](cl_device_info which) { return device_info<cl_ulong>(device, which); };
  const auto narrow = [](uint64_t value) -> uint32_t {
    return std::min<uint64_t>(value, INT32_MAX);
  };
  const auto floats = device_info<cl_device_fp_config>(device, CL_DEVICE_SINGLE_FP_CONFIG);
  // One for each dimension, of which there are at least three.
  const auto max_extents =
      device_info<std::array<size_t, 16>>(device, CL_DEVICE_MAX_WORK_ITEM_SIZES);

  gpu::schedule::Limits limits;
  limits.is_nvidia = has_extension(device, "cl_nv_device_attribute_query");
  limits.is_pocl = platform_info(device, CL_PLATFORM_NAME) == "Portable Computing Language";
  limits.compute_units = count(CL_DEVICE_MAX_COMPUTE_UNITS);
  limits.max_group_size = narrow(std::min(size(CL_DEVICE_MAX_WORK_GROUP_SIZE), max_extents[0]));
  // There is no query for these. NVIDIA's are the tightest along y and z, and other vendors count
  // the threads along x in 32 bits.
  limits.max_groups = {limits.is_nvidia ? INT32_MAX : narrow(UINT32_MAX / limits.max_group_size),
                       UINT16_MAX, UINT16_MAX};
  if (limits.is_nvidia) {
    const cl_uint generation = count(kNvidiaMajorCapability);
    limits.shuffle_width = generation >= 3 ? count(kNvidiaWarpSize) : 0;
    limits.adds_doubles = generation >= 6;
  }
  limits.shared_bytes = narrow(bytes(CL_DEVICE_LOCAL_MEM_SIZE));
  // A driver for CPUs keeps a whole group on one thread's stack, and overruns it unchecked.
  if ((device_info<cl_device_type>(device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) != 0) {
    limits.private_bytes = default_stack_bytes() / 4 * 3;
  }
  limits.parameter_bytes = narrow(size(CL_DEVICE_MAX_PARAMETER_SIZE));
  limits.constant_bytes = bytes(CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE);
  limits.constant_buffers = count(CL_DEVICE_MAX_CONSTANT_ARGS);
  limits.cache_bytes = bytes(CL_DEVICE_GLOBAL_MEM_CACHE_SIZE);
  limits.max_allocation = bytes(CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  limits.has_doubles = has_extension(device, "cl_khr_fp64");
  limits.has_exact_division = (floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0;
  limits.has_denormals = (floats & CL_FP_DENORM) != 0;
  limits.has_64bit_atomics = has_extension(device, "cl_khr_int64_base_atomics") &&
                             has_extension(device, "cl_khr_int64_extended_atomics");
  limits.has_device_fence = limits.is_nvidia;  // through inline PTX
  return limits;
}

}  // namespace freshet::backend::opencl
