#include "grad/contractions.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "grad/helpers.h"
#include "ir/analysis/operands.h"
#include "ir/rewriter.h"

namespace freshet::grad {
namespace {

using ir::Instr;
using ir::Op;
using ir::Role;
using ir::Type;
using ir::Value;
using ir::Values;

constexpr uint32_t kCounter = ir::kMaxRank;  // beside the axes of the space
constexpr size_t kMostCommonValues = 24;

// What is known of an adjoint's values at its top level.
class Facts {
 public:
  Facts(const ir::Kernel& adjoint, uint32_t call_ports)
      : kernel(adjoint),
        definitions(ir::definitions(adjoint)),
        call_ports_(call_ports),
        levels_(adjoint.value_count, Level::Inner) {
    for (const Instr& instr : adjoint.body.instrs) {
      const Level level = level_of(instr);
      for (const Value result : instr.results) levels_[result.id] = level;
    }
  }

  // Fixed and Placed are computed again from scalars and extents, and the latter from the position.
  enum class Level : uint8_t { Fixed, Placed, Shared, Own, Inner };
  Level level(Value value) const { return levels_[value.id]; }

  bool can_be_moved(const Instr& instr) const {
    if (instr.op == Op::Gather || instr.op == Op::Extent) {
      const ir::Param& param = kernel.params[instr.slot];
      return param.role == Role::Gather && param.binding < call_ports_;
    }
    return ir::info(instr.op).effect <= ir::Effect::Library || instr.op == Op::Scalar ||
           instr.op == Op::Position || instr.op == Op::SpaceExtent;
  }

  const ir::Kernel& kernel;
  const std::vector<const Instr*> definitions;

 private:
  Level level_of(const Instr& instr) const {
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

  uint32_t call_ports_;
  std::vector<Level> levels_;
};
using Level = Facts::Level;

// A subscript as a variable, to which fixed values are added.
struct Line {
  struct Turn {
    Op op;  // Add or Sub; Neg takes the variable from the value
    Value by;
  };
  uint32_t variable;
  std::vector<Turn> turns;  // from the outside in
};

// The atomics of one loop that go to one element, and all that they need.
struct Sum {
  const Instr* loop;
  size_t counter;  // among the loop's params
  uint32_t slot;
  Values indices;
  std::vector<Line> lines = {};
  std::set<const Instr*> needed = {};  // inside the loop
  Values outer = {};
};

class Finder {
 public:
  Finder(const Facts& facts, Sum& sum) : facts_(facts), sum_(sum), body_(sum.loop->blocks[0]) {}

