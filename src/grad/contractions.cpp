#include "grad/contractions.h"

#include <algorithm>
#include <map>
#include <optional>

#include "grad/helpers.h"
#include "grad/long_sums.h"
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
using long_sums::Facts;
using long_sums::kCounter;
using long_sums::Line;
using long_sums::Sum;
using Level = Facts::Level;

constexpr size_t kMostCommonValues = 24;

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
    for (const Value outer : sum_.outer) {
      if (!differs(outer)) copy_of(outer);
    }
    Values zeros;
    for (const ir::Field& field : b_.kernel().params[kGradient].layout.fields)
      zeros.push_back(b_.constant(field.type, 0));
    const Values sums = solve_from(0, zeros);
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
  bool differs(Value outer) const { return facts_.differs(outer); }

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

  // Over all values of the variables that give the element's subscripts, from this one on.
  Values solve_from(uint32_t axis, const Values& sums) {
    if (axis == sum_.lines.size())
      return unless_not(is_read(), sums, [&] { return sum_over(rank_, sums); });
    const Line& line = sum_.lines[axis];
    const auto rest = [&](const Values& so_far) {
      variables_[line.variable] = solve(line, b_.position(axis));
      return solve_from(axis + 1, so_far);
    };
    if (!line.other) return rest(sums);
    const auto [first, end] = candidates(line, b_.position(axis));
    return for_each(*line.other, first, end, sums, rest);
  }

  Value end_of(uint32_t variable) {
    return variable == kCounter ? b_.add(copy_of(trips()), number(1)) : space_extent(variable);
  }

  // A range of the other variable, outside which the line's own would be out of its range.
  std::pair<Value, Value> candidates(const Line& line, Value index) {
    const auto solved_at = [&](int64_t other) {
      variables_[*line.other] = number(other);
      return scoped([&] { return Values{solve(line, index)}; })[0];
    };
    const Value start = solved_at(0);
    const Value slope = b_.sub(solved_at(1), start);
    const auto crossing = [&](Value at) { return b_.apply(Op::Div, {b_.sub(at, start), slope}); };
    const Value one = crossing(number(0));
    const Value another = crossing(b_.sub(end_of(line.variable), number(1)));
    const Value first = b_.apply(Op::Max, {b_.apply(Op::Min, {one, another}), number(0)});
    const Value all = end_of(*line.other);
    const Value end =
        b_.apply(Op::Min, {b_.add(b_.apply(Op::Max, {one, another}), number(1)), all});
    return {first, b_.select(b_.apply(Op::Eq, {slope, number(0)}), all, end)};
  }

  // Whether the variables that are known so far belong to an instance, and to a trip of it.
  Value is_read() {
    const ir::Block& body = sum_.loop->blocks[0];
    const Instr& exit = *std::ranges::find(body.instrs, Op::Exit, &Instr::op);
    Value holds = b_.apply(Op::Not, {copy_of(exit.args[0])});
    const auto require = [&](Value condition) { holds = b_.apply(Op::And, {holds, condition}); };
    for (uint32_t axis = 0; axis < ir::kMaxRank; axis++) {
      if (!is_decided(axis)) continue;
      require(b_.apply(Op::Le, {number(0), variables_[axis]}));
      require(b_.less(variables_[axis], space_extent(axis)));
    }
    if (!differs(trips())) require(is_taken());
    return holds;
  }

  bool is_decided(uint32_t axis) const {
    return std::ranges::any_of(sum_.lines, [&](const Line& line) { return line.decides(axis); });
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
  Values sum_over(uint32_t axes, const Values& sums) {
    if (axes == 0) {
      const auto trip = [&] { return add_terms(sum_.loop->blocks[0], sums); };
      return differs(trips()) ? unless_not(is_taken(), sums, trip) : trip();
    }
    const uint32_t axis = axes - 1;
    const auto rest = [&](const Values& so_far) { return sum_over(axis, so_far); };
    return is_decided(axis) ? rest(sums)
                            : for_each(axis, number(0), space_extent(axis), sums, rest);
  }

  Values for_each(uint32_t variable, Value first, Value end, Values sums,
                  const std::function<Values(const Values&)>& more) {
    sums.push_back(first);
    return b_.loop(sums, [&](const Values& carried) {
      const Values so_far(carried.begin(), carried.end() - 1);
      b_.exit(b_.apply(Op::Le, {end, carried.back()}), so_far);
      variables_[variable] = carried.back();
      Values next = scoped([&] { return more(so_far); });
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
    if (value == sum_.loop->blocks[0].params[sum_.counter]) return variables_[kCounter];
    if (const auto axis = facts_.axis_of(value))
      return b_.convert(value.type, *axis < rank_ ? variables_[*axis] : number(0));
    const Instr& instr = *facts_.definitions[value.id];
    if (instr.op == Op::Position)  // of a flat call
      return instr.field > 0 ? number(0)
                             : b_.add(b_.mul(variables_[1], space_extent(0)), variables_[0]);
    if (instr.op == Op::SpaceExtent && facts_.is_flat())
      return instr.field > 0 ? number(1) : b_.mul(space_extent(0), space_extent(1));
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
                           uint32_t rank, std::span<const ir::Coordinate> coordinates) {
  const ir::Kernel& kernel = adjoint.kernel();
  const Facts facts(kernel, call_ports, coordinates);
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
                             const std::vector<uint32_t>& targets, uint32_t rank,
                             std::span<const ir::Coordinate> coordinates) {
  Key key{Derived::Contracted, {rank, std::ssize(targets)}};
  key.second.insert(key.second.end(), targets.begin(), targets.end());
  for (const auto [value, axis] : coordinates) key.second.insert(key.second.end(), {value, axis});
  return adjoint.remember(
      key, [&] { return find_contracted(adjoint, call_ports, targets, rank, coordinates); });
}

}  // namespace freshet::grad
