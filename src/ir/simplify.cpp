#include "ir/simplify.h"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "ir/algebra.h"
#include "ir/dead_code.h"
#include "ir/evaluate.h"
#include "ir/promote.h"
#include "ir/rewriter.h"
#include "ir/verify.h"

namespace freshet::ir {
namespace {

constexpr int kSpeculationBudget = 16;  // cost of both arms of an If that becomes Selects
constexpr size_t kMaxUnrolledTrips = 64;
constexpr size_t kPickingAllowance = 2;
constexpr uint32_t kNoUnrollingAbove = 20'000;  // values in the kernel
constexpr int kMaxRounds = 8;

// Takes the cost of running the block unconditionally out of the budget, if that is allowed.
bool can_speculate(const Block& block, int& budget) {
  return std::ranges::all_of(block.instrs, [&](const Instr& instr) {
    budget -= info(instr.op).cost;
    if (budget < 0) return false;
    if (instr.op != Op::If) return is_pure(instr.op);
    return can_speculate(instr.blocks[0], budget) && can_speculate(instr.blocks[1], budget);
  });
}

size_t size_of(const Kernel& kernel) {
  size_t size = 0;
  walk(kernel, [&](const Instr& instr) { size += 1 + instr.results.size(); });
  return size;
}

class Simplifier : public Rewriter {
 public:
  Simplifier(const Kernel& source, Builder& builder, size_t max_unrolled)
      : Rewriter(source, builder), algebra_(builder), max_unrolled_(max_unrolled) {}

  // A copy of the block that shares no values with code built after it.
  Block scoped_copy(const Block& block) {
    const Algebra::Scope scope(algebra_);
    stored_.clear();
    return detached_copy(block);
  }

 protected:
  Values rewrite(const Instr& instr) override {
    switch (instr.op) {
      case Op::If: return rewrite_if(instr);
      case Op::Loop: return rewrite_loop(instr);
      case Op::Fold: {
        const Algebra::Scope scope(algebra_);
        return copy(instr, instr.slot);
      }
      case Op::ArrayLoad: return {rewrite_array_load(instr)};
      case Op::ArrayStore: note_store(instr); break;
      case Op::Neighbour: algebra_.begin_step(); break;
      case Op::Write:
        if (is_unchanged(instr)) return {};
        break;
      default: break;
    }
    if (!is_pure(instr.op)) return copy(instr, instr.slot);
    const uint32_t field = info(instr.op).effect == Effect::None ? 0 : instr.field;  // kImplied
    const Instr twin{instr.op, instr.slot, field, instr.bits, mapped(instr.args)};
    return {algebra_.make(twin, instr.result().type)};
  }

 private:
  using Instrs = std::span<const Instr>;

  Value condition_of(const Instr& instr) { return algebra_.resolve(mapped(instr.args[0])); }
  Values exit_values(const Instr& exit) { return mapped({exit.args.begin() + 1, exit.args.end()}); }
  void append(const Instr& instr) {
    builder().set_location(instr.location);
    bind(instr.results, rewrite(instr));
  }

  bool is_unchanged(const Instr& write) const {
    const Instr* origin = algebra_.definition(mapped(write.args[0]));
    return origin != nullptr && origin->op == Op::Read && origin->slot == write.slot &&
           origin->field == write.field;
  }

  void note_store(const Instr& store) {
    if (source().arrays[store.slot].space != Space::Private) return;
    if (const auto index = algebra_.constant_bits(mapped(store.args[0]))) {
      stored_[store.slot][*index] = mapped(store.args[1]);
    } else {
      stored_.erase(store.slot);
    }
  }

  void forget_stores_in(const Instr& control) {
    for (const Block& block : control.blocks) {
      if (stored_.empty()) return;
      walk(block, [&](const Instr& instr) {
        if (instr.op == Op::ArrayStore) stored_.erase(instr.slot);
      });
    }
  }

