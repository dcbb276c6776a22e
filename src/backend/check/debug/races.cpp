#include "backend/check/debug/races.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "ir/evaluate.h"

namespace freshet::backend::check::debug {
namespace {

using ir::Op;

bool loads(Op op) { return op == Op::ArrayLoad || op == Op::ScatterRead; }
bool stores(Op op) { return op == Op::ArrayStore || op == Op::Scatter; }
bool is_of_array(Op op) { return op >= Op::ArrayLoad && op <= Op::ArrayAtomic; }

std::string_view verb_of(Op op) {
  if (loads(op)) return "reads";
  return stores(op) ? "writes" : "atomically updates";
}

Position position_of(uint32_t number, const plan::Extents& extents) {
  Position position;
  for (size_t axis = 0; axis < ir::kMaxRank; axis++) {
    position[axis] = number % extents[axis];
    number /= extents[axis];
  }
  return position;
}

}  // namespace

Races::Races(const Interpreter& interpreter, Findings& findings)
    : interpreter_(interpreter),
      findings_(findings),
      group_size_(std::max(interpreter.kernel().group_size, 1U)) {
  for (const ir::Array& array : interpreter.kernel().arrays) {
    shared_.emplace_back(array.space == ir::Space::Shared ? array.length : 0);
  }
}

void Races::start_group(std::span<const Instance> group) {
  first_member_ = next_group_;
  next_group_ += group.size();
  last_barrier_ = 0;
  has_acquired_.assign(group.size(), false);
  for (std::vector<History>& array : shared_) std::ranges::fill(array, History());
}

void Races::pass_barrier() {
  last_barrier_ = ++now_;
  if (std::ranges::count(has_acquired_, true) > 0) has_acquired_.assign(has_acquired_.size(), true);
}

void Races::before(const Code& code, const Instance& instance, bool changes) {
  if (code.op == Op::Fence) {
    instance_fences_[first_member_ + instance.member] = ++now_;
    group_fences_[first_member_ / group_size_] = last_barrier_;
  } else if (is_of_array(code.op) && !shared_[code.slot].empty()) {
    touch(shared_[code.slot].at(instance[code.args[0]]), code, instance, changes);
  } else if (code.op >= Op::Scatter && code.op <= Op::ScatterAtomic) {
    const Operands& operands = interpreter_.operands();
    const Position element = operands.subscripted(code, instance);
    touch(scattered_[operands.locate(code.slot, code.field, element)], code, instance, changes);
  }
}

void Races::touch(History& history, const Code& code, const Instance& instance, bool changes) {
  const Touch now{&code, first_member_ + instance.member, now_};
  const bool is_atomic = !loads(code.op) && !stores(code.op);
  if (is_atomic) has_acquired_[instance.member] = true;

  const Touch* rival = nullptr;
  const auto consider = [&](std::span<const Touch> earlier) {
    for (const Touch& each : earlier) {
      if (rival == nullptr && races(each, now)) rival = &each;
    }
  };
  if (!stores(code.op) || changes) consider({&history.store, 1});
  if (is_atomic || changes) consider(history.loads);
  if (!is_atomic) consider(history.atomics);
  if (rival != nullptr) report(*rival, code, instance);

  if (stores(code.op)) {
    history.store = now;
  } else {
    remember(is_atomic ? history.atomics : history.loads, now);
  }
}

void Races::remember(Touches& touches, const Touch& now) const {
  if (touches[0].instance != now.instance && !races(touches[1], now)) touches[1] = touches[0];
  touches[0] = now;
}

bool Races::races(const Touch& earlier, const Touch& now) const {
  if (earlier.code == nullptr || earlier.instance == now.instance) return false;
  if (earlier.instance >= first_member_ && earlier.time < last_barrier_) return false;
  if (!has_acquired_[now.instance - first_member_]) return true;
  const auto is_fenced = [&](const std::unordered_map<uint32_t, Time>& fences, uint32_t whose) {
    const auto fence = fences.find(whose);
    return fence != fences.end() && earlier.time < fence->second;
  };
  return !is_fenced(instance_fences_, earlier.instance) &&
         !is_fenced(group_fences_, earlier.instance / group_size_);
}

void Races::report(const Touch& earlier, const Code& code, const Instance& instance) {
  const bool is_shared = is_of_array(code.op);
  const Finding kind = is_shared ? Finding::SharedRace : Finding::ScatterRace;
  findings_.add(kind, code.location, is_shared ? 0 : code.slot, instance, [&] {
    const Position other = position_of(earlier.instance, interpreter_.operands().space().extents);
    return fmt::format("this {} {}, which instance {} {} at {}, {}", verb_of(code.op),
                       is_shared ? fmt::format("shared element {}", instance[code.args[0]])
                                 : spell_element(interpreter_, code, instance),
                       findings_.spell(other), verb_of(earlier.code->op),
                       findings_.spell(earlier.code->location, code.location),
                       is_shared ? "with no syncGroup() between" : "in no fixed order");
  });
}

std::string spell_element(const Interpreter& interpreter, const Code& code,
                          const Instance& instance) {
  std::string text = interpreter.kernel().params[code.slot].name;
  for (const ir::Value index : std::views::reverse(code.subscripts())) {
    text += fmt::format("[{}]", ir::as_integer(index.type, instance[index]));
  }
  return text;
}

}  // namespace freshet::backend::check::debug
