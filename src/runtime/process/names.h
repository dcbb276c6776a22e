// Kernels' names as their users know them.
#pragma once

#include <string>
#include <string_view>

namespace freshet::runtime {

// Without what tells overloads and passes apart: "keep#push" is "keep", and "add#2<int>" is
// "add<int>".
inline std::string written_name(std::string_view entry) {
  std::string name(entry);
  for (size_t mark = 0; (mark = name.find('#')) != std::string::npos;) {
    name.erase(mark, name.find_first_of("#<", mark + 1) - mark);
  }
  return name;
}

inline constexpr std::string_view kOwnKernelPrefix = "freshet_";

// Those of the collectives, which also serve `vout`. A program cannot change them.
inline bool is_own_kernel(std::string_view name) { return name.starts_with(kOwnKernelPrefix); }

}  // namespace freshet::runtime
