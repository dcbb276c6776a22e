#include <algorithm>
#include <array>

#include "grad/activity.h"
#include "grad/helpers.h"
#include "grad/modes.h"
#include "grad/tangent.h"

namespace freshet::grad {
namespace {

// Runs the program again, with a tangent beside each value that leads from a source to a target.
class ForwardRun {
 public:
  ForwardRun(const Activity& activity, Kept kept, Machine& machine)
      : activity_(activity),
        program_(activity.program()),
        machine_(machine),
        kept_(std::move(kept)),
        replayer_(program_, machine, kept_),
        last_reads_(program_.values.size(), kNone),
        last_tangent_reads_(program_.values.size(), kNone) {}

  void plan(std::span<const End> targets) {
    for (const End& target : targets) want_tangent(target.value, program_.steps.size());
    for (uint32_t number = program_.steps.size(); number-- > 0;) {
      const Step& step = program_.steps[number];
      const auto makes = [&](const auto& is_wanted) {
        return std::ranges::any_of(step.operands, [&](const Operand& operand) {
          return operand.writes != kNone && is_wanted(operand.writes);
        });
      };
      Visit visit{number};
      visit.derives = activity_.passes_derivatives(step) &&
                      makes([&](uint32_t value) { return last_tangent_reads_[value] != kNone; });
      visit.replays = makes(
          [&](uint32_t value) { return last_reads_[value] != kNone && !kept_.contains(value); });
      if (visit.derives) plan_derivative(step, visit);
      if (visit.replays || visit.tangent != nullptr || (visit.derives && step.rule != nullptr)) {
        for_each_needed(program_, step, [&](uint32_t value) {
          if (last_reads_[value] == kNone) last_reads_[value] = number;
        });
      }
      if (visit.derives || visit.replays) visits_.push_back(visit);
    }
    std::ranges::reverse(visits_);
  }

  void run(std::span<const End> sources) {
    std::multimap<uint32_t, const End*> unseeded;  // by the first step that sees them
    for (const End& source : sources) {
      if (source.value != kNone) unseeded.emplace(program_.values[source.value].step + 1, &source);
    }
    const auto seed_until = [&](uint32_t step) {
      for (; !unseeded.empty() && unseeded.begin()->first <= step; unseeded.erase(unseeded.begin()))
        seed(*unseeded.begin()->second);
    };
    for (const Visit& visit : visits_) {
      seed_until(visit.step);
      const Step& step = program_.steps[visit.step];
      if (visit.derives) derive(step, visit.tangent);
      if (visit.replays && visit.tangent == nullptr) replayer_.run(step);
      for (const Operand& operand : step.operands) {
        drop_if_spent(operand.reads, visit.step);
        drop_if_spent(operand.writes, visit.step);
      }
    }
    seed_until(kNone);
  }

  Held tangent_of_end(const End& end) {
    const auto found = tangents_.find(end.value);
    return found != tangents_.end() ? machine_.copy({found->second.get(), end.box}) : nullptr;
  }

 private:
  struct Visit {
    uint32_t step;
    bool derives = false;
    bool replays = false;
    const Tangent* tangent = nullptr;  // of a call, which it also replays
  };

  void want_tangent(uint32_t value, uint32_t step) {
    if (activity_.has_derivative(value) && last_tangent_reads_[value] == kNone)
      last_tangent_reads_[value] = step;
  }

  void plan_derivative(const Step& step, Visit& visit) {
    activity_.require_passage(visit.step);
    if (step.kind == Step::Kind::Graft) return want_tangent(step.operands[2].reads, visit.step);
    if (step.kind == Step::Kind::Call)
      visit.tangent = &tangent_of(*step.code, activity_.given_to(step));
    if (step.rule != nullptr && !step.rule->forward)
      throw NoDerivative(
          "a call has a rule for reverse mode only; give it one for forward mode too", step.site);
    for (const auto& [reads, writes, box] : step.operands) {
      if (step.rule == nullptr || writes == kNone) want_tangent(reads, visit.step);
    }
  }

  void drop_if_spent(uint32_t value, uint32_t step) {
    const auto is_spent = [&](uint32_t last) { return last == kNone || last <= step; };
    if (value != kNone && is_spent(last_reads_[value])) kept_.erase(value);
    if (value != kNone && is_spent(last_tangent_reads_[value])) tangents_.erase(value);
  }

