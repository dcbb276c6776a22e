#include "backend/registry/registry.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <strings.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "backend/check/debug/device.h"

namespace freshet::backend {
namespace {

// GPUs first. Devices of one name get their index after it, so that every message tells them apart.
Survey arranged(Survey survey) {
  std::ranges::stable_partition(survey.devices, &DeviceEntry::is_gpu);
  const std::vector<DeviceEntry> found = survey.devices;
  for (size_t index = 0; index < found.size(); index++) {
    if (std::ranges::count(found, found[index].name, &DeviceEntry::name) > 1)
      survey.devices[index].name += fmt::format(" #{}", index);
  }
  return survey;
}

// Never destroyed, since static streams may outlive every other static object.
template <Survey (*Look)()>
const Survey& remembered() {
  static const Survey* const survey = new Survey(arranged(Look()));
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

std::vector<Choice> devices_of(const Backend& backend) {
  std::vector<Choice> choices;
  for (const DeviceEntry& entry : backend.survey().devices) choices.push_back({&backend, &entry});
  return choices;
}

// "cuda" is all of that back end's, and "cuda:1" one of them.
std::vector<Choice> demanded_devices(std::string_view demand) {
  const std::string_view name = demand.substr(0, demand.find(':'));
  const auto* backend = std::ranges::find(kBackends, name, &Backend::name);
  if (backend == kBackends.end()) {
    throw Error(fmt::format("FRESHET_BACKEND is '{}'; use cuda, opencl, cpu or check", demand));
  }
  if (backend->survey().devices.empty()) {
    throw Error(fmt::format("FRESHET_BACKEND asks for {}, which is unavailable: {}", name,
                            backend->survey().absence));
  }
  std::vector<Choice> choices = devices_of(*backend);
  if (name == demand) return choices;
  std::vector<std::string> ids;
  for (const Choice choice : choices) {
    if (ids.emplace_back(id_of(choice)) == demand) return {choice};
  }
  throw Error(
      fmt::format("FRESHET_BACKEND is '{}', but there is only {}", demand, fmt::join(ids, ", ")));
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

size_t index_of(Choice choice) { return choice.entry - choice.backend->survey().devices.data(); }

std::string id_of(Choice choice) {
  return fmt::format("{}:{}", choice.backend->name, index_of(choice));
}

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