  Value rewrite_array_load(const Instr& load) {
    const Array& array = source().arrays[load.slot];
    const auto index = algebra_.constant_bits(mapped(load.args[0]));
    if (index && array.space == Space::Constant && *index < array.contents.size()) {
      return algebra_.constant(array.type, array.contents[*index]);
    }
    if (const auto known = stored_.find(load.slot); index && known != stored_.end()) {
      const auto element = known->second.find(*index);
      if (element != known->second.end()) return element->second;
    }
    return copy(load, load.slot).front();
  }

  // Builds a block of `control` with `fill`, which returns its yields.
  Block nest(const Instr& control, const std::function<Values()>& fill) {
    const Algebra::Scope scope(algebra_);
    Block block;
    builder().inside(block, [&] { block.yields = fill(); });
    forget_stores_in(control);
    return block;
  }

  // The same value, usable outside a nested block whose own values start at `first_inner`.
  Value hoisted(Value value, uint32_t first_inner) {
    if (value.id < first_inner) return value;
    const auto bits = algebra_.constant_bits(value);
    return bits ? algebra_.constant(value.type, *bits) : Value{};
  }

  Values branch(const Instr& control, Value condition, const std::function<Values()>& then,
                const std::function<Values()>& otherwise) {
    if (const auto holds = algebra_.constant_bits(condition)) {
      return *holds != 0 ? then() : otherwise();
    }
    const uint32_t first_inner = builder().kernel().value_count;
    const auto arm = [&](bool holds, const std::function<Values()>& fill) {
      return nest(control, [&] {
        algebra_.assume(condition, holds);
        return fill();
      });
    };
    Block then_block = arm(true, then);
    Block else_block = arm(false, otherwise);
    const Values if_true = then_block.yields;
    const Values if_false = else_block.yields;
    Values results = builder().branch(condition, std::move(then_block), std::move(else_block));
    for (size_t i = 0; i < results.size(); i++) {
      const Value a = hoisted(if_true[i], first_inner);
      const Value b = hoisted(if_false[i], first_inner);
      if (a && b) results[i] = algebra_.make(Op::Select, a.type, {condition, a, b});
    }
    return results;
  }

  Values rewrite_if(const Instr& instr) {
    const Value condition = condition_of(instr);
    const auto then = [&] { return copy_block(instr.blocks[0]); };
    const auto otherwise = [&] { return copy_block(instr.blocks[1]); };
    int budget = kSpeculationBudget;
    if (!can_speculate(instr.blocks[0], budget) || !can_speculate(instr.blocks[1], budget)) {
      return branch(instr, condition, then, otherwise);
    }
    Values results = then();
    const Values others = otherwise();
    for (size_t i = 0; i < results.size(); i++) {
      results[i] = algebra_.make(Op::Select, others[i].type, {condition, results[i], others[i]});
    }
    return results;
  }

  // How often the loop's body is entered, if constants alone decide that and it is not often.
  std::optional<size_t> constant_trips(const Instr& loop) const {
    const Block& body = loop.blocks[0];
    using Bits = std::optional<uint64_t>;
    std::unordered_map<uint32_t, Bits> inner;
    const auto bits_of = [&](Value value) {
      const auto found = inner.find(value.id);
      return found != inner.end() ? found->second : algebra_.constant_bits(mapped(value));
    };
    const Values* carried = &loop.args;
    for (size_t trips = 1; trips <= kMaxUnrolledTrips + 1; trips++, carried = &body.yields) {
      std::vector<Bits> next;
      for (Value value : *carried) next.push_back(bits_of(value));
      for (size_t i = 0; i < next.size(); i++) inner[body.params[i].id] = next[i];
      for (const Instr& instr : body.instrs) {
        for (Value result : instr.results) inner[result.id] = std::nullopt;
        if (instr.op == Op::Exit) {
          const Bits leaves = bits_of(instr.args[0]);
          if (!leaves) return std::nullopt;
          if (*leaves != 0) return trips;
        } else if (instr.op == Op::Const) {
          inner[instr.result().id] = instr.bits;
        } else if (info(instr.op).effect == Effect::None) {
          std::array<Bits, 3> args = {0, 0, 0};
          std::ranges::transform(instr.args, args.begin(), bits_of);
          const auto& [a, b, c] = args;
          if (!a || !b || !c) continue;
          inner[instr.result().id] =
              evaluate(instr.op, instr.result().type, instr.args[0].type, *a, *b, *c);
        }
      }
    }
    return std::nullopt;
  }

