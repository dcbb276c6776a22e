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

}  // namespace freshet::runtime
