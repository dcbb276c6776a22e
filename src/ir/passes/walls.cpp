#include "ir/passes/walls.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <optional>

#include "ir/neighbour.h"
#include "ir/part.h"

namespace freshet::ir {
namespace {

// A scalar that moves through the space must not make many forms.
constexpr int kMaxScalarWallDistance = 2;

// A constant, plus perhaps the position or the extent along an axis.
struct WallSide {
  Op base = Op::Const;
  uint32_t axis = 0;
  int64_t constant = 0;
  ScalarSet scalars = 0;  // that the constant is made from
};

class WallFinder {
 public:
  WallFinder(const Kernel& kernel, const CallFacts* call)
      : kernel_(kernel), call_(call), sides_(kernel.value_count) {
    for (uint32_t slot = 0; slot < std::min<size_t>(kernel.params.size(), 63); slot++)
      part_scalars_ |= describes_part(kernel.params[slot]) ? scalar_bit(slot) : 0;
  }

  Walls run(ScalarSet& rests_on) {
    Walls walls;
    walk(kernel_.body, [&](const Instr& instr) {
      if (instr.results.size() != 1) return;
      if (instr.result().type == Type::I32) sides_[instr.result().id] = side_of(instr);
      if (instr.op < Op::Eq || instr.op > Op::Le) return;
      const std::optional<WallSide>& left = sides_[instr.args[0].id];
      const std::optional<WallSide>& right = sides_[instr.args[1].id];
      if (!left || !right || (call_ != nullptr && (left->scalars | right->scalars) == 0)) return;
      const bool is_left = left->base == Op::Position;
      if (const auto wall =
              wall_of(instr.op, is_left ? *left : *right, is_left ? *right : *left, is_left)) {
        walls.emplace(instr.result().id, *wall);
        rests_on |= left->scalars | right->scalars;
      }
    });
    return walls;
  }

 private:
  std::optional<WallSide> side_of(const Instr& instr) const {
    if (instr.op == Op::Const) return WallSide{.constant = static_cast<int32_t>(instr.bits)};
    if (instr.op == Op::Position || instr.op == Op::SpaceExtent)
      return WallSide{instr.op, instr.field};
    if (instr.op == Op::Scalar && call_ != nullptr) {
      const Param& param = kernel_.params[instr.slot];
      int32_t value = 0;
      std::memcpy(&value, call_->scalars + param.binding + param.layout.fields[instr.field].offset,
                  sizeof value);
      return WallSide{.constant = value, .scalars = scalar_bit(instr.slot)};
    }
    if (instr.op != Op::Add && instr.op != Op::Sub) return std::nullopt;
    std::optional<WallSide> sum = sides_[instr.args[0].id];
    std::optional<WallSide> term = sides_[instr.args[1].id];
    if (!sum || !term) return std::nullopt;
    if (instr.op == Op::Add && sum->base == Op::Const) std::swap(sum, term);
    if (term->base != Op::Const) return std::nullopt;
    sum->constant = static_cast<int32_t>(instr.op == Op::Add ? sum->constant + term->constant
                                                             : sum->constant - term->constant);
    sum->scalars |= term->scalars;
    return sum;
  }

  std::optional<Wall> wall_of(Op op, const WallSide& position, WallSide bound, bool is_left) const {
    // On the first and last ranks, a wall of the whole is one of the part too.
    const bool is_in_whole = position.scalars != 0 && (position.scalars & ~part_scalars_) == 0 &&
                             bound.base == Op::Const;
    const bool is_near = position.scalars == 0 && std::abs(position.constant) <= kMaxLookDistance;
    if (position.base != Op::Position || position.axis >= kMaxStencilRank ||
        !(is_near || is_in_whole) || bound.base == Op::Position ||
        (bound.base == Op::SpaceExtent && (bound.axis != position.axis || bound.scalars != 0))) {
      return std::nullopt;
    }
    const bool is_far_wall = bound.base == Op::SpaceExtent || bound.scalars != 0;
    if (bound.scalars != 0) bound.constant -= call_->space[position.axis];

    // The test holds below this position, or from it on. It is counted from the wall.
    int64_t threshold = bound.constant - position.constant;
    bool holds_below = is_left;
    if (op == Op::Eq || op == Op::Ne) {
      if (threshold != (is_far_wall ? -1 : 0)) return std::nullopt;
      threshold = is_far_wall ? -1 : 1;
      holds_below = (op == Op::Ne) == is_far_wall;
    } else if ((op == Op::Le) == is_left) {
      threshold++;
    }
    const int64_t distance = is_far_wall ? -threshold : threshold;
    if (distance < 1 || distance > (bound.scalars != 0 ? kMaxScalarWallDistance : kMaxLookDistance))
      return std::nullopt;
    return Wall{static_cast<uint8_t>(position.axis), static_cast<int8_t>(-threshold),
                holds_below == is_far_wall};
  }

  const Kernel& kernel_;
  const CallFacts* call_;
  ScalarSet part_scalars_ = 0;
  std::vector<std::optional<WallSide>> sides_;  // by value
};

}  // namespace

Value Wall::test(Builder& builder) const {
  const Value is_inside = stays_inside(builder, axis, step);
  return holds_inside ? is_inside : builder.apply(Op::Not, {is_inside});
}

Walls find_walls(const Kernel& kernel) {
  ScalarSet none = 0;
  return WallFinder(kernel, nullptr).run(none);
}

Walls find_scalar_walls(const Kernel& kernel, const CallFacts& call, ScalarSet& rests_on) {
  return WallFinder(kernel, &call).run(rests_on);
}

}  // namespace freshet::ir
