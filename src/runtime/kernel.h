// The kernels that generated code declares, each lowered on its first call.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "brook/detail/runtime.h"
#include "plan/routine.h"

namespace freshet::runtime {

// Lives as long as the process, and is thread-safe.
class Kernel {
 public:
  static Kernel& of(brook::detail::Kernel& declared);

  const std::string& name() const { return name_; }
  // Why it could not be lowered, or nothing. If it could not, the rest is meaningless.
  const std::string& failure() const { return failure_; }
  const ir::Kernel& lowered() const { return lowered_; }

  const plan::Routine& routine() const { return *routine_; }
  const plan::Routine& resized(const std::vector<ir::Resize>& resizes);
  const plan::Routine& interpreted();

 private:
  explicit Kernel(brook::detail::Kernel& declared);

  std::string name_;
  std::string failure_;
  ir::Kernel lowered_;
  std::optional<plan::Routine> routine_;

  std::mutex mutex_;
  std::map<std::vector<ir::Resize>, plan::Routine> resized_;
  std::optional<plan::Routine> interpreted_;
};

}  // namespace freshet::runtime
