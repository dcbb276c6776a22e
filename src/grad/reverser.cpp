#include "grad/reverser.h"

#include <algorithm>
#include <ranges>

#include "grad/trips.h"
#include "ir/analysis/operands.h"

namespace freshet::grad {

using ir::Instr;
using ir::Op;
using ir::Type;
using ir::Value;
using ir::Values;

Reverser::Reverser(const ir::Kernel& source, ir::Builder& builder, const Variation& variation)
    : Rewriter(source, builder),
      variation_(variation),
      calculus_(source, builder),
      next_accumulator_(source.value_count) {}

void Reverser::reverse_body() {
  ir::Builder& b = builder();
  const auto clear = [&](uint32_t array) {
    const Value zero = b.constant(b.kernel().arrays[array].type, 0);
    for_each_index(b.kernel().arrays[array].length,
                   [&](Value index) { b.array_store(array, index, zero); });
  };
  for (uint32_t slot = 0; slot < source().arrays.size(); slot++) {
    if (source().arrays[slot].space != ir::Space::Private) continue;
    clear(slot);  // it may be copied before it is filled
    if (variation_.array_has_derivative(slot))
      clear(adjoint_arrays_[slot] = b.kernel().add_array(source().arrays[slot]));
  }
  reverse(source().body.instrs, [] {});
}

void Reverser::give(Value to, Value adjoint) {
  if (!adjoint || (to.id < source().value_count && !variation_.has_derivative(to))) return;
  Value& total = adjoints_[to.id];
  total = calculus_.sum(total, adjoint);
}

Value Reverser::take(Value from) {
  const auto node = adjoints_.extract(from.id);
  return node.empty() ? Value() : node.mapped();
}

void Reverser::give_each(std::span<const Value> to, const Values& adjoints) {
  for (size_t i = 0; i < to.size(); i++) give(to[i], adjoints[i]);
}

Reverser::Adjoints Reverser::apart(const Work& work) {
  Adjoints outer = std::exchange(adjoints_, {});
  work();
  return std::exchange(adjoints_, std::move(outer));
}

void Reverser::append(const Instr& instr) {
  builder().set_location(instr.location);
  bind(instr.results, rewrite(instr));
}

void Reverser::for_each_index(uint32_t length, const std::function<void(Value)>& visit) {
  ir::Builder& b = builder();
  b.loop({b.integer(Type::I32, 0)}, [&](const Values& index) {
    b.exit(b.apply(Op::Le, {b.integer(Type::I32, length), index[0]}), {});
    visit(index[0]);
    return Values{b.add(index[0], b.integer(Type::I32, 1))};
  });
}

void Reverser::copy_array(uint32_t from, uint32_t to) {
  for_each_index(builder().kernel().arrays[from].length, [&](Value index) {
    builder().array_store(to, index, builder().array_load(from, index));
  });
}

void Reverser::reverse(Instrs instrs, const Work& seed, size_t count) {
  const Instrs first = instrs.first(std::min(count, instrs.size()));
  run_forwards(first, instrs);
  seed();
  for (const Instr& instr : std::views::reverse(first)) pull(instr);
}

void Reverser::run_forwards(Instrs instrs, Instrs with_later) {
  std::map<uint32_t, const Instr*> last_stores;
  for (const Instr& instr : with_later) {
    for (const uint32_t array : arrays_within(instr, false)) last_stores[array] = &instr;
  }
  for (const Instr& instr : instrs) {
    if (instr.op == Op::Exit) continue;
    if (instr.blocks.empty()) {
      append(instr);
      continue;
    }
    Entry& entry = entries_[&instr] = {};
    for (const uint32_t array : arrays_within(instr, true)) {
      if (!last_stores.contains(array) || last_stores[array] < &instr) continue;
      copy_array(array,
                 entry.saved_arrays[array] = builder().kernel().add_array(source().arrays[array]));
    }
    instr.op == Op::Loop ? bind(instr.results, run_counting(instr, entry.trips)) : append(instr);
  }
}

Values Reverser::run_counting(const Instr& loop, Value& trips) {
  ir::Builder& b = builder();
  const ir::Block& body = loop.blocks[0];
  const auto with = [&](const Values& values, Value last) {
    Values all = mapped(values);
    all.push_back(last);
    return all;
  };
  const Values results =
      b.loop(with(loop.args, b.integer(Type::I32, 0)), [&](const Values& carried) {
        bind(body.params, carried);
        for (const Instr& instr : body.instrs) {
          instr.op != Op::Exit
              ? append(instr)
              : b.exit(mapped(instr.args[0]),
                       with({instr.args.begin() + 1, instr.args.end()}, carried.back()));
        }
        return with(body.yields, b.add(carried.back(), b.integer(Type::I32, 1)));
      });
  trips = results.back();
  return results;
}

void Reverser::pull(const Instr& instr) {
  builder().set_location(instr.location);
  if (!instr.blocks.empty()) {
    pull_control(instr);
  } else if (ir::info(instr.op).effect <= ir::Effect::Library) {
    pull_arithmetic(instr);
  } else if (instr.op == Op::ArrayLoad || instr.op == Op::ArrayStore) {
    pull_array_access(instr);
  } else if (instr.op >= Op::Read && instr.op <= Op::ScatterAtomic) {
    pull_access(instr);
  }
}

void Reverser::pull_arithmetic(const Instr& instr) {
  const Value adjoint = take(instr.result());
  if (!adjoint) return;
  const Values operands = calculus_.operands_of(instr);
  if (operands.empty()) calculus_.refuse(instr);
  const Values copies = calculus_.copies_of(operands, *this);
  for (size_t i = 0; i < operands.size(); i++) {
    if (!variation_.has_derivative(operands[i])) continue;
    const Value share = calculus_.chain(instr, copies, mapped(instr.result()), i, adjoint);
    give(operands[i], calculus_.convert(operands[i].type, share));
  }
}

void Reverser::pull_array_access(const Instr& instr) {
  const auto array = adjoint_arrays_.find(instr.slot);
  if (array == adjoint_arrays_.end()) return;
  ir::Builder& b = builder();
  const Value index = mapped(instr.args[0]);
  const Value held = b.array_load(array->second, index);
  if (instr.op == Op::ArrayStore) {
    give(instr.args[1], held);
    b.array_store(array->second, index, b.constant(held.type, 0));
  } else if (const Value adjoint = take(instr.result())) {
    b.array_store(array->second, index, b.add(held, adjoint));
  }
}

void Reverser::pull_control(const Instr& instr) {
  Values adjoints;
  for (const Value result : instr.results) adjoints.push_back(take(result));
  const bool has_memory = ir::any_within(
      instr, [](const Instr& inner) { return ir::info(inner.op).effect == ir::Effect::Mutates; });
  if (!has_memory && std::ranges::count(adjoints, Value()) == std::ssize(adjoints)) return;
  const Entry entry = entries_.at(&instr);
  for (const auto& [array, saved] : entry.saved_arrays) copy_array(saved, array);
  if (instr.op == Op::If) {
    const auto arm = [&](const ir::Block& block) {
      reverse(block.instrs, [&] { give_each(block.yields, adjoints); });
    };
    reverse_branch(
        mapped(instr.args[0]), [&] { arm(instr.blocks[0]); }, [&] { arm(instr.blocks[1]); });
  } else {
    Trips trips(*this, instr, entry.trips);
    trips.enter_last();
    reverse_last_trip(instr.blocks[0].instrs, adjoints);
    reverse_trips(instr, trips);
  }
}

void Reverser::reverse_branch(Value condition, const Work& then, const Work& otherwise) {
  std::array<ir::Block, 2> arms;
  std::map<uint32_t, std::array<Value, 2>> given;  // by each arm
  for (size_t i = 0; i < arms.size(); i++) {
    calculus_.inside(arms[i], [&] {
      for (const auto& [id, adjoint] : apart(i == 0 ? then : otherwise)) given[id][i] = adjoint;
    });
  }
  // Equal adjoints stay one value, so that the gathers of a stencil can share a temporary.
  std::vector<std::array<Value, 2>> pairs;
  for (const auto& [id, pair] : given) {
    if (std::ranges::count(pairs, pair) > 0) continue;
    pairs.push_back(pair);
    for (size_t i = 0; i < arms.size(); i++)
      arms[i].yields.push_back(calculus_.or_zero(pair[i], pair[1 - i].type));
  }
  const Values results = builder().branch(condition, std::move(arms[0]), std::move(arms[1]));
  for (const auto& [id, pair] : given) {
    const Value adjoint = results[std::ranges::find(pairs, pair) - pairs.begin()];
    give({id, adjoint.type}, adjoint);
  }
}

void Reverser::reverse_last_trip(Instrs rest, const Values& adjoints) {
  const auto exit = std::ranges::find(rest, Op::Exit, &Instr::op);
  const Instrs after(exit + 1, rest.end());
  const bool is_last = std::ranges::count(after, Op::Exit, &Instr::op) == 0;
  const auto leave = [&] { give_each(std::span(exit->args).subspan(1), adjoints); };
  const auto seed = [&] {
    if (is_last) return leave();
    reverse_branch(mapped(exit->args[0]), leave, [&] { reverse_last_trip(after, adjoints); });
  };
  reverse(rest, seed, exit - rest.begin());
}

void Reverser::reverse_trips(const Instr& loop, Trips& trips) {
  ir::Builder& b = builder();
  const ir::Block& body = loop.blocks[0];
  Values first;
  ir::Block back;
  const auto carry = [&](Value value) {
    first.push_back(value);
    return back.params.emplace_back(b.kernel().new_value(value.type));
  };
  const Value left = carry(trips.count());
  const Value depth = carry(b.integer(Type::I32, 0));
  Values receivers(2);  // of the loop's results
  Values adjoints(body.params.size());
  for (size_t i = 0; i < adjoints.size(); i++) {
    if (!variation_.has_derivative(body.params[i])) continue;
    adjoints[i] = carry(calculus_.or_zero(take(body.params[i]), body.params[i].type));
    receivers.push_back(loop.args[i]);
  }

  ir::Block trip;
  Adjoints outside;
  calculus_.inside(trip, [&] {
    const Value number = b.sub(left, b.integer(Type::I32, 1));
    back.yields = {number, trips.enter(number, depth)};
    outside = apart([&] {
      reverse(body.instrs, [&] { give_each(body.yields, adjoints); });
      for (const Value param : body.params) {
        if (variation_.has_derivative(param))
          back.yields.push_back(calculus_.or_zero(take(param), param.type));
      }
    });
  });
  std::vector<std::pair<Value, Value>> sums;
  for (const auto& [id, adjoint] : outside) {
    sums.emplace_back(carry(calculus_.real(adjoint.type, 0)), adjoint);
    receivers.push_back({id, adjoint.type});
  }
  b.inside(back, [&] { b.exit(b.apply(Op::Le, {left, b.integer(Type::I32, 0)}), back.params); });
  std::ranges::move(trip.instrs, std::back_inserter(back.instrs));
  b.inside(back, [&] {
    for (const auto& [sum, term] : sums) back.yields.push_back(b.add(sum, term));
  });
  const Values results = b.loop(first, std::move(back));
  for (size_t i = 2; i < results.size(); i++) give(receivers[i], results[i]);
}

}  // namespace freshet::grad
