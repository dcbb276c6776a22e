#pragma once

#include <cstdint>
#include <optional>

namespace freshet::runtime {

enum class SplitMode : uint8_t {
  Off,
  Auto,    // large streams
  Always,  // whatever their size
};

// From FRESHET_SPLIT, if it is set.
std::optional<SplitMode> split_mode();

// From FRESHET_MPI_DEVICE_POINTERS. MPI's own answer is not to be trusted, and a wrong one crashes.
bool mpi_takes_device_pointers();

}  // namespace freshet::runtime
