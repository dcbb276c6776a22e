#include <algorithm>
#include <array>

#include "grad/adjoints.h"
#include "grad/helpers.h"
#include "grad/modes.h"

namespace freshet::grad {
namespace {

using Extra = Adjoint::Extra;

// Finds the steps through which an adjoint passes, and what each needs.
class Itinerary {
 public:
  Itinerary(const Activity& activity, std::span<const End> targets)
      : activity_(activity), is_reached_(activity.program().values.size()) {
    for (const End& target : targets) reach(target.value);
    const std::vector<Step>& steps = activity.program().steps;
    for (uint32_t number = steps.size(); number-- > 0;) add(number, steps[number]);
    std::ranges::reverse(stops);
    std::ranges::reverse(pullbacks);
  }

  std::vector<Stop> stops;
  std::vector<std::shared_ptr<const Pullback>> pullbacks;  // by stop, for a call

 private:
  void reach(uint32_t value) {
    if (activity_.has_derivative(value)) is_reached_[value] = true;
  }

  void add(uint32_t number, const Step& step) {
    std::vector<bool> seeded;
    for (const Operand& operand : step.operands)
      seeded.push_back(operand.writes != kNone && is_reached_[operand.writes]);
    if (std::ranges::count(seeded, true) == 0 || !activity_.passes_derivatives(step)) return;
    activity_.require_passage(number);
    Stop& stop = stops.emplace_back(Stop{number});
    pullbacks.emplace_back();
    switch (step.kind) {
      case Step::Kind::Call: return add_call(step, seeded, stop);
      case Step::Kind::Graft: return reach(step.operands[2].reads);
      case Step::Kind::Custom: return add_rule(step, stop);
      default:
        for (const Operand& operand : step.operands) reach(operand.reads);
    }
  }

  void add_call(const Step& step, const std::vector<bool>& seeded, Stop& stop) {
    const Pullback& pullback =
        *(pullbacks.back() = pullback_of(step, activity_.given_to(step), seeded));
    for (uint32_t port = 0; port < seeded.size(); port++) {
      if (pullback.adjoint->code->usage(port).reads)
        stop.needs.push_back(step.operands[port].reads);
      if (seeded[port]) reach(step.operands[port].reads);
    }
    for (const auto [kind, number] : pullback.adjoint->extras)
      reach(
          step.operands[kind == Extra::Kind::Temporary ? pullback.temporaries[number].port : number]
              .reads);
  }

  void add_rule(const Step& step, Stop& stop) {
    if (!step.rule->backward)
      throw NoDerivative("a call has a rule for forward mode only", step.site);
    for (const Operand& operand : step.operands) {
      stop.needs.push_back(operand.reads);
      if (operand.writes == kNone) reach(operand.reads);
    }
  }

  const Activity& activity_;
  std::vector<bool> is_reached_;
};

// Takes one step back.
class StepBack {
 public:
  StepBack(const Activity& activity, Machine& machine, Adjoints& adjoints, const Kept& kept,
           const Step& step)
      : activity_(activity),
        program_(activity.program()),
        machine_(machine),
        adjoints_(adjoints),
        kept_(kept),
        step_(step),
        operands_(step.operands) {}

  void run(const std::shared_ptr<const Pullback>& pullback) {
    switch (step_.kind) {
      case Step::Kind::Call: return through_call(pullback);
      case Step::Kind::Custom: return through_rule();
      case Step::Kind::Graft:
        return adjoints_.pass(operands_[2].reads, std::move(seed_of(operands_[1])));
      default: return through_transfer();
    }
  }

 private:
  struct Sum {
    const Operand& to;
    Held term;
  };

  Adjoints::Entry& seed_of(const Operand& output) {
    const auto [found, is_new] = seeds_.try_emplace(output.writes);
    if (is_new) found->second = adjoints_.take(output.writes, operands_);
    return found->second;
  }

  // What is left of each seed is the adjoint of what its stream held before. It goes first, since
  // moving it costs nothing while that has no other.
  void finish(const std::vector<bool>& is_returned) {
    for (uint32_t port = 0; port < operands_.size(); port++) {
      const Operand& output = operands_[port];
      const bool is_overwritten = output.writes != kNone && !is_returned[port];
      if (is_overwritten && seeds_.contains(output.writes))
        seeds_[output.writes].add_hole(output.box);
    }
    for (uint32_t port = 0; port < operands_.size(); port++) {
      const auto& [reads, writes, box] = operands_[port];
      auto seed = seeds_.extract(writes);
      if (seed && activity_.has_derivative(reads) &&
          (is_returned[port] || !program_.is_whole(writes, box)))
        adjoints_.pass(reads, std::move(seed.mapped()));
    }
    for (const auto& [to, term] : sums_) adjoints_.add(to.reads, to.box, term, term->form.whole());
  }

