// A thread kernel on a device: compiled, and launched without allocating.
#pragma once

#include "backend/gpu/schedule/thread_kernel.h"
#include "backend/gpu/workspace.h"

namespace freshet::backend::gpu {

class LoadedKernel {
 public:
  // Null if the effort does not suffice. Thread-safe.
  static std::unique_ptr<LoadedKernel> load(Workspace& workspace,
                                            const schedule::ThreadKernel& threads, Effort effort);

  LoadedKernel(Workspace& workspace, const schedule::ThreadKernel& threads);

  const std::vector<schedule::Binding>& bindings() const { return bindings_; }
  void bind(size_t index, Address address) {
    buffers_[index + (arguments_in_memory_ ? 1 : 0)] = address;
  }

  // On one compute unit.
  uint32_t resident_groups() const { return function_->resident_groups(group_size_); }

  // Runs the geometry's groups on the buffers that were last bound.
  void launch(const plan::Step& step, schedule::Geometry geometry, Order order);

 private:
  Workspace& workspace_;
  std::unique_ptr<Function> function_;
  std::vector<schedule::Binding> bindings_;
  std::vector<schedule::Argument> arguments_;
  uint32_t group_size_;
  uint64_t max_groups_;
  uint64_t compute_units_;
  std::vector<std::byte> scalars_;
  std::vector<Address> buffers_;
  Transients::Mask transients_;       // null unless it takes hints
  bool arguments_in_memory_ = false;  // their table is the first buffer, ahead of the bindings
};

// The bytes of a kernel's parameters that each buffer takes.
uint32_t buffer_parameter_bytes(Language language);

}  // namespace freshet::backend::gpu
