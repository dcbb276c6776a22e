#include "api/unloading.h"

#include <algorithm>

#include "runtime/profile/profiler.h"
#include "runtime/record/declarations.h"
#include "runtime/record/kernel.h"
#include "runtime/record/taping.h"
#include "runtime/streams/engines.h"

namespace freshet::runtime {
namespace {

constexpr size_t kModulesWorthUnloading = 64;

// False if something still needs these routines, for lack of memory or after a fault.
bool let_go_of(std::span<const graph::Routine* const> routines, Engine& engine) try {
  const auto needs_them = [&](const Value* value) {
    return value->recipe != nullptr && std::ranges::count(routines, value->recipe->routine) > 0;
  };
  const Lock lock(engine.mutex);
  engine.flush();
  for (Value* value : engine.store.recipe_values()) {
    if (needs_them(value)) engine.queue.demand(*value);
  }
  engine.flush();
  engine.queue.forget_code();
  return std::ranges::none_of(engine.store.recipe_values(), needs_them);
} catch (const backend::Error&) {
  return false;
}

}  // namespace

void unload_unused_modules() {
  // A profile names kernels until the process ends, and a NaN finder or a tape may run them again.
  const auto seeks_nans = [](const Engine* engine) { return engine->nan_finder != nullptr; };
  if (profile::is_requested() || has_tapes() || std::ranges::any_of(open_engines(), seeks_nans))
    return;
  // On ranks, calls wait in a window that must not end because a module happens to die.
  if (std::ranges::any_of(open_engines(), &Engine::distributor)) return;
  UnusedModules unused(kModulesWorthUnloading);
  if (unused.is_empty()) return;
  const std::vector<const graph::Routine*> routines = unused.routines();
  if (std::ranges::all_of(open_engines(), [&](Engine* each) { return let_go_of(routines, *each); }))
    unused.destroy();
}

}  // namespace freshet::runtime