  bool run() {
    std::set<uint32_t> variables;
    for (const Value index : sum_.indices) {
      const std::optional<Line> line = line_of(index);
      if (!line || !variables.insert(line->variable).second) return false;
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

  std::optional<Line> line_of(Value index) const {
    Line line{kCounter, {}};
    while (index != body_.params[sum_.counter]) {
      const Instr* made = facts_.definitions[index.id];
      if (made == nullptr || size_of(index.type) < sizeof(int32_t) || !is_integer(index.type))
        return std::nullopt;
      if (made->op == Op::Position) return Line{made->field, line.turns};
      index = made->args.empty() ? Value() : made->args[0];
      if (made->op == Op::Convert) continue;
      if (made->op != Op::Add && made->op != Op::Sub) return std::nullopt;
      if (is_fixed(made->args[1])) {
        line.turns.push_back({made->op, made->args[1]});
      } else if (is_fixed(index)) {
        line.turns.push_back({made->op == Op::Add ? Op::Add : Op::Neg, index});
        index = made->args[1];
      } else {
        return std::nullopt;
      }
    }
    return line;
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

Type stored_type(Value value) { return value.type == Type::Bool ? Type::I32 : value.type; }

ir::Layout layout_for(const Values& common) {
  std::vector<Type> types;
  for (const Value value : common) types.push_back(stored_type(value));
  return layout_with(types);
}

class Contractor {
 public:
  Contractor(const Facts& facts, const Sum& sum, const Values& common, uint32_t rank,
             ir::Kernel& kernel)
      : facts_(facts), sum_(sum), common_(common), rank_(rank), b_(kernel) {
    kernel.add_param({"common", Role::Gather, layout_for(common), rank});
    kernel.add_param({"gradient", Role::Output, facts.kernel.params[sum.slot].layout});
    for (uint32_t slot = 0; slot < facts.kernel.params.size(); slot++) {
      if (facts.kernel.params[slot].role == Role::Scalar) slot_for(slot);
    }
  }

  // Returns the call's ports that it takes.
  std::vector<uint32_t> write() {
    for (uint32_t axis = 0; axis < sum_.lines.size(); axis++)
      variables_[sum_.lines[axis].variable] = solve(sum_.lines[axis], b_.position(axis));
    const ir::Block& body = sum_.loop->blocks[0];
    copies_[body.params[sum_.counter].id] = variables_[kCounter];
    const Instr& exit = *std::ranges::find(body.instrs, Op::Exit, &Instr::op);
    Value is_read = b_.apply(Op::Not, {copy_of(exit.args[0])});
    const auto require = [&](Value condition) {
      is_read = b_.apply(Op::And, {is_read, condition});
    };
    for (uint32_t axis = 0; axis < ir::kMaxRank; axis++) {
      if (!variables_[axis]) continue;
      require(b_.apply(Op::Le, {number(0), variables_[axis]}));
      require(b_.less(variables_[axis], space_extent(axis)));
    }
    for (const Value outer : sum_.outer) {
      if (!differs(outer)) copy_of(outer);
    }
    if (!differs(trips())) require(is_taken());
    Values zeros;
    for (const ir::Field& field : b_.kernel().params[kGradient].layout.fields)
      zeros.push_back(b_.constant(field.type, 0));
    const Values sums = unless_not(is_read, zeros, [&] { return sum_over(rank_, zeros); });
    for (uint32_t field = 0; field < sums.size(); field++) {
      if (is_float(sums[field].type))
        b_.write(kGradient, field, b_.add(b_.read(kGradient, field), sums[field]));
    }
    return ports_;
  }

 private:
  static constexpr uint32_t kCommon = 0;
  static constexpr uint32_t kGradient = 1;

  Value number(int64_t value) { return b_.integer(Type::I32, value); }
  Value space_extent(uint32_t axis) { return axis < rank_ ? b_.extent(kCommon, axis) : number(1); }
  Value trips() const { return sum_.loop->args[sum_.counter]; }
  Value is_taken() { return b_.apply(Op::Le, {variables_[kCounter], copy_of(trips())}); }
  bool differs(Value outer) const {
    return facts_.level(outer) == Level::Placed || facts_.level(outer) == Level::Own;
  }

  uint32_t slot_for(uint32_t slot) {
    const auto [entry, is_new] = slots_.try_emplace(slot);
    if (!is_new) return entry->second;
    const ir::Param& param = facts_.kernel.params[slot];
    if (param.role != Role::Scalar) ports_.push_back(param.binding);
    return entry->second = b_.kernel().add_param(param);
  }

  Value solve(const Line& line, Value index) {
    for (const auto& [op, by] : line.turns) {
      const Value fixed = b_.convert(Type::I32, copy_of(by));
      index = op == Op::Add   ? b_.sub(index, fixed)
              : op == Op::Sub ? b_.add(index, fixed)
                              : b_.sub(fixed, index);
    }
    return index;
  }

  // What is copied in a nested block is not visible after it.
  Values scoped(const std::function<Values()>& fill) {
    const std::map<uint32_t, Value> outside = copies_;
    Values results = fill();
    copies_ = outside;
    return results;
  }

  Values unless_not(Value condition, const Values& sums, const std::function<Values()>& more) {
    return b_.branch(condition, [&] { return scoped(more); }, [&] { return sums; });
  }

  // Over those of the first axes that the element does not decide.
  Values sum_over(uint32_t axes, Values sums) {
    if (axes == 0) {
      const auto trip = [&] { return add_terms(sum_.loop->blocks[0], sums); };
      return differs(trips()) ? unless_not(is_taken(), sums, trip) : trip();
    }
    const uint32_t axis = axes - 1;
    if (std::ranges::count(sum_.lines, axis, &Line::variable) > 0) return sum_over(axis, sums);
    const Value count = space_extent(axis);
    sums.push_back(number(0));
    return b_.loop(sums, [&](const Values& carried) {
      const Values so_far(carried.begin(), carried.end() - 1);
      b_.exit(b_.apply(Op::Le, {count, carried.back()}), so_far);
      variables_[axis] = carried.back();
      Values next = scoped([&] { return sum_over(axis, so_far); });
      next.push_back(b_.add(carried.back(), number(1)));
      return next;
    });
  }

  Values add_terms(const ir::Block& block, Values sums) {
    for (const Instr& instr : block.instrs) {
      if (!sum_.needed.contains(&instr)) continue;
      if (instr.op == Op::ScatterAtomic)
        sums[instr.field] = b_.add(sums[instr.field], copy_of(instr.args[0]));
      if (instr.op != Op::If || !ir::contains(instr, Op::ScatterAtomic)) continue;
      const auto arm = [&](size_t i) {
        return [&, i] { return scoped([&] { return add_terms(instr.blocks[i], sums); }); };
      };
      sums = b_.branch(copy_of(instr.args[0]), arm(0), arm(1));
    }
    return sums;
  }

  Value copy_of(Value value) {
    if (const auto found = copies_.find(value.id); found != copies_.end()) return found->second;
    const Value made = make_copy(value);
    return copies_[value.id] = made;
  }

  Value make_copy(Value value) {
    if (const auto found = std::ranges::find(common_, value); found != common_.end()) {
      Values place;
      for (uint32_t axis = 0; axis < rank_; axis++)
        place.push_back(differs(value) ? variables_[axis] : number(0));
      return b_.convert(value.type, b_.gather(kCommon, found - common_.begin(), place));
    }
    const Instr& instr = *facts_.definitions[value.id];
    if (instr.op == Op::Position) return instr.field < rank_ ? variables_[instr.field] : number(0);
    if (instr.op == Op::SpaceExtent) return space_extent(instr.field);
    Values args;
    for (const Value arg : instr.args) args.push_back(copy_of(arg));
    if (instr.op == Op::If) {
      const size_t result = std::ranges::find(instr.results, value) - instr.results.begin();
      const auto arm = [&](size_t i) {
        return [&, i] {
          return scoped([&] { return Values{copy_of(instr.blocks[i].yields[result])}; });
        };
      };
      return b_.branch(args[0], arm(0), arm(1))[0];
    }
    const bool has_slot =
        instr.op == Op::Scalar || instr.op == Op::Gather || instr.op == Op::Extent;
    return b_.emit({instr.op, has_slot ? slot_for(instr.slot) : 0, instr.field, instr.bits, args},
                   value.type);
  }

  const Facts& facts_;
  const Sum& sum_;
  const Values& common_;
  uint32_t rank_;
  ir::Builder b_;
  std::array<Value, kCounter + 1> variables_;
  std::map<uint32_t, Value> copies_;    // by id
  std::map<uint32_t, uint32_t> slots_;  // by the adjoint's
  std::vector<uint32_t> ports_;
};

class Remainder : public ir::Rewriter {
 public:
  Remainder(const ir::Kernel& adjoint, ir::Builder& into, std::span<const Sum> sums)
      : Rewriter(adjoint, into), sums_(sums) {}

 protected:
  Values rewrite(const Instr& instr) override {
    const auto has_it = [&](const Sum& sum) { return sum.needed.contains(&instr); };
    const bool has_moved = instr.op == Op::ScatterAtomic && std::ranges::any_of(sums_, has_it);
    return has_moved ? Values() : copy(instr, instr.slot);
  }

 private:
  std::span<const Sum> sums_;
};

Contracted find_contracted(Code& adjoint, uint32_t call_ports, std::span<const uint32_t> targets,
                           uint32_t rank) {
  const ir::Kernel& kernel = adjoint.kernel();
  const Facts facts(kernel, call_ports);
  const std::vector<Sum> sums = find_sums(facts, targets);
  Values common;
  for (const Sum& sum : sums) {
    for (const Value outer : sum.outer) {
      if (facts.level(outer) > Level::Placed && std::ranges::count(common, outer) == 0)
        common.push_back(outer);
    }
  }
  if (common.empty() || common.size() > kMostCommonValues) return {&adjoint, {}};

  ir::Kernel rest = ir::without_code(kernel);
  ir::Builder b(rest);
  const uint32_t slot = rest.add_param({"common", Role::Output, layout_for(common)});
  Remainder remainder(kernel, b, sums);
  remainder.copy_block(kernel.body);
  for (uint32_t field = 0; field < common.size(); field++)
    b.write(slot, field, b.convert(stored_type(common[field]), remainder.mapped(common[field])));
  Contracted result{&adjoint.adopt(rest), {}};
  for (const Sum& sum : sums) {
    ir::Kernel made{.name = kernel.name + "_contracted", .float_mode = kernel.float_mode};
    std::vector<uint32_t> ports = Contractor(facts, sum, common, rank, made).write();
    result.contractions.push_back(
        {kernel.params[sum.slot].binding, &adjoint.adopt(made), std::move(ports)});
  }
  return result;
}

}  // namespace

const Contracted& contracted(Code& adjoint, uint32_t call_ports,
                             const std::vector<uint32_t>& targets, uint32_t rank) {
  Key key{Derived::Contracted, {targets.begin(), targets.end()}};
  key.second.push_back(rank);
  return adjoint.remember(key, [&] { return find_contracted(adjoint, call_ports, targets, rank); });
}

}  // namespace freshet::grad
