#include "grad/replay.h"

#include <set>

namespace freshet::grad {

void Replayer::make(std::span<const uint32_t> wanted) {
  std::set<uint32_t> steps;
  std::unordered_map<uint32_t, uint32_t> uses;  // of the values that are not kept
  std::vector<uint32_t> missing;
  const auto use = [&](uint32_t value) {
    if (!kept_.contains(value) && uses[value]++ == 0) missing.push_back(value);
  };
  for (const uint32_t value : wanted) use(value);
  while (!missing.empty()) {
    const uint32_t value = missing.back();
    missing.pop_back();
    if (program_.is_pinned(value)) throw std::logic_error("a tape has lost one of its inputs");
    const uint32_t step = program_.values[value].step;
    if (steps.insert(step).second) for_each_needed(program_, program_.steps[step], use);
  }
  std::vector<uint32_t> unwanted;
  for (const uint32_t number : steps) {
    const Step& step = program_.steps[number];
    for (const Operand& operand : step.operands) {
      if (operand.writes != kNone && !kept_.contains(operand.writes) &&
          !uses.contains(operand.writes))
        unwanted.push_back(operand.writes);
    }
    run(step);
    for_each_needed(program_, step, [&](uint32_t value) {
      const auto found = uses.find(value);
      if (found != uses.end() && --found->second == 0) unwanted.push_back(value);
    });
    for (; !unwanted.empty(); unwanted.pop_back()) kept_.erase(unwanted.back());
  }
}

void Replayer::run(const Step& step) {
  const std::vector<Operand>& operands = step.operands;
  if (step.code != nullptr) {
    Kept made;
    std::vector<Part> parts;
    parts.reserve(operands.size());
    for (const Operand& operand : operands) parts.push_back(bind(operand, kept_, made));
    machine_.call(*step.code, parts, step.space, step.scalars);
    kept_.merge(made);
  } else if (step.kind == Step::Kind::Custom) {
    for (const Operand& output : std::span(operands).subspan(step.rule->inputs)) {
      const Form& form = program_.values[output.writes].form;
      kept_.emplace(output.writes, machine_.part_as(kept_.at(output.reads), output.box, form));
    }
  } else {
    kept_.emplace(operands[1].writes, transfer(step, kept_));
  }
}

Part Replayer::bind(const Operand& operand, const Kept& table, Kept& made) const {
  const auto old = table.find(operand.reads);
  const Contents* contents = old != table.end() ? old->second.get() : nullptr;
  if (operand.writes == kNone) return {contents, operand.box};
  Held& written = made[operand.writes];
  if (written == nullptr) {
    const Form& form = program_.values[operand.writes].form;
    written =
        contents != nullptr ? machine_.copy({contents, form.whole()}, form) : machine_.zeros(form);
  }
  return {written.get(), operand.box};
}

Held Replayer::transfer(const Step& step, const Kept& table) const {
  const Operand& from = step.operands[0];
  const Operand& to = step.operands[1];
  const Form& form = program_.values[to.writes].form;
  const auto found = table.find(from.reads);
  const Held source =
      found != table.end() ? found->second : machine_.zeros(program_.values[from.reads].form);
  if (step.kind == Step::Kind::Reshape) return machine_.reshaped({source.get(), from.box}, form);
  if (program_.is_whole(to.writes, to.box)) return machine_.part_as(source, from.box, form);
  Kept made;
  machine_.assign(bind(to, table, made), {source.get(), from.box});
  return made.at(to.writes);
}

}  // namespace freshet::grad
