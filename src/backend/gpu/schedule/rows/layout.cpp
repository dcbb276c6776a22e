#include "backend/gpu/schedule/rows/layout.h"

#include <algorithm>
#include <set>

#include "ir/passes/rows.h"
#include "support/numbers.h"

namespace freshet::backend::gpu::schedule::rows {
namespace {

constexpr uint32_t kWordBytes = 4;
constexpr uint32_t kMaxHeldRegisters = 96;
// A large group has few, and most go on addresses unless a row is a stretch of whole runs.
constexpr uint32_t kMaxHeldRegistersInParts = 32;
constexpr uint32_t kMaxUnrolledCost = 16'000;
constexpr uint32_t kExchangeBytes = 3072;  // of shared memory, left for folding the lanes

uint32_t words_of(ir::Value value) { return divide_up(size_of(value.type), kWordBytes); }

}  // namespace

Words::Words(const ir::RowPhases& phases) {
  std::set<uint32_t> free;
  for (size_t phase = 0; phase < phases.phases().size(); phase++) {
    for (const auto& [value, words] : places) {
      if (phases.last_use(value) == phase) free.insert(words.begin(), words.end());
    }
    for (const ir::Value value : phases.phases()[phase].held) {
      std::vector<uint32_t> words(words_of(value));
      for (uint32_t& word : words)
        word = free.empty() ? count++ : free.extract(free.begin()).value();
      places.push_back({value, std::move(words)});
    }
  }
}

Needs::Needs(const ir::Kernel& kernel) {
  const ir::RowPhases phases(kernel, ir::Holding::Reads);
  held_words_ = Words(phases).count;
  ir::walk(kernel, [&](const ir::Instr& instr) {
    cost_ += info(instr.op).cost;
    if (instr.op == ir::Op::Fold) {
      folds_.push_back({instr.field, instr.bits != 0});
    }
  });
}

Geometry Needs::geometry(const Shape& space, const Shape& rows, const Limits& limits) const {
  Geometry tree =
      fold_geometry(folds_.front().element_bytes, space, rows, LaunchKind::Rows, limits);
  tree.groups = tree.tiles;
  return tree;
}

std::optional<Layout> Needs::layout_for(const Shape& space, const Shape& rows,
                                        const Limits& limits) const {
  if (folds_.empty()) return std::nullopt;
  const Geometry tree = geometry(space, rows, limits);
  const auto is_dealt_alike = [&](const Fold& fold) {
    const Geometry own = fold_geometry(fold.element_bytes, space, rows, LaunchKind::Rows, limits);
    return own.part_length == tree.part_length && own.lane_bits == tree.lane_bits &&
           own.run_length == tree.run_length &&
           (tree.lane_bits == 0 || fold.commutes == folds_.front().commutes);
  };
  if (!std::ranges::all_of(folds_, is_dealt_alike)) return std::nullopt;

  const uint64_t threads = group_size_of(LaunchKind::Rows, limits) * tree.parts;
  const uint64_t last_part = tree.block_length - (tree.parts - 1) * tree.part_length;
  if (tree.parts > 1 &&
      (tree.parts != kHeldParts || last_part < tree.run_length << tree.lane_bits ||
       threads > limits.max_group_size || 2 * tree.tiles < limits.compute_units)) {
    return std::nullopt;
  }
  const Extents block = block_of(space, rows);
  const auto* const longest = std::ranges::max_element(block);
  const bool is_line = *longest == tree.block_length;
  Layout layout{
      .lane_bits = static_cast<uint8_t>(tree.lane_bits),
      .run_length = static_cast<uint8_t>(tree.run_length),
      .axis = is_line ? static_cast<uint8_t>(longest - block.begin()) : Layout::kSeveralAxes,
      .by_columns = tree.lane_shift != 0,
      .in_turn = folds_.front().commutes || tree.lane_bits == 0,
      .flat = is_stretch(block, space.extents),
      .in_parts = tree.parts > 1};

  uint64_t elements = round_up(divide_up(tree.part_length, layout.lanes()), tree.run_length);
  uint32_t registers = kMaxHeldRegisters;
  if (layout.in_parts)
    registers = layout.flat && tree.run_length > 1 ? kMaxHeldRegistersInParts : 0;
  layout.in_shared =
      elements > layout.at_once() &&
      (elements * std::max(held_words_, 1U) > registers || elements * cost_ > kMaxUnrolledCost);
  if (layout.in_shared) {
    elements = round_up(elements, layout.at_once());
    const uint64_t bytes = elements * held_words_ * kWordBytes * threads;
    if (bytes + kExchangeBytes > std::max(limits.shared_bytes, limits.shared_bytes_on_request)) {
      return std::nullopt;
    }
  }
  if (elements / tree.run_length > UINT8_MAX) return std::nullopt;
  layout.runs = elements / tree.run_length;
  layout.full = elements * layout.lanes() * tree.parts == tree.block_length;
  return layout;
}

Variant choose(const ir::Kernel& kernel, const Needs& needs, const Step& step,
               const Limits& limits) {
  const Shape& rows = step.operands[ir::rows_operand(kernel)].shape;
  const Variant facts = facts_of(kernel, step);
  Layout layout = needs.layout_for(step.space, rows, limits).value_or(Layout());
  const Extents block = block_of(step.space, rows);
  if (layout.flat && facts.contiguous) {
    layout.packed = facts.aligned && Shape{block}.count() % layout.run_length == 0;
  } else {
    layout.packed = facts.rows_aligned && block[0] % layout.run_length == 0;
  }
  return {.rank = facts.rank <= 2 ? facts.rank : ir::kMaxRank,
          .contiguous = facts.contiguous,
          .aligned = facts.aligned,
          .narrow = facts.narrow && leaves_headroom(kernel, step),
          .strategy = std::bit_cast<uint64_t>(layout)};
}

}  // namespace freshet::backend::gpu::schedule::rows