  void through_call(const std::shared_ptr<const Pullback>& pullback) {
    const Adjoint& adjoint = *pullback->adjoint;
    std::vector<Part> parts;
    for (uint32_t port = 0; port < operands_.size(); port++) {
      const Operand& operand = operands_[port];
      const bool is_needed = adjoint.code->usage(port).reads;
      parts.push_back({is_needed ? kept_.at(operand.reads).get() : nullptr, operand.box});
      if (operand.writes != kNone && adjoints_.has(operand.writes)) seed_of(operand);
    }
    std::vector<bool> is_returned(operands_.size());
    for (uint32_t i = 0; i < adjoint.extras.size(); i++) {
      const auto [kind, port] = adjoint.extras[i];
      if (kind != Extra::Kind::Returned) continue;
      is_returned[port] = true;
      Adjoints::Entry& seed = seed_of(operands_[port]);
      if (adjoint.code->usage(operands_.size() + i).writes) machine_.own(seed.held);
    }
    std::vector<bool> accumulates(operands_.size());
    for (const Extra& extra : adjoint.extras) {
      const Adjoints::Receiver receiver = receiver_for(extra, pullback);
      parts.push_back(receiver.part);
      accumulates.push_back(receiver.accumulates && extra.kind != Extra::Kind::Atomic);
    }
    Held common;
    if (!pullback->contractions.empty()) {
      const Form& beside = parts[pullback->contractions[0].target].contents->form;
      common = machine_.zeros(beside.with(step_.space, pullback->code->param(parts.size()).layout));
      parts.push_back(all_of(common));
      accumulates.push_back(false);
    }
    if (adjoint.code->writes_anything())
      machine_.call(pullback->code->accumulating(accumulates), parts, step_.space, step_.scalars);
    if (common != nullptr && pullback->common_shape != step_.space)
      common = machine_.reshaped(all_of(common), common->form.with(pullback->common_shape));
    for (const auto& [target, code, ports] : pullback->contractions) {
      std::vector<Part> taken = {all_of(common), parts[target]};
      for (const uint32_t port : ports) taken.push_back(parts[port]);
      machine_.call(*code, taken, parts[target].box.shape, step_.scalars);
    }
    finish(is_returned);
    for (auto& [value, terms] : terms_) {
      for (const uint32_t port : terms.temporary->weight_ports)
        terms.operands.push_back(parts[port]);
      if (terms.temporary->is_weighted) terms.scalars = step_.scalars;
      adjoints_.add(value, std::move(terms));
    }
  }

  Adjoints::Receiver receiver_for(const Extra& extra,
                                  const std::shared_ptr<const Pullback>& pullback) {
    if (extra.kind == Extra::Kind::Temporary) {
      const Pullback::Temporary& temporary = pullback->temporaries[extra.number];
      const Operand& served = operands_[temporary.port];
      Adjoints::Terms terms{{pullback, &temporary}, served.box};
      terms.held = adjoints_.resume(served.reads, terms);
      const bool accumulates = terms.held != nullptr;
      if (!accumulates)
        terms.held = machine_.zeros(form_of(served).with(step_.space, *temporary.layout));
      return {all_of(terms_.emplace_back(served.reads, std::move(terms)).second.held), accumulates};
    }
    const Operand& operand = operands_[extra.number];
    if (extra.kind == Extra::Kind::Seed || extra.kind == Extra::Kind::Returned)
      return {{seed_of(operand).held.get(), operand.box}, false};
    // Outputs of one call must not overlap.
    const auto is_to_be_passed = [&](const Operand& other) {
      return other.reads == operand.reads && seeds_.contains(other.writes);
    };
    if (std::ranges::none_of(operands_, is_to_be_passed) &&
        std::ranges::count(received_, operand.reads) == 0)
      return adjoints_.receiver(received_.emplace_back(operand.reads), operand.box);
    const Held term = machine_.zeros(form_of(operand).with(operand.box.shape));
    sums_.push_back({operand, term});
    return {all_of(term), false};
  }

