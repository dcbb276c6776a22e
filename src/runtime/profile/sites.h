// Places in the host program. They are noted as return addresses, which costs a program nothing
// unless it is profiled, and become lines only for the report.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <span>
#include <string>

#include "ir/kernel.h"

namespace freshet::runtime::profile {

struct Site {
  uint32_t number = 0;  // 0 is nowhere

  auto operator<=>(const Site&) const = default;
};

// Set by a binding, whose program is not on the stack. It gives "file:line", or nothing.
inline std::string (*line_of_interpreter)() = nullptr;

// Where this thread entered the library. Takes a few microseconds. Thread-safe.
Site current_site();

// "file:line" for each of the sites that has one. That takes debug information in the program, and
// addr2line, which comes with the linker.
std::map<Site, std::string> lines_of(std::span<const Site> sites);

// "file:line" of a place in a kernel, or of its start.
std::string line_of(const ir::Kernel& kernel, ir::Location location);
std::string line_of(const ir::Kernel& kernel);

}  // namespace freshet::runtime::profile