  // What is left of a trip once its counter is a constant, if the counter picks the fields of an
  // element or those of a local array. Rolled, such a loop goes through all of them in each trip.
  std::optional<size_t> size_once_picked(const Instr& loop) const {
    const Block& body = loop.blocks[0];
    std::unordered_set<uint32_t> known;
    const auto is_known = [&](Value value) {
      return known.contains(value.id) ||
             (definitions_[value.id] != nullptr && definitions_[value.id]->op == Op::Const);
    };
    for (size_t i = 0; i < body.params.size(); i++) {
      const Instr* step = definitions_[body.yields[i].id];
      if (step != nullptr && step->op == Op::Add && step->args[0] == body.params[i] &&
          is_known(step->args[1]) && is_known(loop.args[i])) {
        known.insert(body.params[i].id);
      }
    }
    ptrdiff_t size = 0;
    bool picks = false;
    walk(body, [&](const Instr& instr) {
      const bool is_access = instr.op == Op::ArrayLoad || instr.op == Op::ArrayStore;
      const Space space = is_access ? source().arrays[instr.slot].space : Space::Shared;
      const bool folds = info(instr.op).effect == Effect::None || space == Space::Constant;
      if (folds && std::ranges::all_of(instr.args, is_known)) {
        known.insert(instr.result().id);
      } else if (instr.op == Op::Select && is_known(instr.args[0])) {
        const Instr* taken = definitions_[instr.args[1].id];
        picks |= taken != nullptr && (taken->op == Op::Gather || taken->op == Op::Read);
        size -= taken != nullptr && taken->op == Op::Gather ? 1 : 0;
      } else if (space == Space::Private && is_known(instr.args[0])) {
        picks = true;
      } else {
        size++;
      }
    });
    return picks ? std::optional<size_t>(std::max<ptrdiff_t>(size, 1)) : std::nullopt;
  }

  bool should_unroll(const Instr& loop) {
    size_t size = 0;
    bool is_innermost = true;
    walk(loop.blocks[0], [&](const Instr& instr) {
      size += instr.op != Op::Const ? 1 : 0;
      is_innermost &= instr.op != Op::Loop;
    });
    if (size > max_unrolled_ || builder().kernel().value_count > kNoUnrollingAbove) return false;
    const std::optional<size_t> trips = is_innermost ? constant_trips(loop) : std::nullopt;
    if (!trips) return false;
    if (*trips * size <= max_unrolled_) return true;
    // Back ends unroll a group's loops, by the registers that they have.
    if (source().group_size != 0) return false;
    const std::optional<size_t> rest = size_once_picked(loop);
    return rest && *trips * *rest <= kPickingAllowance * max_unrolled_;
  }

  Values unroll(const Instr& loop) {
    const Block& body = loop.blocks[0];
    for (Values carried = mapped(loop.args);; carried = mapped(body.yields)) {
      bind(body.params, carried);
      for (const Instr& instr : body.instrs) {
        if (instr.op != Op::Exit) {
          append(instr);
        } else if (algebra_.constant_bits(condition_of(instr)) != 0) {
          return exit_values(instr);
        }
      }
    }
  }

  // Whether the first trip is certain to be the last, and has few enough exits to nest them.
  bool runs_once(const Block& body) const {
    constexpr size_t kMaxNestedExits = 16;
    size_t exits = 0;
    for (const Instr& instr : body.instrs) {
      if (instr.op != Op::Exit) continue;
      const Instr* test = definitions_[instr.args[0].id];
      if (test != nullptr && test->op == Op::Const && test->bits == 1) return true;
      if (++exits > kMaxNestedExits) break;
    }
    return false;
  }

