#include "support/plugins.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <memory>
#include <stdexcept>

namespace freshet {
namespace {

bool is_readable(const std::string& path) { return access(path.c_str(), R_OK) == 0; }

// The folder of the library or program that this code is part of.
std::string own_folder() {
  static const char kAnchor = 0;
  Dl_info info{};
  dladdr(&kAnchor, &info);
  const bool is_library = std::string_view(info.dli_fname).find(".so") != std::string::npos;
  const std::unique_ptr<char, void (*)(void*)> path(
      realpath(is_library ? info.dli_fname : "/proc/self/exe", nullptr), std::free);
  const std::string_view file = path ? path.get() : "";
  return std::string(file.substr(0, file.rfind('/')));
}

}  // namespace

std::string plugin_path(std::string_view file_name) {
  const std::string folder = own_folder();
  const std::string beside = fmt::format("{}/{}", folder, file_name);
  return is_readable(beside) ? beside : fmt::format("{}/../lib/{}", folder, file_name);
}

std::string mpi_plugin_path(std::string_view family) {
  return plugin_path(fmt::format("libfreshet_{}.so", family));
}

std::string_view mpi_family(std::string_view likely) {
  const char* setting = std::getenv("FRESHET_MPI");
  const std::string_view wanted = setting != nullptr && *setting != '\0' ? setting : likely;
  if (!wanted.empty() && wanted != kOpenMpi && wanted != kMpich)
    throw std::runtime_error(fmt::format("FRESHET_MPI is '{}'; use openmpi or mpich", wanted));
  for (const std::string_view family : {kOpenMpi, kMpich}) {
    if ((wanted.empty() || wanted == family) && is_readable(mpi_plugin_path(family))) return family;
  }
  throw std::runtime_error(fmt::format(
      "this build of Freshet has no plug-in for {}; install {}, and build it again",
      wanted.empty() ? "MPI" : wanted, wanted == kMpich ? "libmpich-dev" : "libopenmpi-dev"));
}

bool mpi_takes_device_pointers() {
  const char* setting = std::getenv("FRESHET_MPI_DEVICE_POINTERS");
  const std::string_view text = setting != nullptr ? setting : "";
  if (text.empty() || text == "0" || text == "1") return text == "1";
  throw std::runtime_error(fmt::format("FRESHET_MPI_DEVICE_POINTERS is '{}'; use 0 or 1", text));
}

}  // namespace freshet
