#include "backend/cpu/group/exchanges.h"

#include "ir/rewriter.h"

namespace freshet::backend::cpu {
namespace {

using ir::Op;
using ir::Type;

constexpr uint32_t kWarp = 32;

class Exchanger : public ir::Rewriter {
 public:
  Exchanger(const ir::Kernel& kernel, ir::Builder& builder, const GroupLayout& layout)
      : Rewriter(kernel, builder),
        definitions_(ir::definitions(kernel)),
        lanes_(layout.lanes),
        warps_((kernel.group_size + kWarp - 1) / kWarp),
        thread_(builder.emit({.op = Op::ThreadId}, Type::U32)),
        warp_(builder.apply(Op::Div, {thread_, number(kWarp)})) {
    for (uint32_t axis = 0; axis < layout.rank; axis++) {
      const ir::Value position = builder.position(axis);
      position_.push_back(layout.is_long ? builder.convert(Type::U32, position) : position);
    }
  }

 private:
  ir::Values rewrite(const ir::Instr& instr) override {
    const ir::Values args = mapped(instr.args);
    switch (instr.op) {
      case Op::InputPosition: return {builder().position(instr.field)};
      case Op::Read: return {builder().gather(instr.slot, instr.field, position_)};
      case Op::Write: builder().scatter(instr.slot, instr.field, args[0], position_); return {};
      case Op::Shuffle: return {shuffle_xor(args[0], instr.args[1])};
      case Op::ShuffleFrom: {
        const ir::Value first = builder().mul(warp_, number(kWarp));
        return {shuffle(args[0], builder().add(first, in_warp(args[1])))};
      }
      case Op::Ballot: return {ballot(args[0])};
      default: return copy(instr, instr.slot);
    }
  }

  ir::Value shuffle_xor(ir::Value value, ir::Value source_mask) {
    const ir::Instr* origin = definitions_[source_mask.id];
    const bool is_constant = origin != nullptr && origin->op == Op::Const;
    const ir::Value mask =
        is_constant ? number(origin->bits % kWarp) : in_warp(mapped(source_mask));
    const ir::Value source = builder().apply(Op::Xor, {thread_, mask});
    if (!is_constant || origin->bits % kWarp >= lanes_) return shuffle(value, source);
    return or_zero(builder().emit({.op = Op::Shuffle, .args = {value, mask}}, Type::U32), source);
  }

  ir::Value shuffle(ir::Value value, ir::Value source) {
    const uint32_t cells = shared_words(warps_ * kWarp);
    builder().array_store(cells, as_index(thread_), value);
    barrier();
    return or_zero(builder().array_load(cells, as_index(source)), source);
  }

  // If its source is missing from the group.
  ir::Value or_zero(ir::Value value, ir::Value source) {
    return builder().select(builder().less(source, group_members(builder())), value, number(0));
  }

  ir::Value ballot(ir::Value condition) {
    const uint32_t votes = shared_words(warps_);
    builder().array_store(votes, as_index(warp_), number(0));
    barrier();
    const ir::Value vote =
        builder().apply(Op::Shl, {builder().convert(Type::U32, condition), thread_});
    builder().emit({.op = Op::ArrayAtomic,
                    .slot = votes,
                    .bits = static_cast<uint64_t>(ir::Atomic::Or),
                    .args = {as_index(warp_), vote}});
    barrier();
    return builder().array_load(votes, as_index(warp_));
  }

  uint32_t shared_words(uint32_t length) {
    return builder().kernel().add_array({Type::U32, length, ir::Space::Shared});
  }
  void barrier() { builder().emit({.op = Op::Barrier}); }
  ir::Value number(uint32_t value) { return builder().integer(Type::U32, value); }
  ir::Value as_index(ir::Value value) { return builder().convert(Type::I32, value); }
  ir::Value in_warp(ir::Value value) {
    return builder().apply(Op::And, {builder().convert(Type::U32, value), number(kWarp - 1)});
  }

  std::vector<const ir::Instr*> definitions_;
  uint32_t lanes_;
  uint32_t warps_;
  ir::Value thread_;
  ir::Value warp_;
  ir::Values position_;
};

}  // namespace

ir::Value group_origin(ir::Builder& builder, uint32_t axis) {
  return builder.scalar(builder.kernel().params.size() - 1, axis);
}

ir::Value group_members(ir::Builder& builder) {
  return builder.scalar(builder.kernel().params.size() - 1, ir::kMaxRank);
}

ir::Kernel exchange_through_memory(const ir::Kernel& kernel, const GroupLayout& layout) {
  ir::Kernel result = ir::without_code(kernel);
  for (ir::Param& param : result.params) {
    if (param.role != ir::Role::Input && param.role != ir::Role::Output) continue;
    param.role = param.role == ir::Role::Input ? ir::Role::Gather : ir::Role::Scatter;
    param.rank = layout.rank;
  }
  result.add_param({"group", ir::Role::Scalar, ir::Layout::of(Type::U32, ir::kMaxRank + 1)});
  ir::Builder builder(result);
  Exchanger(kernel, builder, layout).copy_block(kernel.body);
  return result;
}

}  // namespace freshet::backend::cpu