  Values run_once(const Instr& loop, Instrs rest) {
    for (; rest.front().op != Op::Exit; rest = rest.subspan(1)) append(rest.front());
    return branch(
        loop, condition_of(rest.front()), [&] { return exit_values(rest.front()); },
        [&] { return run_once(loop, rest.subspan(1)); });
  }

  Values rewrite_loop(const Instr& loop) {
    const Block& body = loop.blocks[0];
    if (runs_once(body)) {
      bind(body.params, mapped(loop.args));
      return run_once(loop, body.instrs);
    }
    return should_unroll(loop) ? unroll(loop) : keep_loop(loop);
  }

  Values keep_loop(const Instr& loop) {
    const Block& body = loop.blocks[0];
    const uint32_t first_inner = builder().kernel().value_count;
    const Values first = mapped(loop.args);
    Values params;
    Values seen;  // by the body: a value that never changes is just its first one
    for (size_t i = 0; i < first.size(); i++) {
      params.push_back(builder().kernel().new_value(first[i].type));
      const bool is_invariant = body.yields[i] == body.params[i] || body.yields[i] == loop.args[i];
      seen.push_back(is_invariant ? first[i] : params[i]);
    }
    std::vector<Values> exits;
    forget_stores_in(loop);
    Block twin = nest(loop, [&] {
      bind(body.params, seen);
      for (const Instr& instr : body.instrs) {
        if (instr.op != Op::Exit) {
          append(instr);
        } else if (Value leaves = condition_of(instr);
                   exits.empty() || algebra_.constant_bits(leaves) != 0) {
          builder().exit(leaves, exits.emplace_back(exit_values(instr)));
          algebra_.assume(leaves, false);
        }
      }
      return mapped(body.yields);
    });
    twin.params = params;
    Values results = builder().loop(first, std::move(twin));
    for (size_t i = 0; i < results.size(); i++) {
      const auto agrees = [&](const Values& values) { return values[i] == exits[0][i]; };
      if (exits[0][i].id < first_inner && std::ranges::all_of(exits, agrees)) {
        results[i] = exits[0][i];
      }
    }
    return results;
  }

  Algebra algebra_;
  size_t max_unrolled_;
  std::vector<const Instr*> definitions_ = definitions(source());
  // What private arrays are known to hold, by array and index.
  std::map<uint32_t, std::map<uint64_t, Value>> stored_;
};

// Folds two elements in both orders. Equal expressions are one value, so equal values are proof.
bool is_commutative(const Kernel& kernel, const Block& combine) {
  Kernel scratch = without_code(kernel);
  Builder builder(scratch);
  Simplifier simplifier(kernel, builder, kMaxUnrolledSize);
  Values elements;
  for (Value param : combine.params) elements.push_back(scratch.new_value(param.type));
  const Values forward = simplifier.copy_block(combine, elements);
  std::ranges::rotate(elements, elements.begin() + std::ssize(elements) / 2);
  return forward == simplifier.copy_block(combine, elements);
}

Kernel simplify_once(const Kernel& kernel, size_t max_unrolled) {
  Kernel simpler = without_code(kernel);
  Builder builder(simpler);
  Simplifier simplifier(kernel, builder, max_unrolled);
  simpler.body = simplifier.scoped_copy(kernel.body);
  if (kernel.reduction) {
    simpler.reduction = kernel.reduction->with(simplifier.scoped_copy(kernel.reduction->combine));
  }
  remove_dead_code(simpler);
  return simpler;
}

}  // namespace

Kernel simplify(const Kernel& kernel, size_t max_unrolled) {
  Kernel current = simplify_once(kernel, max_unrolled);
  for (int round = 1; round < kMaxRounds; round++) {
    const size_t size = size_of(current);
    auto promoted = kernel.group_size == 0 ? with_arrays_promoted(current) : std::nullopt;
    if (promoted) current = std::move(*promoted);
    current = simplify_once(current, max_unrolled);
    if (size_of(current) == size) break;
  }
  if (current.reduction) {
    current.reduction->commutative = is_commutative(current, current.reduction->combine);
  }
  verify(current, "simplify");
  return current;
}

}  // namespace freshet::ir
