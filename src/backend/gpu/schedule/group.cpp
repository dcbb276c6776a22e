#include "backend/gpu/schedule/group.h"

#include <algorithm>
#include <utility>

#include "backend/gpu/schedule/exchange.h"
#include "backend/gpu/schedule/expander.h"
#include "ir/simplify.h"

namespace freshet::backend::gpu::schedule {
namespace {

using ir::Instr;
using ir::Op;
using ir::Type;
using ir::Value;
using ir::Values;

constexpr size_t kMaxUnrolledSize = 4096;

bool involves_others(const Instr& instr) {
  return instr.op == Op::Barrier || instr.op == Op::Shuffle || instr.op == Op::ShuffleFrom ||
         instr.op == Op::Ballot || std::ranges::any_of(instr.blocks, [](const ir::Block& block) {
           return std::ranges::any_of(block.instrs, involves_others);
         });
}

// Copies code that was written for warps and for a whole group into code for what there is.
//
// The threads of a short group's missing members may leave at once where warps are real and every
// exchange is direct. Otherwise they must stay for each barrier, and so they follow the others
// through the code with their accesses turned off.
class Adapter : public ir::Rewriter {
 public:
  Adapter(const ir::Kernel& code, ThreadFrame& frame)
      : Rewriter(code, frame),
        frame_(frame),
        bounds_(code, true),
        uniformity_(code),
        thread_(frame.thread(Type::U32)),
        members_(count_members()),
        is_member_(frame.less(thread_, members_)),
        has_warps_(frame.limits().shuffle_width == kWarpSize),
        idlers_stay_(frame.strategy().ragged && !has_warps_) {}

  void run() {
    const auto body = [&] { copy_block(source().body); };
    frame_.strategy().ragged && !idlers_stay_ ? frame_.when(is_member_, body) : body();
  }

 private:
  Value count_members() {
    const Value size = frame_.index(frame_.group_size());
    if (!frame_.strategy().ragged) return frame_.convert(Type::U32, size);
    const Value first = frame_.mul(frame_.group(frame_.index_type()), size);
    const Value left = frame_.sub(frame_.argument(frame_.instance_count()), first);
    return frame_.convert(Type::U32, frame_.apply(Op::Min, {left, size}));
  }

  Values rewrite(const Instr& instr) override {
    switch (instr.op) {
      case Op::Barrier: return copy(instr, 0);
      case Op::Shuffle:
      case Op::ShuffleFrom: return {shuffle(instr)};
      case Op::Ballot: return {ballot(instr)};
      default: break;
    }
    if (!idlers_stay_ || is_pure(instr.op)) return copy(instr, instr.slot);
    if (instr.op == Op::Exit || (instr.op == Op::If && involves_others(instr))) {
      return with_shared_condition(instr);
    }
    return involves_others(instr) || suits_idlers(instr) ? copy(instr, instr.slot) : guarded(instr);
  }

  // Whether idlers may run it, as they must if it gives a value that the analysis calls uniform.
  bool suits_idlers(const Instr& instr) const {
    if (instr.op == Op::Loop) return uniformity_.exit_axes(instr) == 0;
    if (instr.op == Op::If) return uniformity_.is_uniform(instr.args[0]);
    return !instr.results.empty() && uniformity_.is_uniform(instr.results[0]);
  }

  Values guarded(const Instr& instr) {
    const auto as_member = [&] {
      idlers_stay_ = false;
      Values results = copy(instr, instr.slot);
      idlers_stay_ = true;
      return results;
    };
    return frame_.branch(is_member_, as_member, [&] {
      Values zeros;
      for (Value result : instr.results) zeros.push_back(frame_.constant(result.type, 0));
      return zeros;
    });
  }

  // The members agree on the condition, but idlers may have to be told it.
  Values with_shared_condition(const Instr& instr) {
    const Value condition = instr.args[0];
    if (!uniformity_.is_uniform(condition)) {
      const Value word = frame_.convert(Type::U32, mapped(condition));
      const Value agreed = fetch_by_memory(frame_, word, frame_.integer(Type::U32, 0));
      const Value own = mapped(condition);
      bind({condition}, {frame_.convert(Type::Bool, agreed)});
      Values results = copy(instr, 0);
      bind({condition}, {own});
      return results;
    }
    return copy(instr, 0);
  }

  Value warp_start() { return frame_.with(Op::And, thread_, -int64_t{kWarpSize}); }

  Value shuffle(const Instr& instr) {
    const Value word = mapped(instr.args[0]);
    const Value selector = mapped(instr.args[1]);
    const bool is_xor = instr.op == Op::Shuffle;
    const Value partner =
        is_xor ? frame_.apply(Op::Xor, {thread_, selector})
               : frame_.add(warp_start(), frame_.with(Op::And, selector, kWarpSize - 1));
    const bool stays_in_warp = !is_xor || bounds_[instr.args[1]].high < kWarpSize;
    const bool always_exists =
        stays_in_warp && !frame_.strategy().ragged && frame_.group_size() % kWarpSize == 0;
    const Value exists = always_exists ? frame_.boolean(true) : frame_.less(partner, members_);
    const Value theirs =
        has_warps_ && stays_in_warp
            ? copy(instr, 0).front()
            : fetch_by_memory(frame_, word, frame_.select(exists, partner, thread_));
    return frame_.select(exists, theirs, frame_.integer(Type::U32, 0));
  }

  Value ballot(const Instr& instr) {
    if (has_warps_) return copy(instr, 0).front();
    const Value start = warp_start();
    const Value end = frame_.apply(Op::Min, {members_, frame_.with(Op::Add, start, kWarpSize)});
    return ballot_by_memory(frame_, mapped(instr.args[0]), start, end);
  }

  ThreadFrame& frame_;
  ir::Bounds bounds_;
  ir::Uniformity uniformity_;
  Value thread_;
  Value members_;
  Value is_member_;
  bool has_warps_;
  bool idlers_stay_;  // in the code that is being built
};

}  // namespace

// Without warps an exchange is two barriers, and many of those take a compiler very long.
ir::Kernel unroll_for_groups(const ir::Kernel& kernel, const Limits& limits) {
  return limits.shuffle_width == kWarpSize ? ir::simplify(kernel, kMaxUnrolledSize) : kernel;
}

ThreadKernel group_threads(const ir::Kernel& kernel, const Variant& variant, const Limits& limits) {
  ThreadFrame frame(kernel, variant, LaunchKind::Group, limits);
  const Type type = frame.index_type();
  const Value first = frame.with(Op::Mul, frame.group(type), frame.group_size());
  Expander(frame).run(frame.site_at(frame.add(first, frame.thread(type))));

  const ir::Kernel idealised = frame.kernel();
  frame.kernel().body = {};
  Adapter(idealised, frame).run();
  ThreadKernel threads = frame.finish();
  threads.traits.has_ragged_loops = false;
  return threads;
}

}  // namespace freshet::backend::gpu::schedule
