#include "runtime/record/declarations.h"

#include <map>
#include <mutex>
#include <utility>

#include "brook/detail/generic.h"
#include "runtime/process/fork.h"

namespace freshet::runtime {
namespace {

struct Declarations {
  ForkSafeMutex mutex;
  std::map<std::pair<std::string, brook::detail::FloatMode>, brook::detail::Module> modules;
  std::map<std::pair<brook::detail::Module*, std::string>, brook::detail::Kernel> kernels;
};

// Never destroyed, since the runtime keeps lowered kernels for ever.
Declarations& declarations() {
  static auto& all = *new Declarations;
  return all;
}

}  // namespace

brook::detail::Module& declare_module(std::string source, brook::detail::FloatMode float_mode) {
  const std::lock_guard lock(declarations().mutex);
  const auto [entry, is_new] = declarations().modules.try_emplace({std::move(source), float_mode});
  if (is_new) entry->second = {entry->first.first.c_str(), float_mode, nullptr};
  return entry->second;
}

brook::detail::Kernel& declare_kernel(brook::detail::Module& module, std::string name) {
  const std::lock_guard lock(declarations().mutex);
  const auto [entry, is_new] = declarations().kernels.try_emplace({&module, std::move(name)});
  if (is_new) entry->second = {&module, entry->first.second.c_str(), nullptr};
  return entry->second;
}

}  // namespace freshet::runtime

brook::detail::Kernel& brook::detail::declare(const Module& module, const char* name) {
  namespace runtime = freshet::runtime;
  return runtime::declare_kernel(runtime::declare_module(module.source, module.float_mode), name);
}
