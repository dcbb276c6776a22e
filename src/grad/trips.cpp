#include "grad/trips.h"

#include <algorithm>

#include "ir/analysis/operands.h"

namespace freshet::grad {
namespace {

using ir::Instr;
using ir::Op;
using ir::Type;
using ir::Value;
using ir::Values;

// Halving never fills the most. Once fewer are full, each trip is reached from the top.
constexpr uint32_t kMostSlots = 40;
constexpr uint32_t kFewestSlots = 6;
constexpr uint32_t kStackBytes = 8 << 10;

// What each trip adds to this param, if it is an integer and that is a value from outside the loop.
Value step_of(const ir::Block& body, size_t index) {
  const Value param = body.params[index];
  const auto next = std::ranges::find(body.instrs, Values{body.yields[index]}, &Instr::results);
  if (!is_integer(param.type) || next == body.instrs.end() || next->op != Op::Add ||
      std::ranges::count(next->args, param) != 1) {
    return {};
  }
  const Value step = next->args[next->args[0] == param ? 1 : 0];
  const bool changes =
      std::ranges::count(body.params, step) > 0 ||
      std::ranges::any_of(body.instrs, [&](const Instr& instr) {
        return instr.op != Op::Const && std::ranges::count(instr.results, step) > 0;
      });
  return changes ? Value() : step;
}

}  // namespace

std::set<uint32_t> arrays_within(const Instr& instr, bool counts_loads) {
  std::set<uint32_t> arrays;
  ir::walk_from(instr, [&](const Instr& inner) {
    if (inner.op == Op::ArrayStore || (counts_loads && inner.op == Op::ArrayLoad))
      arrays.insert(inner.slot);
  });
  return arrays;
}

Reverser::Trips::Trips(Reverser& reverser, const Instr& loop, Value count)
    : reverser_(reverser),
      b_(reverser.builder()),
      body_(loop.blocks[0]),
      first_(reverser.mapped(loop.args)),
      count_(count) {
  ir::Kernel& kernel = b_.kernel();
  uint64_t bytes = sizeof(int32_t);
  for (uint32_t i = 0; i < first_.size(); i++) {
    const Value step = step_of(body_, i);
    const auto inner = std::ranges::find(body_.instrs, Values{step}, &Instr::results);
    if (inner != body_.instrs.end()) reverser.append(*inner);
    steps_.push_back(step ? reverser.mapped(step) : step);
    if (step) continue;
    params_.push_back({i});
    bytes += size_of(first_[i].type);
  }
  for (const uint32_t array : arrays_within(loop, false)) {
    arrays_.push_back({array});
    bytes += uint64_t{kernel.arrays[array].length} * size_of(kernel.arrays[array].type);
  }
  slots_ = std::clamp<uint32_t>(kStackBytes / bytes, kFewestSlots, kMostSlots);
  trips_ = kernel.add_array({Type::I32, slots_});
  for (Stack& stack : params_) stack.array = kernel.add_array({first_[stack.of].type, slots_});
  for (Stack& stack : arrays_) {
    const ir::Array array = kernel.arrays[stack.of];
    stack.array = kernel.add_array({array.type, slots_ * array.length});
  }
  push(first_, number(0), number(0));
}

void Reverser::Trips::enter_last() { start(advanced(first_, count_), count_); }

Value Reverser::Trips::enter(Value trip, Value depth) {
  const Value is_spent = b_.less(trip, b_.array_load(trips_, depth));
  depth = b_.sub(depth, b_.convert(Type::I32, is_spent));
  Values first = top(depth);
  const size_t size = first.size();
  first.insert(first.end(), {b_.array_load(trips_, depth), depth});
  Values reached = b_.loop(first, [&](const Values& carried) {
    const Value at = carried[size];
    const Value left = b_.sub(trip, at);
    b_.exit(b_.apply(Op::Le, {left, number(0)}), carried);
    const Value room = b_.sub(number(slots_ - 1), carried.back());
    const Value has_room = b_.less(number(0), room);
    const Value half = b_.sub(left, b_.apply(Op::Shr, {left, number(1)}));
    const Value stride = b_.select(has_room, b_.select(b_.less(room, left), half, number(1)), left);
    Values next = advanced({carried.begin(), carried.end() - 2}, stride);
    const Value next_at = b_.add(at, stride);
    const Value next_depth = b_.add(carried.back(), b_.convert(Type::I32, has_room));
    b_.when(has_room, [&] { push(next, next_at, next_depth); });
    next.insert(next.end(), {next_at, next_depth});
    return next;
  });
  start({reached.begin(), reached.end() - 2}, trip);
  return reached.back();
}

// None of these trips leaves the loop.
Values Reverser::Trips::advanced(Values state, Value trips) {
  state.push_back(trips);
  Values reached = b_.loop(state, [&](const Values& carried) {
    b_.exit(b_.apply(Op::Le, {carried.back(), number(0)}), carried);
    reverser_.bind(body_.params, carried);
    for (const Instr& instr : body_.instrs) {
      if (instr.op != Op::Exit) reverser_.append(instr);
    }
    Values next = reverser_.mapped(body_.yields);
    next.push_back(b_.sub(carried.back(), number(1)));
    return next;
  });
  reached.pop_back();
  return reached;
}

void Reverser::Trips::start(Values state, Value trip) {
  for (size_t i = 0; i < state.size(); i++) {
    if (steps_[i])
      state[i] = b_.add(first_[i], b_.mul(b_.convert(steps_[i].type, trip), steps_[i]));
  }
  reverser_.bind(body_.params, state);
}

void Reverser::Trips::push(const Values& state, Value trip, Value depth) {
  b_.array_store(trips_, depth, trip);
  for (const Stack& stack : params_) b_.array_store(stack.array, depth, state[stack.of]);
  move_arrays(depth, true);
}

Values Reverser::Trips::top(Value depth) {
  const Value trip = b_.array_load(trips_, depth);
  Values state = first_;
  for (const Stack& stack : params_) state[stack.of] = b_.array_load(stack.array, depth);
  move_arrays(depth, false);
  start(state, trip);
  return reverser_.mapped(body_.params);
}

void Reverser::Trips::move_arrays(Value depth, bool is_pushed) {
  for (const Stack& stack : arrays_) {
    const uint32_t length = b_.kernel().arrays[stack.of].length;
    reverser_.for_each_index(length, [&](Value index) {
      const Value place = b_.add(b_.mul(depth, number(length)), index);
      is_pushed ? b_.array_store(stack.array, place, b_.array_load(stack.of, index))
                : b_.array_store(stack.of, index, b_.array_load(stack.array, place));
    });
  }
}

}  // namespace freshet::grad
