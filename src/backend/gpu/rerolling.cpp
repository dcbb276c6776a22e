#include "backend/gpu/rerolling.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "ir/builder.h"
#include "ir/dead_code.h"
#include "ir/evaluate.h"

namespace freshet::backend::gpu {
namespace {

using ir::Instr;
using ir::Op;
using ir::Value;
using Stores = std::span<const Instr* const>;

constexpr uint32_t kRegisters = 256;  // of one thread
constexpr size_t kMaxPeriod = 48;
constexpr size_t kMinTrips = 8;
constexpr int kMaxDepth = 10;

// The storage of buffers. Any two that change may be the same memory.
constexpr int64_t kChangingBuffers = -1;
constexpr int64_t kFixedBuffers = -2;

bool stays_in_memory(const ir::Array& array, const schedule::ThreadKernel& threads) {
  return array.space == ir::Space::Private &&
         array.length > (threads.traits.has_large_partials ? kMinTrips : kRegisters);
}

size_t place_among_results(const Instr& instr, Value value) {
  return std::ranges::find(instr.results, value) - instr.results.begin();
}

bool are_alike(const Instr& a, const Instr& b) {
  return std::tuple(a.op, a.slot, a.field, a.bits, a.args.size(), a.results.size()) ==
         std::tuple(b.op, b.slot, b.field, b.bits, b.args.size(), b.results.size());
}

class Reroller {
 public:
  Reroller(const schedule::ThreadKernel& threads, ir::Kernel& target)
      : threads_(threads), builder_(target) {}

  // Stores that follow each other, with nothing between that could see them, are put off to the
  // end of their run.
  ir::Block rewritten(const ir::Block& block) {
    ir::Block twin{.params = block.params, .yields = block.yields};
    std::vector<const Instr*> run;
    std::set<int64_t> changed;  // by the run
    const auto end_run = [&] {
      append(std::exchange(run, {}), twin);
      changed.clear();
    };
    for (const Instr& instr : block.instrs) {
      if (instr.op == Op::Store || (instr.op == Op::ArrayStore && is_ours(instr))) {
        if (!run.empty() && run.back()->op != instr.op) end_run();
        run.push_back(&instr);
        changed.insert(storage_of(instr));
        repeatable_.erase(storage_of(instr));
        continue;
      }
      if (instr.op == Op::Load || instr.op == Op::ArrayLoad) {
        if (changed.contains(storage_of(instr))) end_run();
        if (instr.op == Op::Load || is_ours(instr)) repeatable_[storage_of(instr)].insert(&instr);
      } else if (!is_pure(instr.op) && !is_in_small_array(instr)) {
        end_run();
        forget_loads_before(instr);
      }
      twin.instrs.push_back(instr);
      for (size_t i = 0; i < instr.blocks.size(); i++) {
        twin.instrs.back().blocks[i] = rewritten(instr.blocks[i]);
        forget_buffer_loads();
      }
    }
    end_run();
    return twin;
  }

 private:
  bool is_ours(const Instr& access) const {
    return stays_in_memory(threads_.code.arrays[access.slot], threads_);
  }

  void forget_buffer_loads() {
    repeatable_.erase(kChangingBuffers);
    repeatable_.erase(kFixedBuffers);
  }

  // Only the thread itself can change its arrays.
  void forget_loads_before(const Instr& effect) {
    forget_buffer_loads();
    const auto forget = [&](const Instr& instr) {
      if (instr.op == Op::ArrayStore || instr.op == Op::ArrayAtomic) repeatable_.erase(instr.slot);
    };
    forget(effect);
    for (const ir::Block& block : effect.blocks) ir::walk(block, forget);
  }

  bool is_in_small_array(const Instr& store) const {
    return store.op == Op::ArrayStore &&
           threads_.code.arrays[store.slot].space == ir::Space::Private;
  }

  // An array's slot, or else negative.
  int64_t storage_of(const Instr& access) const {
    if (!accesses_buffer(access.op)) return access.slot;
    return threads_.bindings[access.slot].changes() ? kChangingBuffers : kFixedBuffers;
  }

  void append(Stores stores, ir::Block& block) {
    while (!stores.empty()) {
      size_t taken = 0;
      for (size_t period = 1; taken == 0 && period <= kMaxPeriod; period++) {
        const size_t trips = trips_of(stores, period);
        if (trips < kMinTrips) continue;
        builder_.inside(block, [&] { build_loop(stores, period, trips); });
        taken = trips * period;
      }
      if (taken == 0) block.instrs.push_back(*stores[taken++]);
      stores = stores.subspan(taken);
    }
  }

