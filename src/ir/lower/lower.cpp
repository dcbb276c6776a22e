// From an entry's name to its function, and the way to lower that.
#include "ir/lower/lower.h"

#include <algorithm>

#include "ir/lower/checks.h"
#include "ir/lower/collisions.h"
#include "ir/lower/function.h"
#include "ir/lower/reduction.h"
#include "lang/library.h"

namespace freshet::ir {
namespace {

using lang::ParamKind;
using lowering::Pushes;

struct Entry {
  std::string_view name;
  Pushes pushes = Pushes::None;
};

Entry entry_of(std::string_view name) {
  const std::string_view stem = name.substr(0, name.rfind('#'));
  if (name.ends_with("#count")) return {stem, Pushes::Counted};
  return name.ends_with("#push") ? Entry{stem, Pushes::Stored} : Entry{name};
}

const lang::Function* find_function(const lang::Module& module, std::string_view entry) {
  const auto found = std::ranges::find(module.functions, entry, &lang::Function::entry);
  return found == module.functions.end() || entry.empty() ? nullptr : &*found;
}

}  // namespace

Kernel lower(const lang::Module& module, std::string_view kernel_name, FloatMode float_mode,
             Checks checks) {
  const Entry entry = entry_of(kernel_name);
  const std::shared_ptr<const lang::Module> extended =
      find_function(module, entry.name) == nullptr ? lang::load_with_entry(module, entry.name)
                                                   : nullptr;
  const lang::Module& home = extended != nullptr ? *extended : module;
  const lang::Function* function = find_function(home, entry.name);
  if (function == nullptr ||
      function->has_param(ParamKind::Vout) != (entry.pushes != Pushes::None)) {
    throw lang::CompileError("there is no kernel named '" + std::string(kernel_name) +
                             "' that the host can call");
  }
  const bool is_taken_as_written =
      is_old(home.dialect) || is_in_library(home.sources, function->location);
  if (is_taken_as_written || entry.pushes == Pushes::Counted) checks = Checks::Off;
  if (function->is_reduction) return lowering::lower_reduction(home, *function, float_mode, checks);
  Kernel kernel = lowering::lower_function(home, *function, entry.pushes, float_mode, checks);
  lowering::drop_idle_checks(kernel);
  if (!is_taken_as_written) {
    if (const auto fault = lowering::make_colliding_updates_atomic(kernel, home, *function))
      throw lang::CompileError(render(*fault));
  }
  lowering::drop_update_marks(kernel.body);
  return kernel;
}

Kernel lower_source(std::string_view source, std::string_view kernel_name, FloatMode float_mode) {
  const std::shared_ptr<const lang::Module> module = lang::load(source);
  std::string_view last;
  for (const lang::Function& function : module->functions) {
    if (!function.entry.empty() && function.result->is_void()) last = function.entry;
  }
  return lower(*module, kernel_name.empty() ? last : kernel_name, float_mode);
}

}  // namespace freshet::ir
