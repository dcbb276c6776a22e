#include "backend/registry/registry.h"

#include <fmt/format.h>
#include <strings.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "backend/check/debug/device.h"

namespace freshet::backend {
namespace {

// Never destroyed, since static streams may outlive every other static object.
template <Survey (*Look)()>
const Survey& remembered() {
  static const Survey* const survey = new Survey(Look());
  return *survey;
}

constexpr std::array kBackends = {
    Backend{"cuda", remembered<survey_cuda>},
    Backend{"opencl", remembered<survey_opencl>},
    Backend{"cpu", remembered<survey_cpu>},
    Backend{"check", remembered<survey_check>},
};
constexpr const Backend& kCuda = kBackends[0];
constexpr const Backend& kOpenCl = kBackends[1];
constexpr const Backend& kCpu = kBackends[2];
constexpr const Backend& kCheck = kBackends[3];

const char* setting(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

// GPUs first.
std::vector<Choice> devices_of(const Backend& backend) {
  std::vector<Choice> choices;
  for (const DeviceEntry& entry : backend.survey().devices) choices.push_back({&backend, &entry});
  std::ranges::stable_partition(choices, [](Choice choice) { return choice.entry->is_gpu; });
  return choices;
}

std::vector<Choice> demanded_devices(std::string_view name) {
  const auto* backend = std::ranges::find(kBackends, name, &Backend::name);
  if (backend == kBackends.end()) {
    throw Error(fmt::format("FRESHET_BACKEND is '{}'; use cuda, opencl, cpu or check", name));
  }
  if (backend->survey().devices.empty()) {
    throw Error(fmt::format("FRESHET_BACKEND asks for {}, which is unavailable: {}", name,
                            backend->survey().absence));
  }
  return devices_of(*backend);
}

std::vector<Choice> host_devices() {
  return devices_of(check::debug::is_requested() || kCpu.survey().devices.empty() ? kCheck : kCpu);
}

// Asking OpenCL loads every installed platform, which takes 50 ms with PoCL among them.
bool may_have_gpu() {
  constexpr std::array kDeviceFiles = {"/dev/dri",  "/dev/kfd",   "/dev/nvidiactl", "/dev/dxg",
                                       "/dev/mali", "/dev/mali0", "/dev/kgsl-3d0",  "/dev/galcore"};
  return std::ranges::any_of(kDeviceFiles,
                             [](const char* path) { return access(path, F_OK) == 0; });
}

std::vector<Choice> best_devices() {
  if (check::debug::is_requested()) return devices_of(kCheck);
  const std::string_view demanded = setting("FRESHET_BACKEND");
  if (!demanded.empty()) return demanded_devices(demanded);
  for (const Backend* backend : {&kCuda, &kOpenCl}) {
    if (backend == &kOpenCl && !may_have_gpu()) continue;
    std::vector<Choice> gpus = devices_of(*backend);
    std::erase_if(gpus, [](Choice choice) { return !choice.entry->is_gpu; });
    if (!gpus.empty()) return gpus;
  }
  return host_devices();
}

}  // namespace

std::span<const Backend> backends() { return kBackends; }

std::vector<Choice> devices_of_type(std::string_view type) {
  if (type == "cpu") return host_devices();
  if (type == "cal") return best_devices();
  if (type != "all") return {};
  std::vector<Choice> all = best_devices();
  if (check::debug::is_requested()) return all;
  for (const Backend& backend : kBackends) {
    for (Choice choice : devices_of(backend)) {
      if (std::ranges::find(all, choice) == all.end()) all.push_back(choice);
    }
  }
  return all;
}

Choice default_device() {
  const bool wants_cpu =
      *setting("FRESHET_BACKEND") == '\0' && strcasecmp(setting("BRT_RUNTIME"), "cpu") == 0;
  const std::vector<Choice> choices = wants_cpu ? host_devices() : best_devices();
  const size_t adapter = std::strtoul(setting("BRT_ADAPTER"), nullptr, 10);
  return choices[adapter < choices.size() ? adapter : 0];
}

}  // namespace freshet::backend
