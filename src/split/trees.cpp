#include "split/trees.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "ir/rewriter.h"
#include "ir/totals.h"
#include "split/rows.h"
#include "support/numbers.h"

namespace freshet::split {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;

constexpr uint32_t kUsualFan = 8;

// A pass that needs no other elements is near, until the grain is as large as what would be left.
class TreeMaker {
 public:
  explicit TreeMaker(uint64_t instances)
      : left_(instances), enough_(static_cast<uint64_t>(std::sqrt(instances))) {}

  uint64_t left() const { return left_; }

  // The pass folds nothing across a multiple of `grain` instances.
  void add(const Pass& pass, uint64_t grain) {
    const bool is_near = tree_.far.empty() && (tree_.grain < enough_ || grain == tree_.grain);
    (is_near ? tree_.near : tree_.far).push_back(pass);
    if (is_near) tree_.grain = grain;
    left_ = pass.results(left_);
  }

  // Folds the line, in which each `stride` results stand for `grain` instances, down to that many.
  Tree finish(uint64_t stride, uint64_t grain, bool is_pairwise) {
    const Pass pass{0, stride, kUsualFan, is_pairwise};
    while (left_ > stride * kUsualFan) add(pass, grain *= kUsualFan);
    tree_.far.push_back(pass);
    return tree_;
  }

 private:
  Tree tree_;
  uint64_t left_;
  uint64_t enough_;
};

Tree cpu_total(const ir::Kernel& kernel, uint64_t count, uint64_t element_bytes) {
  const bool commutes = kernel.reduction->commutative;
  const uint64_t leaf = ir::leaf_capacity(ir::leaf_length(element_bytes, true), count, commutes);
  const uint64_t span = leaf * (commutes ? ir::kLeafDepth : 1);
  TreeMaker maker(count);
  if (commutes) maker.add({0, leaf, ir::kLeafDepth}, span);
  for (uint64_t length = leaf; length > 1; length = divide_up(length, kUsualFan))
    maker.add({.fan = std::min<uint32_t>(length, kUsualFan)}, span);
  return maker.finish(1, span, false);
}

Tree cpu_columns(uint64_t count, uint64_t columns) {
  TreeMaker maker(count);
  maker.add({0, columns, ir::kLeafDepth}, columns * ir::kLeafDepth);
  return maker.finish(columns, columns * ir::kLeafDepth, false);
}

// Across each strip, then down it, and then over the strips.
Tree gpu_strips(const ir::Shape& space) {
  const uint64_t width = space.extents[0];
  const uint64_t layer = width * space.extents[1];
  const bool has_layers = layer < space.count();
  TreeMaker maker(space.count());
  uint64_t strips = width;
  for (uint32_t across = ir::kStripWidth; across > 1; across = divide_up(across, kUsualFan)) {
    const Pass pass{strips, 1, std::min(across, kUsualFan), true};
    maker.add(pass, width);
    strips = pass.results(strips);
  }
  uint64_t grain = width;
  for (uint64_t rows = space.extents[1]; rows > 1; rows = divide_up(rows, kUsualFan)) {
    grain = has_layers ? layer : grain * kUsualFan;
    maker.add({has_layers ? rows * strips : 0, strips, kUsualFan, true}, grain);
  }
  const Pass over_strips{0, 1, kUsualFan, true};
  Tree tree = maker.finish(maker.left(), grain, true);
  tree.far.pop_back();
  uint64_t left = maker.left();
  do tree.far.push_back(over_strips);
  while ((left = over_strips.results(left)) > 1);
  return tree;
}

class PassMaker : public ir::Rewriter {
 public:
  PassMaker(const ir::Kernel& source, ir::Builder& builder, const PassForm& form)
      : Rewriter(source, builder), form_(form), slots_(source.params.size()) {
    ir::Kernel& kernel = builder.kernel();
    for (uint32_t slot = 0; slot < source.params.size(); slot++) {
      if (source.params[slot].role == ir::Role::Scalar)
        slots_[slot] = kernel.add_param(source.params[slot]);
    }
    const ir::Layout& element = source.params[source.reduction->target()].layout;
    pass_ = kernel.add_param({"pass", ir::Role::Scalar, ir::Layout::of(Type::I32, 4)});
    from_ = kernel.add_param({"from", ir::Role::Gather, element, 1});
    to_ = kernel.add_param({"to", ir::Role::Output, element});
  }

  void run() {
    ir::Builder& b = builder();
    const uint32_t group_axis = form_.has_lanes ? 1 : 0;
    const Value run = b.scalar(pass_, 1);
    const Value fan = b.scalar(pass_, 3);
    stride_ = form_.has_lanes ? b.scalar(pass_, 2) : b.integer(Type::I32, 1);
    const Value group_length = b.mul(fan, stride_);
    Value place = b.mul(b.position(group_axis), group_length);
    if (form_.has_lanes) place = b.add(place, b.position(0));
    room_ = b.apply(Op::Min, {b.sub(run, place), group_length});
    first_ = b.add(b.add(b.scalar(pass_, 0), b.mul(b.position(group_axis + 1), run)), place);
    const ir::Values result = fold(0, form_.most);
    for (uint32_t field = 0; field < result.size(); field++) b.write(to_, field, result[field]);
  }

