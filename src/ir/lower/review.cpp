#include "ir/lower/review.h"

#include <algorithm>

#include "ir/lower/reduction.h"

namespace freshet::ir {
namespace {

// These two apply a reduction's body one element after another, so it need not be associative.
bool may_fold_in_order(const lang::HostFile& file) {
  return file.text.find("streamGatherOp") != std::string::npos ||
         file.text.find("streamScatterOp") != std::string::npos;
}

}  // namespace

void review(lang::Translation& translation) {
  if (!translation.ok()) return;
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
