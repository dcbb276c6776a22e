#include "runtime/kernel.h"

#include <algorithm>
#include <atomic>

#include "ir/confine.h"
#include "ir/lower/lower.h"
#include "ir/verify.h"

namespace freshet::runtime {
namespace {

using brook::detail::Module;

// Guards the `state` of modules, and the making of kernels.
std::mutex& loading_mutex() {
  static auto& mutex = *new std::mutex;
  return mutex;
}

const lang::Module& loaded(Module& module) {
  using Held = std::shared_ptr<const lang::Module>;
  if (module.state == nullptr) module.state = new Held(lang::load(module.source));
  return **static_cast<Held*>(module.state);
}

ir::FloatMode float_mode_of(const Module& module) {
  switch (module.float_mode) {
    case brook::detail::kStrictFloat: return ir::FloatMode::Strict;
    case brook::detail::kFastFloat: return ir::FloatMode::Fast;
    default: return ir::FloatMode::Default;
  }
}

}  // namespace

Kernel& Kernel::of(brook::detail::Kernel& declared) {
  if (Kernel* kernel = if_loaded(declared)) return *kernel;
  const std::lock_guard lock(loading_mutex());
  const std::atomic_ref state(declared.state);
  if (state.load() == nullptr) state.store(new Kernel(declared), std::memory_order_release);
  return *static_cast<Kernel*>(state.load());
}

Kernel::Kernel(brook::detail::Kernel& declared) : name_(declared.name) {
  try {
    lowered_ = ir::lower(loaded(*declared.module), name_, float_mode_of(*declared.module));
    prepare();
  } catch (const std::exception& error) {
    failure_ = error.what();
  }
}

Kernel::Kernel(ir::Kernel lowered) : name_(lowered.name), lowered_(std::move(lowered)) {
  prepare();
}

void Kernel::prepare() {
  ir::verify(lowered_, "lowering");
  routine_ = plan::Routine::compiled(lowered_);
  find_plain();
}

void Kernel::find_plain() {
  const auto is_plain = [](const plan::Port& port) {
    if (port.role == ir::Role::Output) return port.usage.writes;
    return port.usage.reads && (port.role == ir::Role::Input || port.role == ir::Role::Gather);
  };
  const std::vector<plan::Port>& ports = routine_->ports;
  if (std::ranges::count(ports, ir::Role::Output, &plan::Port::role) != 1) return;
  if (!std::ranges::all_of(ports, is_plain)) return;
  Plain& plain = plain_.emplace(Plain{.argument_count = lowered_.params.size()});
  for (uint32_t argument = 0; argument < plain.argument_count; argument++) {
    const ir::Param& param = lowered_.params[argument];
    if (param.role == ir::Role::Scalar) {
      plain.scalars.push_back({argument, param.layout.size, param.binding});
      continue;
    }
    plain.operands.push_back({argument, param.layout.size, param.rank});
    if (param.role == ir::Role::Output) {
      plain.output = argument;
      plain.reads_output = ports[param.binding].usage.reads;
    }
  }
}

const plan::Routine& Kernel::resized(const std::vector<ir::Resize>& resizes) {
  const std::lock_guard lock(mutex_);
  const auto found = resized_.find(resizes);
  if (found != resized_.end()) return found->second;
  return resized_.emplace(resizes, plan::Routine::compiled(lowered_, resizes)).first->second;
}

const plan::Routine& Kernel::interpreted() {
  const std::lock_guard lock(mutex_);
  if (!interpreted_) interpreted_ = plan::Routine::interpreted(lowered_);
  return *interpreted_;
}

Kernel& Kernel::confined(const std::vector<ir::Resize>& resizes) {
  const std::lock_guard lock(mutex_);
  std::unique_ptr<Kernel>& kernel = confined_[resizes];
  if (!kernel)
    kernel = std::make_unique<Kernel>(ir::confine(ir::resolve_resizes(lowered_, resizes)));
  return *kernel;
}

}  // namespace freshet::runtime
