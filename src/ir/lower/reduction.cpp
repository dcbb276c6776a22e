#include "ir/lower/reduction.h"

#include <fmt/core.h>

#include <algorithm>

#include "ir/lower/associativity.h"
#include "ir/lower/checks.h"
#include "ir/lower/fold_split.h"
#include "ir/lower/fold_subscripts.h"
#include "ir/lower/function.h"
#include "ir/lower/scalars.h"
#include "ir/passes/scatter_guard.h"
#include "ir/simplify.h"
#include "lang/library.h"
#include "lang/report.h"

namespace freshet::ir::lowering {
namespace {

using lang::ParamKind;

// The slot of the one input, if it has the target's type or has been widened to that.
std::optional<uint32_t> seed_of(const lang::Function& function) {
  if (std::ranges::count(function.params, ParamKind::Input, &lang::Variable::param) != 1)
    return std::nullopt;
  const uint32_t input = function.position_of(ParamKind::Input);
  const lang::Type* target = function.params[function.position_of(ParamKind::Reduce)]->type;
  return same_type(function.params[input]->type, target) ? std::optional(input) : std::nullopt;
}

// The originals apply the body as it is, whatever it computes.
bool keeps_old_meaning(const lang::Module& module, const lang::Function& function) {
  return is_old(module.dialect) && seed_of(function) &&
         !is_in_library(module.sources, function.location);
}

class Interpretation {
 public:
  Interpretation(const lang::Module& module, const lang::Function& function, FloatMode float_mode)
      : module_(module), function_(function), float_mode_(float_mode), split_(split()) {}

  Kernel kernel() const {
    return split_.outcome == Split::Outcome::Parted
               ? split_.kernel
               : lower_whole_reduction(module_, function_, float_mode_);
  }

  Kernel checked_kernel() const {
    Kernel checked = kernel();
    const lang::Function& stepped =
        split_.outcome == Split::Outcome::Parted ? as_written() : function_;
    Kernel step = lower_function(module_, stepped, Pushes::None, float_mode_, Checks::On);
    drop_idle_checks(step);
    if (has_checks(step)) add_checks_of_step(checked, step);
    if (split_.tangle && can_be_tested() && fails_below_zero(checked, *split_.tangle))
      check_elements_are_not_negative(checked);
    return checked;
  }

  std::optional<lang::Diagnostic> fault() const {
    if (split_.outcome == Split::Outcome::Impossible) {
      return diagnostic(
          fmt::format("cannot be split into a term for each element and a way to combine two "
                      "partial results of type '{}'",
                      spell(target().type)),
          fmt::format("fold a term of that type into each part of '{}' with + * min max & | or ^, "
                      "or make partial results in an earlier kernel and reduce those",
                      target().name));
    }
    if (split_.outcome == Split::Outcome::Parted && keeps_old_meaning(module_, function_)) {
      return diagnostic(
          fmt::format("folds a term of its input, but in the {} dialect the first element seeds "
                      "the result, and the body is also given partial results as its input",
                      name_of(module_.dialect)),
          "compute the term in an earlier kernel, or use the freshet dialect");
    }
    if (!split_.tangle || !can_be_tested()) return std::nullopt;
    const std::optional<Counterexample> found = find_counterexample(kernel(), *split_.tangle);
    if (!found) return std::nullopt;
    return diagnostic(
        fmt::format("is not associative: {} give {} if the first two are folded first, but {} if "
                    "the last two are",
                    found->elements, found->from_left, found->from_right),
        "elements are folded in parallel, in any grouping; for a recurrence, loop over a gather "
        "in an ordinary kernel");
  }

 private:
  const lang::Variable& target() const {
    return *function_.params[function_.position_of(ParamKind::Reduce)];
  }

  const lang::Function& as_written() const {
    return function_.as_declared != nullptr ? *function_.as_declared : function_;
  }

  Split split() const {
    const Kernel step = with_subscripts_resolved(
        simplify(lower_function(module_, as_written(), Pushes::None, float_mode_)));
    return split_step(step, function_.position_of(ParamKind::Reduce), seed_of(function_));
  }

  // Made-up elements do not suit the library's packed numbers, and a half or a fixed-point number
  // rounds too coarsely.
  bool can_be_tested() const {
    const auto is_fixed = [](const ScalarPart& part) {
      return is_float(part.type) && !is_float(part.stored);
    };
    return !is_in_library(module_.sources, function_.location) &&
           std::ranges::none_of(scalars_of(target().type), is_fixed);
  }

  lang::Diagnostic diagnostic(std::string_view fault, std::string cure) const {
    lang::Diagnostic made =
        diagnose(module_.sources, "not-associative", function_.location,
                 fmt::format("reduction '{}' {}", function_.name, fault), std::move(cure));
    if (keeps_old_meaning(module_, function_)) made.severity = lang::Severity::Warning;
    return made;
  }

  const lang::Module& module_;
  const lang::Function& function_;
  FloatMode float_mode_;
  Split split_;
};

}  // namespace

Kernel lower_reduction(const lang::Module& module, const lang::Function& function,
                       FloatMode float_mode, Checks checks) {
  if (keeps_old_meaning(module, function))
    return lower_whole_reduction(module, function, float_mode);
  const Interpretation interpretation(module, function, float_mode);
  if (const std::optional<lang::Diagnostic> fault = interpretation.fault())
    throw lang::CompileError(render(*fault));
  return checks == Checks::On ? interpretation.checked_kernel() : interpretation.kernel();
}

std::optional<lang::Diagnostic> review_reduction(const lang::Module& module,
                                                 const lang::Function& function) {
  return Interpretation(module, function, FloatMode::Default).fault();
}

}  // namespace freshet::ir::lowering