  void through_transfer() {
    const Operand& from = operands_[0];
    const Operand& to = operands_[1];
    const Held seed = seed_of(to).held;
    const bool may_go_first = step_.kind == Step::Kind::Copy && from.reads != to.reads;
    if (activity_.has_derivative(from.reads)) {
      if (may_go_first) {
        adjoints_.add(from.reads, from.box, seed, to.box);
      } else {
        sums_.push_back(
            {from, transposed_transfer({seed.get(), to.box}, form_of(from).with(from.box.shape))});
      }
    }
    finish({false, false});
  }

  Held transposed_transfer(const Part& seed, const Form& form) {
    if (step_.kind == Step::Kind::Copy) return machine_.copy(seed, form);
    if (step_.kind == Step::Kind::Reshape) return machine_.reshaped(seed, form);
    const ir::Layout& results = activity_.layout_of(operands_[1].writes);
    const ir::Layout& items = activity_.layout_of(operands_[0].reads);
    const auto map = [&](Code& code, const Part& from, const Form& to) {
      Held made = machine_.zeros(to);
      machine_.call(code, std::array{from, all_of(made)}, to.shape);
      return made;
    };
    if (step_.kind == Step::Kind::Sum) return map(converting(results, items), seed, form);
    // A running sum from the other end.
    const Form like_seed = seed.contents->form.with(seed.box.shape);
    const Held sums = machine_.zeros(like_seed);
    machine_.sum_along(map(converting(results, results, true), seed, like_seed), sums,
                       step_.is_exclusive);
    const Held turned =
        map(converting(results, items, true), all_of(sums), form.with(seed.box.shape));
    return form.shape == seed.box.shape ? turned : machine_.reshaped(all_of(turned), form);
  }

  void through_rule() {
    const size_t inputs = step_.rule->inputs;
    std::vector<Held> given;
    for (const Operand& output : operands_.subspan(inputs))
      given.push_back(machine_.copy(all_of(adjoints_.take(output.writes).held)));
    const RuleArguments arguments(step_, machine_, kept_);
    const std::vector<Held> results =
        step_.rule->backward(machine_, arguments.inputs, arguments.outputs, given);
    for (size_t i = 0; i < inputs; i++) {
      if (results[i] != nullptr && activity_.has_derivative(operands_[i].reads))
        adjoints_.add(operands_[i].reads, operands_[i].box, results[i], results[i]->form.whole());
    }
  }

  const Form& form_of(const Operand& operand) const { return program_.values[operand.reads].form; }

  const Activity& activity_;
  const Program& program_;
  Machine& machine_;
  Adjoints& adjoints_;
  const Kept& kept_;
  const Step& step_;
  std::span<const Operand> operands_;
  std::map<uint32_t, Adjoints::Entry> seeds_;  // by the value that was written
  std::vector<uint32_t> received_;             // the values whose adjoints the call writes
  std::vector<Sum> sums_;                      // to be added afterwards
  std::vector<std::pair<uint32_t, Adjoints::Terms>> terms_;
};

}  // namespace

std::vector<Held> pull_back(const Program& program, Checkpoints& checkpoints, Machine& machine,
                            std::span<const End> targets, std::span<const End> sources) {
  std::optional<Activity> activity;
  std::optional<Itinerary> itinerary;
  machine.compile(
      [&] { itinerary.emplace(activity.emplace(program, sources, targets, true), targets); });
  Adjoints adjoints(*activity, machine, sources);
  for (const auto& [value, box, seed] : targets) {
    if (activity->has_derivative(value)) adjoints.add(value, box, seed, seed->form.whole());
  }
  WayBack way(activity->program(), machine, checkpoints, itinerary->stops);
  way.run(
      [&](size_t stop) {
        const Step& step = activity->program().steps[itinerary->stops[stop].step];
        StepBack(*activity, machine, adjoints, way.kept(), step).run(itinerary->pullbacks[stop]);
        if (stop == 0) adjoints.spread_all();
      },
      [&] { adjoints.store(); });
  std::vector<Held> results;
  for (const End& source : sources)
    results.push_back(source.value == kNone
                          ? nullptr
                          : machine.copy({adjoints.of_source(source.value).get(), source.box}));
  adjoints.store();
  return results;
}

RuleArguments::RuleArguments(const Step& step, Machine& machine, const Kept& kept) {
  for (const Operand& operand : step.operands) {
    (inputs.size() < step.rule->inputs ? inputs : outputs)
        .push_back(machine.copy({kept.at(operand.reads).get(), operand.box}));
  }
}

}  // namespace freshet::grad
