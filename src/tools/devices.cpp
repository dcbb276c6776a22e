#include "tools/devices.h"

#include <fmt/core.h>

#include "backend/registry/registry.h"
#include "tools/generate/error.h"

namespace freshet::tools {
namespace {

void print_backend(const backend::Backend& backend, const backend::DeviceEntry* default_entry) {
  const backend::Survey& survey = backend.survey();
  if (survey.devices.empty()) fmt::print("  {:<7} unavailable: {}\n", backend.name, survey.absence);
  for (const backend::DeviceEntry& entry : survey.devices) {
    const std::string name = survey.devices.size() > 1 ? id_of(backend::Choice{&backend, &entry})
                                                       : std::string(backend.name);
    fmt::print("{} {:<7} {}: {}\n", &entry == default_entry ? '*' : ' ', name, entry.name,
               entry.details);
  }
  if (!survey.devices.empty() && !survey.absence.empty())
    fmt::print("  {:<7} {}\n", "", survey.absence);
}

int list_all() {
  const backend::DeviceEntry* default_entry = nullptr;
  std::string default_note = "* runs programs by default; FRESHET_BACKEND chooses another";
  try {
    default_entry = backend::default_device().entry;
  } catch (const backend::Error& error) {
    default_note = fmt::format("Programs cannot run: {}", error.what());
  }
  for (const backend::Backend& backend : backend::backends()) print_backend(backend, default_entry);
  fmt::print("\n{}\n", default_note);
  return default_entry ? 0 : 1;
}

}  // namespace

int list_devices(const std::string& backend_name) {
  if (backend_name.empty()) return list_all();
  std::string known;
  for (const backend::Backend& backend : backend::backends()) {
    if (backend.name == backend_name) {
      print_backend(backend, nullptr);
      return backend.survey().devices.empty() ? 1 : 0;
    }
    known += fmt::format("{}{}", known.empty() ? "" : ", ", backend.name);
  }
  throw Error(fmt::format("there is no back end '{}'; choose from {}", backend_name, known));
}

}  // namespace freshet::tools
