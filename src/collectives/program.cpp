#include "collectives/program.h"

#include <fmt/core.h>

#include <numeric>

#include "runtime/record/declarations.h"

namespace freshet::collectives {

Program Program::of(std::string source, brook::detail::FloatMode mode) {
  return Program(runtime::declare_module(std::move(source), mode));
}

// Elements lie a multiple of their size past an aligned address, whatever their own alignment.
Program Program::of_library(std::string_view file, uint32_t bytes) {
  const uint32_t unit = std::gcd(bytes, 4U);
  const std::string_view word = unit == 4 ? "uint" : unit == 2 ? "ushort" : "uchar";
  return of(
      fmt::format("typedef struct {{ {} words[{}]; }} freshet_Bytes;\n"
                  "#include <freshet/std/detail/{}>\n",
                  word, bytes / unit, file));
}

brook::detail::Kernel& Program::kernel(std::string entry) const {
  return runtime::declare_kernel(*module_, std::move(entry));
}

}  // namespace freshet::collectives