 protected:
  ir::Values rewrite(const ir::Instr& instr) override {
    return copy(instr, instr.op == Op::Scalar ? slots_[instr.slot] : instr.slot);
  }

 private:
  Value distance(uint32_t number) {
    return builder().mul(stride_, builder().integer(Type::I32, number));
  }

  // Of the group's elements from `begin` up to `end`, as far as they exist.
  ir::Values fold(uint32_t begin, uint32_t end) {
    ir::Builder& b = builder();
    if (end - begin == 1) {
      const Value index = b.add(first_, distance(begin));
      ir::Values element;
      for (uint32_t field = 0; field < source().body.yields.size(); field++)
        element.push_back(b.gather(from_, field, {index}));
      return element;
    }
    const uint32_t middle = form_.is_pairwise ? (begin + end) / 2 : end - 1;
    ir::Values earlier = fold(begin, middle);
    const ir::Values later = fold(middle, end);
    ir::Values both = earlier;
    both.insert(both.end(), later.begin(), later.end());
    return b.branch(
        b.less(distance(middle), room_),
        [&] { return copy_block(source().reduction->combine, both); }, [&] { return earlier; });
  }

  PassForm form_;
  std::vector<uint32_t> slots_;  // of the scalars
  uint32_t pass_;
  uint32_t from_;
  uint32_t to_;
  Value first_;
  Value stride_;
  Value room_;
};

}  // namespace

uint64_t Pass::results(uint64_t count) const {
  const uint64_t length = run != 0 ? run : count;
  if (length == 0) return 0;
  const uint64_t group = stride * fan;
  return count / length * (length / group * stride + std::min(length % group, stride));
}

uint64_t Tree::near_results(uint64_t count) const {
  for (const Pass& pass : near) count = pass.results(count);
  return count;
}

std::optional<Tree> tree_of(TreeKind kind, const ir::Kernel& kernel, const ir::Shape& space,
                            const ir::Shape& target) {
  const uint64_t count = space.count();
  const uint64_t columns = target.count();
  const uint32_t bytes = kernel.params[kernel.reduction->target()].layout.size;
  const uint32_t axis = Grid::of(space.extents).axis;
  const auto is_kept = [&](uint32_t faster) {
    return std::equal(&space.extents[0], &space.extents[faster], &target.extents[0]);
  };
  // The target's elements lie side by side in each row of the line.
  uint32_t kept = 0;
  while (kept < axis && is_kept(kept + 1)) kept++;
  const bool folds_columns =
      std::all_of(&target.extents[kept], target.extents.end(), [](uint32_t n) { return n == 1; });
  if (!folds_columns) return std::nullopt;
  switch (kind) {
    case TreeKind::Interpreter: return TreeMaker(count).finish(columns, columns, true);
    case TreeKind::Cpu:
      if (columns == 1) return cpu_total(kernel, count, bytes);
      return columns >= ir::kManyColumns ? std::optional(cpu_columns(count, columns))
                                         : std::nullopt;
    default:
      if (columns > 1 || count <= ir::kMaxSmallTotal || bytes > ir::kMaxTotalBytes)
        return std::nullopt;
      if (kernel.reduction->commutative && ir::has_strips(space)) return gpu_strips(space);
      return TreeMaker(count).finish(1, 1, true);
  }
}

std::vector<Pass> any_passes(uint64_t partials, uint64_t targets) {
  std::vector<Pass> passes;
  do passes.push_back({0, targets, kUsualFan});
  while ((partials = divide_up(partials, kUsualFan)) > 1);
  return passes;
}

PassForm PassForm::of(const Pass& pass) {
  return {std::max(pass.fan, kUsualFan), pass.stride > 1, pass.is_pairwise};
}

ir::Shape space_of(const Pass& pass, uint64_t count) {
  const uint64_t run = pass.run != 0 ? pass.run : count;
  const auto groups = static_cast<uint32_t>(divide_up(run, pass.stride * pass.fan));
  const auto runs = static_cast<uint32_t>(count / run);
  if (pass.stride == 1) return {{groups, runs, 1, 1}, runs > 1 ? 2U : 1U};
  return {{static_cast<uint32_t>(pass.stride), groups, runs, 1}, runs > 1 ? 3U : 2U};
}

bool folds_alone(const ir::Kernel& kernel) {
  bool is_alone = true;
  ir::walk(kernel.reduction->combine, [&](const ir::Instr& instr) {
    is_alone &= instr.op <= Op::Exit || instr.op == Op::ArrayLoad || instr.op == Op::ArrayStore ||
                instr.op == Op::Scalar;
  });
  return is_alone;
}

ir::Kernel pass_kernel(const ir::Kernel& kernel, const PassForm& form) {
  ir::Kernel result{.name = kernel.name,
                    .float_mode = kernel.float_mode,
                    .arrays = kernel.arrays,
                    .files = kernel.files};
  ir::Builder builder(result);
  PassMaker(kernel, builder, form).run();
  return result;
}

}  // namespace freshet::split
