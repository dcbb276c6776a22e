#include "ir/passes/unroll.h"

#include <algorithm>

#include "ir/rewriter.h"

namespace freshet::ir {
namespace {

constexpr int64_t kMaxShortTrips = 32;
constexpr int64_t kMaxGrowth = 3000;  // instructions

template <class Visit>
void for_each_outermost_loop(const Block& block, const Visit& visit) {
  for (const Instr& instr : block.instrs) {
    if (instr.op == Op::Loop) visit(instr);
    if (instr.op != Op::If) continue;
    for (const Block& arm : instr.blocks) for_each_outermost_loop(arm, visit);
  }
}

class CallUnroller : public Rewriter {
 public:
  CallUnroller(const Kernel& source, Builder& builder, const LoopTrips& trips)
      : Rewriter(source, builder), next_(trips.begin()) {}

 protected:
  Values rewrite(const Instr& instr) override {
    if (instr.op != Op::Loop || is_in_loop_) return copy(instr, instr.slot);
    is_in_loop_ = true;
    const int32_t trips = *next_++;
    const Values results = trips == kRolled ? copy(instr, instr.slot) : unrolled(instr, trips);
    is_in_loop_ = false;
    return results;
  }

 private:
  Values unrolled(const Instr& loop, int32_t trips) {
    const Block& body = loop.blocks[0];
    for (Values carried = mapped(loop.args);; carried = mapped(body.yields)) {
      bind(body.params, carried);
      for (const Instr& instr : body.instrs) {
        builder().set_location(instr.location);
        if (instr.op != Op::Exit) {
          bind(instr.results, rewrite(instr));
        } else if (trips-- == 0) {
          return mapped({instr.args.begin() + 1, instr.args.end()});
        }
      }
    }
  }

  LoopTrips::const_iterator next_;
  bool is_in_loop_ = false;
};

}  // namespace

LoopTrips find_short_loops(const Kernel& kernel, const Accesses& accesses, const CallFacts& call,
                           ScalarSet& rests_on) {
  LoopTrips all;
  int64_t room = kMaxGrowth;
  for_each_outermost_loop(kernel.body, [&](const Instr& loop) {
    all.push_back(kRolled);
    if (std::ranges::count(loop.blocks[0].instrs, Op::Exit, &Instr::op) != 1) return;
    const Instr* const nest = &loop;
    const int64_t trips = accesses.trips({&nest, 1}, call, rests_on).value_or(INT32_MAX);
    int64_t size = 0;
    walk(loop.blocks[0], [&](const Instr&) { size += trips; });
    if (trips > kMaxShortTrips || size > room) return;
    room -= size;
    all.back() = static_cast<int32_t>(trips);
  });
  if (std::ranges::count(all, kRolled) == std::ssize(all)) all.clear();
  return all;
}

Kernel unroll(const Kernel& kernel, const LoopTrips& trips) {
  Kernel unrolled = without_code(kernel);
  Builder builder(unrolled);
  CallUnroller(kernel, builder, trips).copy_block(kernel.body);
  return unrolled;
}

}  // namespace freshet::ir
