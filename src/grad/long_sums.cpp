#include "grad/long_sums.h"

#include <algorithm>

#include "ir/analysis/operands.h"

namespace freshet::grad::long_sums {
namespace {

using ir::Instr;
using ir::Op;
using ir::Role;
using ir::Value;
using Level = Facts::Level;

class Finder {
 public:
  Finder(const Facts& facts, Sum& sum) : facts_(facts), sum_(sum), body_(sum.loop->blocks[0]) {}

  bool run() {
    std::set<uint32_t> variables;
    for (const Value index : sum_.indices) {
      const std::optional<Line> line = line_of(index);
      if (!line || !variables.insert(line->variable).second) return false;
      // The other's range follows from the variable's, which must be the same for all instances.
      if (line->other && (!variables.insert(*line->other).second ||
                          facts_.differs(sum_.loop->args[sum_.counter]))) {
        return false;
      }
      sum_.lines.push_back(*line);
    }
    const Instr& exit = *std::ranges::find(body_.instrs, Op::Exit, &Instr::op);
    need(exit.args[0]);
    need(sum_.loop->args[sum_.counter]);
    find_atomics(body_);
    return is_possible_ && variables.contains(kCounter);
  }

 private:
  bool is_fixed(Value value) const {
    const Instr* made = facts_.definitions[value.id];
    return facts_.level(value) == Level::Fixed || (made != nullptr && made->op == Op::Const);
  }

  std::optional<uint32_t> variable_of(Value value) const {
    return value == body_.params[sum_.counter] ? kCounter : facts_.axis_of(value);
  }

  // Null unless it is a wide integer that an instruction makes.
  const Instr* maker_of(Value index) const {
    const bool is_wide = is_integer(index.type) && size_of(index.type) >= sizeof(int32_t);
    return is_wide ? facts_.definitions[index.id] : nullptr;
  }

  // The one variable of which this is a fixed multiple, but for a fixed term.
  std::optional<uint32_t> multiplied_in(Value term) const {
    while (!variable_of(term)) {
      const Instr* made = maker_of(term);
      if (made == nullptr) return std::nullopt;
      const bool is_even = made->op == Op::Add || made->op == Op::Sub || made->op == Op::Mul;
      if (made->op == Op::Convert || made->op == Op::Neg ||
          ((is_even || made->op == Op::Shl) && is_fixed(made->args[1]))) {
        term = made->args[0];
      } else if (is_even && is_fixed(made->args[0])) {
        term = made->args[1];
      } else {
        return std::nullopt;
      }
    }
    return variable_of(term);
  }

  // `line` has the turns that lead to this value.
  std::optional<Line> line_of(Value index, Line line = {}) const {
    if (const auto variable = variable_of(index)) return Line{*variable, line.turns, line.other};
    const Instr* made = maker_of(index);
    if (made == nullptr) return std::nullopt;
    if (made->op == Op::Convert) return line_of(made->args[0], std::move(line));
    if (made->op != Op::Add && made->op != Op::Sub) return std::nullopt;
    for (const size_t side : {1, 0}) {
      const Value by = made->args[side];
      Line longer = line;
      if (!is_fixed(by) && (line.other || !(longer.other = multiplied_in(by)))) continue;
      longer.turns.push_back({side == 0 && made->op == Op::Sub ? Op::Neg : made->op, by});
      if (auto found = line_of(made->args[1 - side], std::move(longer))) return found;
    }
    return std::nullopt;
  }

  bool find_atomics(const ir::Block& block) {
    bool has_any = false;
    for (const Instr& instr : block.instrs) {
      bool is_needed = instr.op == Op::ScatterAtomic && instr.slot == sum_.slot &&
                       std::ranges::equal(ir::indices_of(instr), sum_.indices);
      for (const ir::Block& inner : instr.blocks) is_needed |= find_atomics(inner);
      if (!is_needed) continue;
      has_any = true;
      is_possible_ &= instr.op != Op::Loop;
      sum_.needed.insert(&instr);
      for (const Value arg : instr.args) need(arg);
    }
    return has_any;
  }

  void need(Value value) {
    if (!is_possible_ || !seen_.insert(value.id).second || value == body_.params[sum_.counter])
      return;
    if (facts_.axis_of(value)) return;
    if (facts_.level(value) != Level::Inner) return sum_.outer.push_back(value);
    const Instr* made = facts_.definitions[value.id];
    is_possible_ = made != nullptr && (made->op == Op::If || facts_.can_be_moved(*made));
    if (!is_possible_) return;
    sum_.needed.insert(made);
    for (const Value arg : made->args) need(arg);
    const size_t result = std::ranges::find(made->results, value) - made->results.begin();
    for (const ir::Block& arm : made->blocks) need(arm.yields[result]);
  }

