#include "runtime/record/declarations.h"

#include <map>
#include <mutex>
#include <utility>

#include "brook/detail/generic.h"
#include "runtime/process/fork.h"
#include "runtime/record/kernel.h"

namespace freshet::runtime {
namespace {

using brook::detail::FloatMode;

struct Declared : brook::detail::Module {
  std::string text;
  std::map<std::string, brook::detail::Kernel> kernels;
  size_t holders = 0;
};

struct Declarations {
  ForkSafeMutex mutex;
  std::map<std::pair<std::string_view, FloatMode>, Declared*> modules;
};

// Never destroyed, since a static stream may need a kernel.
Declarations& declarations() {
  static auto& all = *new Declarations;
  return all;
}

Declared& declared_as(brook::detail::Module& module) { return static_cast<Declared&>(module); }

}  // namespace

brook::detail::Module& hold_module(std::string source, FloatMode float_mode) {
  const std::lock_guard lock(declarations().mutex);
  auto& modules = declarations().modules;
  auto found = modules.find({source, float_mode});
  if (found == modules.end()) {
    auto* made = new Declared{{nullptr, float_mode, nullptr}, std::move(source), {}};
    made->source = made->text.c_str();
    found = modules.insert({{made->text, float_mode}, made}).first;
  }
  found->second->holders++;
  return *found->second;
}

void let_go_of_module(brook::detail::Module& module) {
  const std::lock_guard lock(declarations().mutex);
  declared_as(module).holders--;
}

brook::detail::Module& declare_module(std::string source, FloatMode float_mode) {
  return hold_module(std::move(source), float_mode);
}

brook::detail::Module& own_copy_of(const brook::detail::Module& module) {
  brook::detail::Module& own = hold_module(module.source, module.float_mode);
  if (&own == &module) let_go_of_module(own);
  return own;
}

brook::detail::Kernel& declare_kernel(brook::detail::Module& module, std::string name) {
  const std::lock_guard lock(declarations().mutex);
  const auto [entry, is_new] = declared_as(module).kernels.try_emplace(std::move(name));
  if (is_new) entry->second = {&module, entry->first.c_str(), nullptr};
  return entry->second;
}

UnusedModules::UnusedModules(size_t enough) {
  const std::lock_guard lock(declarations().mutex);
  for (const auto& [key, module] : declarations().modules) {
    if (module->holders == 0) modules_.push_back(module);
  }
  if (modules_.size() < enough) {
    modules_.clear();
    return;
  }
  std::erase_if(declarations().modules, [](const auto& each) { return each.second->holders == 0; });
}

std::vector<const graph::Routine*> UnusedModules::routines() const {
  std::vector<const graph::Routine*> all;
  for (brook::detail::Module* module : modules_) {
    for (const auto& [name, kernel] : declared_as(*module).kernels) {
      if (kernel.state != nullptr) static_cast<const Kernel*>(kernel.state)->list_routines(all);
    }
  }
  return all;
}

void UnusedModules::destroy() {
  for (brook::detail::Module* module : std::exchange(modules_, {})) {
    for (const auto& [name, kernel] : declared_as(*module).kernels)
      delete static_cast<Kernel*>(kernel.state);
    Kernel::unload(*module);
    delete &declared_as(*module);
  }
}

}  // namespace freshet::runtime

brook::detail::Kernel& brook::detail::declare(const Module& module, const char* name) {
  namespace runtime = freshet::runtime;
  return runtime::declare_kernel(runtime::declare_module(module.source, module.float_mode), name);
}
