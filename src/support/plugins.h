#pragma once

#include <string>
#include <string_view>

namespace freshet {

// Where a plug-in would be: beside libbrook.so, which for a tool is in ../lib.
std::string plugin_path(std::string_view file_name);

// The families of MPI, as FRESHET_MPI names them. Each has its own binary interface and launcher.
inline constexpr std::string_view kOpenMpi = "openmpi";
inline constexpr std::string_view kMpich = "mpich";

std::string mpi_plugin_path(std::string_view family);
// That of FRESHET_MPI, or else the likely one, or else any that has a plug-in. Throws
// std::runtime_error if there is no plug-in for it.
std::string_view mpi_family(std::string_view likely = {});
// From FRESHET_MPI_DEVICE_POINTERS. MPI's own answer is not to be trusted, and a wrong one crashes.
// Throws std::runtime_error if it is neither 0 nor 1.
bool mpi_takes_device_pointers();

}  // namespace freshet