  void seed(const End& source) {
    const Part given = all_of(source.derivative);
    const bool has_one = tangents_.contains(source.value);
    Held& held = tangent(source.value);
    machine_.own(held);
    const Part to{held.get(), source.box};
    if (!has_one) return machine_.assign(to, given);
    machine_.call(adding(activity_.layout_of(source.value)), std::array{given, to},
                  source.box.shape);
  }

  Held& tangent(uint32_t value) {
    Held& held = tangents_[value];
    return held != nullptr ? held : held = machine_.zeros(program_.values[value].form);
  }
  Part tangent_read_by(const Operand& operand) {
    return {tangent(operand.reads).get(), operand.box};
  }

  void derive(const Step& step, const Tangent* of_call) {
    const std::vector<Operand>& operands = step.operands;
    Kept made;
    switch (step.kind) {
      case Step::Kind::Call: derive_call(step, *of_call, made); break;
      case Step::Kind::Custom: derive_by_rule(step, made); break;
      case Step::Kind::Graft: made[operands[1].writes] = tangent(operands[2].reads); break;
      case Step::Kind::Sum:
        machine_.call(
            *step.code,
            std::array{tangent_read_by(operands[0]), replayer_.bind(operands[1], tangents_, made)},
            step.space);
        break;
      case Step::Kind::RunningSum: derive_running_sum(step, made); break;
      default: made[operands[1].writes] = replayer_.transfer(step, tangents_);
    }
    tangents_.merge(made);
  }

  void derive_call(const Step& step, const Tangent& derived, Kept& made) {
    Kept values;
    std::vector<Part> parts;
    for (const Operand& operand : step.operands)
      parts.push_back(replayer_.bind(operand, kept_, values));
    for (const uint32_t port : derived.ports) {
      const Operand& operand = step.operands[port];
      parts.push_back(operand.writes != kNone ? replayer_.bind(operand, tangents_, made)
                                              : tangent_read_by(operand));
    }
    machine_.call(*derived.code, parts, step.space, step.scalars);
    kept_.merge(values);
  }

  void derive_running_sum(const Step& step, Kept& made) {
    const Operand& items = step.operands[0];
    const Operand& sums = step.operands[1];
    const Form& form = program_.values[sums.writes].form;
    const Held terms = machine_.zeros(form.with(items.box.shape));
    machine_.call(converting(activity_.layout_of(items.reads), activity_.layout_of(sums.writes)),
                  std::array{tangent_read_by(items), all_of(terms)}, items.box.shape);
    const Held results = machine_.zeros(form.with(sums.box.shape));
    machine_.sum_along(terms, results, step.is_exclusive);
    machine_.assign(replayer_.bind(sums, tangents_, made), all_of(results));
  }

  void derive_by_rule(const Step& step, Kept& made) {
    const size_t inputs = step.rule->inputs;
    std::vector<Held> given;
    for (const Operand& input : std::span(step.operands).first(inputs))
      given.push_back(machine_.copy(tangent_read_by(input)));
    const RuleArguments arguments(step, machine_, kept_);
    const std::vector<Held> results =
        step.rule->forward(machine_, arguments.inputs, arguments.outputs, given);
    for (size_t i = 0; i < results.size(); i++) {
      if (results[i] != nullptr) made[step.operands[inputs + i].writes] = results[i];
    }
  }

  const Activity& activity_;
  const Program& program_;
  Machine& machine_;
  Kept kept_;
  Kept tangents_;
  Replayer replayer_;
  std::vector<uint32_t> last_reads_;  // steps, by value
  std::vector<uint32_t> last_tangent_reads_;
  std::vector<Visit> visits_;
};

}  // namespace

std::vector<Held> push_forward(const Program& program, const Checkpoints& checkpoints,
                               Machine& machine, std::span<const End> sources,
                               std::span<const End> targets) {
  std::optional<Activity> activity;
  std::optional<ForwardRun> forward;
  machine.compile([&] {
    forward.emplace(activity.emplace(program, sources, targets, false), checkpoints.kept(), machine)
        .plan(targets);
  });
  forward->run(sources);
  std::vector<Held> results;
  for (const End& target : targets) results.push_back(forward->tangent_of_end(target));
  return results;
}

}  // namespace freshet::grad
