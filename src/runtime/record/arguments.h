// Checks the arguments of a call against its kernel.
#pragma once

#include <optional>
#include <span>
#include <stdexcept>

#include "brook/detail/element_type.h"
#include "runtime/record/kernel.h"
#include "runtime/streams/stream.h"

namespace freshet::runtime {

using Arguments = std::span<const brook::detail::Argument>;

// Its text names the argument at fault, but not the kernel.
class BadCall : public std::runtime_error {
 public:
  BadCall(brook::BRerror error, const std::string& text) : runtime_error(text), code(error) {}

  brook::BRerror code;
};

// Whether the stream holds what the argument's C++ type says, as far as both are known.
inline bool holds_declared_type(const brook::detail::Argument& argument, const Stream& stream) {
  const size_t held = brook::detail::code_of(stream.component);
  return argument.bytes == held || argument.bytes == 0 || held == 0;
}

// The argument that gives the instances, if any does. Each has the kind that its parameter takes.
std::optional<size_t> leader_of(const Kernel& kernel, Arguments arguments);

// Returns the space that the call runs over, which may be empty. Throws BadCall.
plan::Shape check_arguments(const Kernel& kernel, Arguments arguments, const Engine& engine);

// Lists the inputs that do not have the space's extents.
void find_resizes(const Kernel& kernel, Arguments arguments, const plan::Shape& space,
                  std::vector<ir::Resize>& resizes);

}  // namespace freshet::runtime