  size_t trips_of(Stores stores, size_t period) const {
    size_t at = period;
    while (at < stores.size() && follows(*stores[at % period], *stores[at % period + period],
                                         *stores[at], at / period, 0))
      at++;
    return at / period;
  }

  // Whether `later` is to trip `trip` what the first two are to trips 0 and 1.
  bool follows(const Instr& first, const Instr& second, const Instr& later, uint64_t trip,
               int depth) const {
    if (!are_alike(first, later) || depth > kMaxDepth) return false;
    for (size_t i = 0; i < first.args.size(); i++) {
      if (!follows(first.args[i], second.args[i], later.args[i], trip, depth + 1)) return false;
    }
    return true;
  }

  bool follows(Value first, Value second, Value later, uint64_t trip, int depth) const {
    if (first == second) return later == first;
    const Instr* a = definitions_[first.id];
    const Instr* b = definitions_[second.id];
    const Instr* c = definitions_[later.id];
    if (a == nullptr || c == nullptr || later.type != first.type) return false;
    if (a->op == Op::Const) {
      const auto expected = static_cast<int64_t>(a->bits + trip * (b->bits - a->bits));
      return c->op == Op::Const && is_integer(first.type) &&
             c->bits == integer_bits(first.type, expected);
    }
    return can_repeat(*a) && can_repeat(*c) &&
           place_among_results(*a, first) == place_among_results(*c, later) &&
           follows(*a, *b, *c, trip, depth);
  }

  bool can_repeat(const Instr& instr) const {
    if (info(instr.op).effect == ir::Effect::None) return true;
    if (instr.op != Op::Load && instr.op != Op::ArrayLoad) return false;
    const auto loads = repeatable_.find(storage_of(instr));
    return loads != repeatable_.end() && loads->second.contains(&instr);
  }

  void build_loop(Stores stores, size_t period, size_t trips) {
    const auto number = [&](size_t value) { return builder_.constant(ir::Type::U32, value); };
    builder_.loop({number(0)}, [&](const ir::Values& carried) -> ir::Values {
      builder_.exit(builder_.apply(Op::Eq, {carried[0], number(trips)}), {});
      built_.clear();
      for (size_t i = 0; i < period; i++) build(*stores[i], *stores[i + period], carried[0]);
      return {builder_.add(carried[0], number(1))};
    });
  }

  // The instruction's results in any trip.
  ir::Values build(const Instr& first, const Instr& second, Value trip) {
    if (const auto known = built_.find({&first, &second}); known != built_.end())
      return known->second;
    if (first.op == Op::Const) {
      const ir::Type type = first.result().type;
      const Value step = builder_.integer(type, static_cast<int64_t>(second.bits - first.bits));
      const Value advance = builder_.mul(builder_.convert(type, trip), step);
      return {builder_.add(builder_.constant(type, first.bits), advance)};
    }
    Instr made{first.op, first.slot, first.field, first.bits, first.args};
    for (size_t i = 0; i < made.args.size(); i++) {
      Value& arg = made.args[i];
      if (arg == second.args[i]) continue;
      const Instr& origin = *definitions_[arg.id];
      arg = build(origin, *definitions_[second.args[i].id], trip)[place_among_results(origin, arg)];
    }
    return built_[{&first, &second}] = builder_.emit(std::move(made), ir::types_of(first.results));
  }

  const schedule::ThreadKernel& threads_;
  ir::Builder builder_;
  std::vector<const Instr*> definitions_ = definitions(threads_.code);
  // By storage: the loads that would still give the same.
  std::map<int64_t, std::set<const Instr*>> repeatable_;
  std::map<std::pair<const Instr*, const Instr*>, ir::Values> built_;
};

}  // namespace

std::optional<schedule::ThreadKernel> with_copies_rerolled(const schedule::ThreadKernel& threads) {
  const auto stays = [&](const ir::Array& array) { return stays_in_memory(array, threads); };
  if (std::ranges::none_of(threads.code.arrays, stays)) return std::nullopt;
  schedule::ThreadKernel rerolled = threads;
  rerolled.code.body = Reroller(threads, rerolled.code).rewritten(threads.code.body);
  remove_dead_code(rerolled.code);
  return rerolled;
}

}  // namespace freshet::backend::gpu
