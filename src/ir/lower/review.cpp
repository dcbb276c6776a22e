#include "ir/lower/review.h"

#include <algorithm>

#include "ir/lower/collisions.h"
#include "ir/lower/function.h"
#include "ir/lower/reduction.h"
#include "lang/library.h"

namespace freshet::ir {
namespace {

// These two apply a reduction's body one element after another, so it need not be associative.
bool may_fold_in_order(const lang::HostFile& file) {
  return file.text.find("streamGatherOp") != std::string::npos ||
         file.text.find("streamScatterOp") != std::string::npos;
}

// Lowering takes time, so a module without operators of its own is spared.
void review_updates(lang::Translation& translation) {
  const lang::Module& module = *translation.module;
  const auto is_own_operator = [&](const lang::Function& function) {
    return lowering::is_accumulating_operator(function) &&
           !is_in_library(module.sources, function.location);
  };
  if (is_old(module.dialect) || std::ranges::none_of(module.functions, is_own_operator)) return;
  for (const lang::Function& function : module.functions) {
    // A sub-kernel's array may be a local one, or its subscripts the caller's position.
    if (function.entry.empty() || function.is_called ||
        !function.has_param(lang::ParamKind::Scatter) || function.has_param(lang::ParamKind::Vout))
      continue;
    Kernel kernel = lowering::lower_function(module, function, lowering::Pushes::None,
                                             FloatMode::Default, Checks::Off);
    if (auto fault = lowering::make_colliding_updates_atomic(kernel, module, function))
      translation.diagnostics.push_back(std::move(*fault));
  }
}

}  // namespace

void review(lang::Translation& translation) {
  if (!translation.ok()) return;
  review_updates(translation);
  for (const lang::Function& function : translation.module->functions) {
    if (!function.is_reduction || function.entry.empty()) continue;
    std::optional<lang::Diagnostic> fault =
        lowering::review_reduction(*translation.module, function);
    if (!fault) continue;
    // Calling it as a reduction is still an error then.
    if (std::ranges::any_of(translation.files, may_fold_in_order))
      fault->severity = lang::Severity::Warning;
    translation.diagnostics.push_back(std::move(*fault));
  }
}

}  // namespace freshet::ir
