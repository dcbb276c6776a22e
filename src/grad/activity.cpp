#include "grad/activity.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "grad/restate.h"

namespace freshet::grad {
namespace {

using Kind = Step::Kind;

constexpr const char* kAfterLoan =
    "a stream that depends on a source was handed to another library, which may have changed it, "
    "and was then used again; work on a copy of it";
constexpr const char* kBesideRule =
    "a stream was written under a rule that uses the host, but is not among the rule's outputs";

bool have_same_reals(const ir::Layout* a, const ir::Layout* b) {
  if (a == b || a == nullptr || b == nullptr) return true;
  const auto is_real = [](const ir::Field& field) { return is_float(field.type); };
  return std::ranges::equal(a->fields | std::views::filter(is_real),
                            b->fields | std::views::filter(is_real));
}

// Whether each of these fields is one of the element's, or else no float is involved. A Scalar's
// cell is read as several streams, each of one type.
bool has_fields(const ir::Layout& element, std::span<const ir::Field> fields) {
  return std::ranges::all_of(fields, [&](const ir::Field& field) {
    const auto is_real_there = [&](const ir::Field& own) {
      return is_float(own.type) && own.offset < field.offset + size_of(field.type) &&
             field.offset < own.offset + size_of(own.type);
    };
    return is_float(field.type) ? std::ranges::count(element.fields, field) > 0
                                : std::ranges::none_of(element.fields, is_real_there);
  });
}

// Of an operand that is written in part.
bool is_only_passed_on(const Step& step, uint32_t port) {
  return step.operands[port].writes != kNone &&
         (step.kind == Kind::Copy || (step.code != nullptr && !step.code->usage(port).reads));
}

}  // namespace

Activity::Activity(const Program& recorded, std::span<const End> sources,
                   std::span<const End> targets, bool is_for_adjoint)
    : program_{recorded.values, {}, recorded.leaks}, varies_(recorded.values.size()) {
  for (const End& source : sources) {
    if (source.value != kNone) varies_[source.value].reals = true;
  }
  program_.steps.reserve(recorded.steps.size());
  for (uint32_t number = 0; number < recorded.steps.size(); number++) {
    const Step& step = recorded.steps[number];
    if (step.kind == Kind::Custom) check_rule(recorded, number);
    std::vector<Step> steps;
    if (is_worth_restating(step)) steps = restated(program_, step, is_for_adjoint);
    varies_.resize(program_.values.size());
    if (steps.empty()) append(step);
    for (Step& each : steps) append(std::move(each));
  }
  // A struct that is copied before any kernel has used it.
  for (const Step& step : std::views::reverse(program_.steps)) {
    if (step.kind != Kind::Copy && step.kind != Kind::Graft) continue;
    for (const Operand& operand : step.operands) {
      if (operand.reads != kNone && program_.values[operand.reads].layout == nullptr)
        program_.values[operand.reads].layout = program_.values[step.operands[1].writes].layout;
    }
  }
  check_leaks(targets);
}

std::vector<Varies> Activity::given_to(const Step& step) const {
  std::vector<Varies> given;
  given.reserve(step.operands.size());
  for (const Operand& operand : step.operands) given.push_back(varies(operand.reads));
  return given;
}

bool Activity::passes_derivatives(const Step& step) const {
  if (step.kind == Kind::Graft)
    return step.operands.size() > 2 && has_derivative(step.operands[2].reads);
  return !step.is_constant && std::ranges::any_of(step.operands, [&](const Operand& operand) {
    return varies(operand.reads).any();
  });
}

void Activity::require_passage(uint32_t step) const {
  const auto found = obstacles_.find(step);
  if (found == obstacles_.end()) return;
  const Step& blocked = program_.steps[step];
  if (blocked.code == nullptr || !blocked.code->is_collective())
    throw NoDerivative(found->second, blocked.site);
  // A program without debug information has no lines.
  const std::string& name = blocked.code->kernel().name;
  const auto is_alike = [&](const Step& other) {
    return other.code != nullptr && other.code->is_collective() &&
           other.code->kernel().name == name;
  };
  const auto earlier = std::ranges::count_if(std::span(program_.steps).first(step), is_alike);
  throw NoDerivative(fmt::format("{} number {} of the tape{}", name, earlier + 1, found->second),
                     blocked.site);
}

const ir::Layout& Activity::layout_of(uint32_t value) const {
  if (const ir::Layout* layout = program_.values[value].layout) return *layout;
  throw NoDerivative("gradients of a stream of structs must be added, but no kernel has used it");
}

bool Activity::is_worth_restating(const Step& step) const {
  return step.kind == Kind::Call && step.code->obstacle().empty() && passes_derivatives(step);
}

void Activity::append(Step step) {
  for (uint32_t port = 0; port < step.operands.size(); port++) {
    const auto [reads, writes, box] = step.operands[port];
    const bool has_layouts = step.code != nullptr && !step.code->is_collective();
    const ir::Layout* used = has_layouts ? &step.code->param(port).layout : nullptr;
    if (reads != kNone && program_.values[reads].layout == nullptr) {
      program_.values[reads].layout = used;
      program_.values[reads].is_layout_guessed = true;
    }
    if (writes == kNone) continue;
    Version& made = program_.values[writes];
    made.step = program_.steps.size();
    if (used != nullptr) made.layout = used;
    const bool copies = step.kind == Kind::Copy || step.kind == Kind::Graft;
    for (const uint32_t origin : {reads, copies ? step.operands[0].reads : kNone}) {
      if (made.layout != nullptr || origin == kNone) continue;
      made.layout = program_.values[origin].layout;
      made.is_layout_guessed = program_.values[origin].is_layout_guessed;
    }
  }
  if (step.kind == Kind::Graft) {
    if (step.operands.size() > 2) {
      Varies& made = varies_[step.operands[1].writes];
      made = made | varies(step.operands[2].reads);
    }
  } else if (passes_derivatives(step)) {
    switch (step.kind) {
      case Kind::Call: follow_call(step); break;
      case Kind::Custom: follow_rule(step); break;
      case Kind::Loan: block(step, step.operands.size() == 1 ? kAfterLoan : kBesideRule); break;
      default: follow_copy(step);
    }
  }
  program_.steps.push_back(std::move(step));
}

void Activity::follow_call(const Step& step) {
  Code& code = *step.code;
  if (!code.obstacle().empty()) return block(step, code.obstacle());
  const Variation& variation = Variation::of(code, given_to(step));
  for (uint32_t port = 0; port < step.operands.size(); port++) {
    const auto [reads, writes, box] = step.operands[port];
    const Version* read = varies(reads).any() ? &program_.values[reads] : nullptr;
    if (read != nullptr && !read->is_layout_guessed && read->layout != &code.param(port).layout &&
        !has_fields(*read->layout, code.fields_used(port))) {
      return block(step,
                   fmt::format("{} takes '{}' as another type than it has, which has no derivative",
                               place_in(code.kernel()), code.param(port).name));
    }
    if (writes == kNone) continue;
    varies_[writes] = varies_[writes] | variation.after(code.slot_of(port));
    if (!program_.is_whole(writes, box)) varies_[writes] = varies_[writes] | varies(reads);
  }
}

// Also of sums and of reshaping, which are as linear.
void Activity::follow_copy(const Step& step) {
  const Operand& to = step.operands[1];
  const ir::Layout* from_layout = program_.values[step.operands[0].reads].layout;
  const ir::Layout* to_layout = program_.values[to.writes].layout;
  const auto is_all_of = [](const ir::Layout* layout, ir::Type type) {
    return std::ranges::count(layout->fields, type, &ir::Field::type) == std::ssize(layout->fields);
  };
  const bool are_alike =
      step.kind == Kind::RunningSum || have_same_reals(from_layout, to_layout) ||
      (step.kind == Kind::Reshape && is_all_of(from_layout, to_layout->fields[0].type) &&
       is_all_of(to_layout, to_layout->fields[0].type));
  if (!are_alike)
    return block(step, "a stream's bytes were taken as another type, which has no derivative");
  varies_[to.writes] = varies_[to.writes] | varies(step.operands[0].reads) | varies(to.reads);
}

void Activity::follow_rule(const Step& step) {
  for (const Operand& output : std::span(step.operands).subspan(step.rule->inputs)) {
    const ir::Layout* layout = program_.values[output.writes].layout;
    varies_[output.writes].reals |= layout == nullptr || has_reals(*layout);
    varies_[output.writes].bits |= varies(output.reads).bits;
  }
}

// All that it writes may vary.
void Activity::block(const Step& step, std::string reason) {
  obstacles_.emplace(program_.steps.size(), std::move(reason));
  const std::vector<Varies> given = given_to(step);
  const bool retypes = step.code == nullptr || step.code->obstacle().empty();
  for (const Operand& operand : step.operands) {
    if (operand.writes == kNone) continue;
    const ir::Layout* layout = program_.values[operand.writes].layout;
    Varies& made = varies_[operand.writes];
    made.reals |= layout == nullptr || has_reals(*layout);
    made.bits |= (retypes && step.kind != Kind::Loan) || std::ranges::any_of(given, &Varies::bits);
  }
}

void Activity::check_rule(const Program& recorded, uint32_t number) {
  const Step& custom = recorded.steps[number];
  const auto inputs = std::span(custom.operands).first(custom.rule->inputs);
  for (uint32_t inner = custom.rule->first_step; inner < number; inner++) {
    const Step& step = recorded.steps[inner];
    for (uint32_t port = 0; port < step.operands.size(); port++) {
      const Operand& used = step.operands[port];
      if (!has_derivative(used.reads) || is_only_passed_on(step, port) || step.kind == Kind::Graft)
        continue;
      const uint32_t maker = recorded.values[used.reads].step;
      const auto covers = [&](const Operand& input) {
        return input.reads == used.reads && input.box.covers(used.box);
      };
      if ((maker != kNone && maker >= custom.rule->first_step) ||
          std::ranges::any_of(inputs, covers))
        continue;
      const bool is_named = step.code != nullptr && !step.code->is_collective();
      obstacles_.emplace(
          program_.steps.size(),
          fmt::format("{} depends on a source, but is not among the inputs of the rule for it",
                      is_named ? fmt::format("'{}' of {}", step.code->param(port).name,
                                             place_in(step.code->kernel()))
                               : "a stream that is read"));
    }
  }
}

// A value that the host has seen can only come back as a float constant or as an upload.
void Activity::check_leaks(std::span<const End> targets) const {
  const auto varies_leak = [&](const Leak& leak) { return has_derivative(leak.value); };
  for (const Leak& leak : program_.leaks) {
    if (leak.is_sure && varies_leak(leak)) throw NoDerivative(leak.how);
  }
  const auto first = std::ranges::find_if(program_.leaks, varies_leak);
  if (first == program_.leaks.end()) return;
  const uint32_t harmless = first - program_.leaks.begin();
  const auto refuse = [&](const std::string& later) {
    throw NoDerivative(fmt::format(
        "a value that depends on a source {}, and {} may bring it back without its derivative; "
        "keep it in a Scalar or a stream, or let the host see stop_gradient() of it",
        first->how, later));
  };
  std::vector<bool> matters(program_.values.size());
  for (const End& target : targets) {
    if (target.value == kNone) continue;
    matters[target.value] = true;
    if (program_.values[target.value].leaks > harmless) refuse("a target that the host made later");
  }
  const auto may_hold_reals = [&](uint32_t value) {
    const ir::Layout* layout = program_.values[value].layout;
    return layout == nullptr || has_reals(*layout);
  };
  const auto makes_what_matters = [&](const Operand& each) {
    return each.writes != kNone && matters[each.writes];
  };
  for (const Step& step : std::views::reverse(program_.steps)) {
    if (std::ranges::none_of(step.operands, makes_what_matters)) continue;
    const auto taker = [&] {
      return step.code != nullptr ? place_in(step.code->kernel()) : "a copy";
    };
    if (step.code != nullptr && step.code->takes_reals() && step.leaks > harmless)
      refuse("a later constant of " + taker());
    for (const Operand& operand : step.operands) {
      if (operand.reads == kNone) continue;
      matters[operand.reads] = true;
      const Version& read = program_.values[operand.reads];
      const bool is_retyped = step.kind == Kind::Reshape
                                  ? may_hold_reals(step.operands[1].writes)
                                  : step.code != nullptr && step.code->makes_reals_of_bits();
      if (read.leaks > harmless && (may_hold_reals(operand.reads) || is_retyped))
        refuse("later data from the host for " + taker());
    }
  }
}

}  // namespace freshet::grad
