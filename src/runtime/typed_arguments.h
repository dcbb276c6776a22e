// Does for a kernel from a string what the C++ compiler does for one from a .br file.
#pragma once

#include <vector>

#include "freshet/module.h"
#include "runtime/arguments.h"

namespace freshet::runtime {

class TypedArguments {
 public:
  explicit TypedArguments(std::span<const detail::TypedArgument> given);

  // Converts numbers to their parameters' types, and checks everything else. Throws BadCall.
  void fit_to(const Kernel& kernel);
  Arguments plain() const { return plain_; }

 private:
  void fit(const ir::Param& param, size_t index);

  std::span<const detail::TypedArgument> given_;
  std::vector<brook::detail::Argument> plain_;
  std::vector<uint64_t> converted_;
};

}  // namespace freshet::runtime
