// A call over some of its instances, restated as an ordinary call of another kernel on domains.
#pragma once

#include <deque>
#include <vector>

#include "ir/confine.h"
#include "runtime/record/arguments.h"

namespace freshet::runtime {

class RegionCall {
 public:
  // The arguments have been checked, and `space` is all of the call's. Throws BadCall.
  RegionCall(const brook::detail::Region& region, Kernel& kernel, Arguments arguments,
             const plan::Shape& space);
  RegionCall(const RegionCall&) = delete;

  Kernel& kernel() const { return *kernel_; }
  Arguments arguments() const { return arguments_; }
  const plan::Shape& space() const { return box_.shape; }

 private:
  View& narrowed(const View& view);

  ir::Box box_;
  ir::Confinement confinement_;
  Kernel* kernel_;
  std::deque<Domain> domains_;
  std::vector<brook::detail::Argument> arguments_;
};

}  // namespace freshet::runtime