  const Facts& facts_;
  Sum& sum_;
  const ir::Block& body_;
  std::set<uint32_t> seen_;
  bool is_possible_ = true;
};

// The param that each trip takes 1 from. Nothing else ends a loop that has an adjoint's atomics.
std::optional<size_t> counter_of(const Facts& facts, const ir::Block& body) {
  if (std::ranges::count(body.instrs, Op::Exit, &Instr::op) != 1) return std::nullopt;
  const Value condition = std::ranges::find(body.instrs, Op::Exit, &Instr::op)->args[0];
  const Instr* test = facts.definitions[condition.id];
  for (size_t i = 0; i < body.params.size() && test != nullptr; i++) {
    const Instr* next = facts.definitions[body.yields[i].id];
    if (next == nullptr || (next->op != Op::Add && next->op != Op::Sub) ||
        next->args[0] != body.params[i] || std::ranges::count(test->args, body.params[i]) == 0) {
      continue;
    }
    if (ir::constant_of(next->args[1], facts.definitions) == (next->op == Op::Add ? -1 : 1))
      return i;
  }
  return std::nullopt;
}

}  // namespace

Facts::Facts(const ir::Kernel& adjoint, uint32_t call_ports,
             std::span<const ir::Coordinate> coordinates)
    : kernel(adjoint),
      definitions(ir::definitions(adjoint)),
      coordinates_(coordinates),
      call_ports_(call_ports),
      levels_(adjoint.value_count, Level::Inner) {
  for (const Instr& instr : adjoint.body.instrs) {
    const Level level = level_of(instr);
    for (const Value result : instr.results) levels_[result.id] = level;
  }
}

std::optional<uint32_t> Facts::axis_of(Value value) const {
  const auto found = std::ranges::find(coordinates_, value.id, &ir::Coordinate::value);
  if (found != coordinates_.end()) return found->axis;
  const Instr* made = definitions[value.id];
  if (is_flat() || made == nullptr || made->op != Op::Position) return std::nullopt;
  return made->field;
}

bool Facts::can_be_moved(const Instr& instr) const {
  if (instr.op == Op::Gather || instr.op == Op::Extent) {
    const ir::Param& param = kernel.params[instr.slot];
    return param.role == Role::Gather && param.binding < call_ports_;
  }
  return ir::info(instr.op).effect <= ir::Effect::Library || instr.op == Op::Scalar ||
         instr.op == Op::Position || instr.op == Op::SpaceExtent;
}

Level Facts::level_of(const Instr& instr) const {
  const auto differs = [](const Instr& each) {
    return each.op == Op::Position || each.op == Op::Read ||
           (!ir::is_pure(each.op) && ir::info(each.op).effect != ir::Effect::Control);
  };
  bool is_shared = !ir::any_within(instr, differs);
  bool is_cheap = can_be_moved(instr) && instr.op != Op::Gather;
  for (const Value operand : ir::operands_within(instr)) {
    is_shared &= level(operand) != Level::Placed && level(operand) != Level::Own;
    is_cheap &= level(operand) <= Level::Placed;
  }
  if (is_cheap) return is_shared ? Level::Fixed : Level::Placed;
  return is_shared ? Level::Shared : Level::Own;
}

std::vector<Sum> find_sums(const Facts& facts, std::span<const uint32_t> targets) {
  std::vector<Sum> sums;
  for (const Instr& loop : facts.kernel.body.instrs) {
    const auto counter = loop.op == Op::Loop ? counter_of(facts, loop.blocks[0]) : std::nullopt;
    if (!counter) continue;
    std::set<std::pair<uint32_t, std::vector<uint32_t>>> tried;
    ir::walk_from(loop, [&](const Instr& atomic) {
      if (atomic.op != Op::ScatterAtomic ||
          std::ranges::count(targets, facts.kernel.params[atomic.slot].binding) == 0) {
        return;
      }
      Sum sum{&loop, *counter, atomic.slot, {atomic.args.begin() + 1, atomic.args.end()}};
      std::vector<uint32_t> ids;
      for (const Value index : sum.indices) ids.push_back(index.id);
      if (tried.emplace(sum.slot, ids).second && Finder(facts, sum).run())
        sums.push_back(std::move(sum));
    });
  }
  return sums;
}

}  // namespace freshet::grad::long_sums
