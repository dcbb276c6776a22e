// Does for a kernel from a string what the C++ compiler does for one from a .br file.
#pragma once

#include <vector>

#include "freshet/module.h"
#include "runtime/record/arguments.h"

namespace freshet::runtime {

class TypedArguments {
 public:
  explicit TypedArguments(std::span<const detail::TypedArgument> given);

  // Converts numbers to their parameters' types, and checks everything else. Throws BadCall.
  void fit_to(const Kernel& kernel);
  // The same for call_pushing, given the kernel's two forms, but of streams only their types.
  void fit_to_pushing(const Kernel& counter, const Kernel& pusher);
  Arguments plain() const { return plain_; }

 private:
  void fit(const ir::Param& param, size_t index);
  void fit_vout(const ir::Param& param, size_t index) const;

  std::span<const detail::TypedArgument> given_;
  std::vector<brook::detail::Argument> plain_;
  std::vector<uint64_t> converted_;
};

}  // namespace freshet::runtime
