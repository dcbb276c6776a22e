#include "backend/cpu/rows.h"

#include <bit>
#include <cstring>
#include <set>

#include "backend/cpu/reduce.h"
#include "backend/host/memory.h"
#include "ir/passes/rows.h"

namespace freshet::backend::cpu {
namespace {

using ir::Role;
using plan::Extents;
using plan::Shape;
using PassKind = ir::RowPass::Kind;

// Narrower strips of columns would waste what memory delivers, and be folded in another order.
constexpr uint32_t kLeastStrip = 128;
// Rows that are shorter fill no gangs, unless they run as one line.
constexpr uint32_t kShortRow = 48;
constexpr uint64_t kSlabsInOwnCache = 4;

// How a row's result reaches its instances. Travels in Variant::strategy.
struct Reach {
  std::array<ir::AxisMap::Kind, ir::kMaxRank> axes;
  uint32_t spreads;  // it is copied for each of them instead
};

Extents row_extents(const Shape& space, const Shape& rows) {
  Extents row = space.extents;
  for (uint32_t axis = 0; axis < ir::kMaxRank; axis++) row[axis] /= rows.extents[axis];
  return row;
}

uint32_t streamed_bytes(const ir::Kernel& kernel) {
  uint32_t bytes = 0;
  for (const ir::Param& param : kernel.params) {
    if (param.role == Role::Input || param.role == Role::Output) bytes += param.layout.size;
  }
  return std::max(bytes, 1U);
}

// Boxes of whole rows, of which the last along each axis takes what is left over. A fold must have
// the order that it has in the whole space. So the axes below the last that it folds stay whole,
// but for wide strips of columns, and no box is a single row, which would be folded as a total.
class Slabs {
 public:
  Slabs(const Shape& space, const Shape& rows, uint64_t wanted_instances)
      : space_(space), size_(row_extents(space, rows)) {
    uint32_t last = ir::kMaxRank - 1;
    while (size_[last] == 1) last--;
    uint32_t first_kept = 0;
    while (rows.extents[first_kept] == 1) first_kept++;
    const bool has_columns = size_[0] == 1;
    size_[first_kept] *= 2;
    std::copy_n(space.extents.begin(), last, size_.begin());
    if (has_columns) size_[0] = std::min(kLeastStrip, space.extents[0]);
    for (uint32_t axis = 0; axis < ir::kMaxRank; axis++) {
      const uint32_t most = space.extents[axis] / size_[axis];
      const uint64_t times = std::clamp<uint64_t>(wanted_instances / instances(), 1, most);
      size_[axis] *= times;
      counts_[axis] = most / times;
      if (counts_[axis] == 1) size_[axis] = space.extents[axis];
    }
  }

  uint64_t count() const { return Shape{counts_}.count(); }
  uint64_t instances() const { return Shape{size_}.count(); }  // of most

  ir::Box operator[](uint64_t number) const {
    ir::Box box{.origin = position_of(number, counts_), .shape = space_};
    for (uint32_t axis = 0; axis < ir::kMaxRank; axis++) {
      const bool is_last = box.origin[axis] + 1 == counts_[axis];
      box.origin[axis] *= size_[axis];
      box.shape.extents[axis] = is_last ? space_.extents[axis] - box.origin[axis] : size_[axis];
    }
    return box;
  }

 private:
  Shape space_;
  Extents size_;
  Extents counts_ = {};
};

Slabs slabs_of(const Shape& space, const Shape& rows, uint32_t instance_bytes,
               const Resources& resources) {
  return {space, rows,
          std::min(resources.own_cache_bytes / kSlabsInOwnCache / instance_bytes,
                   space.count() / resources.threads)};
}

plan::Operand part_of(plan::Operand whole, const ir::Box& box, uint32_t element_bytes) {
  for (uint32_t axis = 0; axis < ir::kMaxRank; axis++) {
    whole.first.offset += box.origin[axis] * whole.stride(axis) * element_bytes;
  }
  whole.shape = box.shape;
  return whole;
}

// Copies each element `length` times over. A constant size makes those single moves.
template <class Size>
void spread_elements(std::byte* __restrict to, const std::byte* __restrict from, Size size,
                     uint64_t count, uint64_t length) {
  for (; count > 0; count--, from += size) {
    for (uint64_t i = 0; i < length; i++, to += size) std::memcpy(to, from, size);
  }
}

}  // namespace

// One thread's part of a step.
class Rows::Worker {
 public:
  Worker(const Rows& rows, const plan::Step& step, Runner& runner, bool streams_stores)
      : rows_(rows),
        step_(step),
        runner_(runner),
        streams_stores_(streams_stores),
        row_(row_extents(step.space, step.operands[rows.own_operands_ - 1].shape)),
        operands_(step.operands, step.operands + rows.own_operands_),
        scalars_(step.scalars, step.scalars + rows.own_scalar_bytes_) {
    operands_.resize(rows.operands_.size());
    scalars_.resize(scalars_.size() + sizeof(ir::RowPlace));
  }

  void run(const ir::Box& slab) {
    ir::Box targets = slab;
    for (uint32_t axis = 0; axis < ir::kMaxRank; axis++) {
      targets.origin[axis] /= row_[axis];
      targets.shape.extents[axis] /= row_[axis];
    }
    bind(slab, targets);
    for (const Pass& pass : rows_.passes_) {
      const auto& [kind, executable, spreads, fetches_next] = pass;
      for (const uint32_t binding : spreads) spread(binding - 1);
      const plan::Step step{0, kind == PassKind::Targets ? targets.shape : slab.shape,
                            operands_.data(), scalars_.data()};
      if (kind == PassKind::Fold) {
        run_reduction(executable, step, Team(runner_));
      } else {
        runner_.bind(executable, step,
                     {.prefetches = true,
                      .streams_stores = streams_stores_ && kind == PassKind::Outputs,
                      .elements_ahead = fetches_next ? slab.shape.count() : 0});
        runner_.run(0, step.space.count());
      }
    }
  }

 private:
  void bind(const ir::Box& slab, const ir::Box& targets) {
    const ir::RowPlace place{slab.origin, row_, step_.space.extents};
    std::memcpy(scalars_.data() + rows_.own_scalar_bytes_, &place, sizeof place);
    uint64_t bytes = 0;
    for (uint32_t binding = 0; binding < operands_.size(); binding++) {
      const ir::Param& param = rows_.operands_[binding];
      const ir::Box& box = param.role == Role::Target ? targets : slab;
      if (binding >= rows_.own_operands_) {
        const Extents& extents = box.shape.extents;
        operands_[binding] = {{&scratch_, bytes}, box.shape, {extents[0], extents[1], extents[2]}};
        bytes += round_up(box.shape.count() * param.layout.size, kCacheLine);
      } else if (param.role != Role::Gather) {
        operands_[binding] = part_of(step_.operands[binding], box, param.layout.size);
      }
    }
    scratch_.host = runner_.planes.reserve(bytes);
  }

  void spread(uint32_t result) const {
    const auto copy = [&](auto size) {
      spread_elements(host::pointer_to(operands_[result + 1].first),
                      host::pointer_to(operands_[result].first), size,
                      operands_[result].shape.count(), Shape{row_}.count());
    };
    switch (const size_t size = rows_.operands_[result].layout.size) {
      case 4: return copy(std::integral_constant<size_t, 4>());
      case 8: return copy(std::integral_constant<size_t, 8>());
      default: return copy(size);
    }
  }

  const Rows& rows_;
  const plan::Step& step_;
  Runner& runner_;
  bool streams_stores_;
  Extents row_;
  std::vector<plan::Operand> operands_;
  std::vector<std::byte> scalars_;
  Buffer scratch_;
};

bool can_hold_rows(const plan::Group& group, const Resources& resources) {
  // What the phases hold is about as much again as the streams.
  const uint32_t bytes = 2 * streamed_bytes(*group.folds);
  const Slabs slabs = slabs_of(group.space, group.rows, bytes, resources);
  const uint64_t room =
      resources.own_cache_bytes + resources.shared_cache_bytes / resources.threads;
  const uint64_t turns = divide_up(slabs.count(), resources.threads);
  const bool is_small = group.space.count() * bytes <= resources.own_cache_bytes;
  return slabs.instances() * bytes / 2 <= room &&
         (is_small || 4 * slabs.count() >= 3 * turns * resources.threads);
}

plan::Variant rows_variant(const ir::Kernel& kernel, const plan::Step& step) {
  using Kind = ir::AxisMap::Kind;
  const Shape& rows = step.operands[ir::rows_operand(kernel)].shape;
  const Extents row = row_extents(step.space, rows);
  Reach reach{.axes = {}, .spreads = row[0] < kShortRow && Shape{row}.count() == row[0] ? 1U : 0U};
  for (uint32_t axis = 0; axis < ir::kMaxRank && reach.spreads == 0; axis++) {
    if (rows.extents[axis] > 1) reach.axes[axis] = row[axis] == 1 ? Kind::Same : Kind::WideScaled;
  }
  return {.strategy = std::bit_cast<uint64_t>(reach)};
}

std::optional<Rows> Rows::obtain(const ir::Kernel& kernel, const plan::Variant& variant,
                                 Library& library, Effort effort) {
  const auto reach = std::bit_cast<Reach>(variant.strategy);
  const ir::RowPasses passes =
      ir::row_passes(kernel, reach.spreads != 0 ? std::nullopt : std::optional(reach.axes));
  Rows rows;
  std::set<uint32_t> spread;
  for (const ir::RowPass& pass : passes.passes) {
    std::optional<Executable> executable = library.obtain(pass.code, effort);
    if (!executable) return std::nullopt;
    if (pass.kind != PassKind::Targets) rows.cost_ += executable->blueprint.cost;
    std::vector<uint32_t> spreads;
    for (const Stream& stream : executable->blueprint.streams) {
      const bool repeats = stream.binding >= kernel.operand_count &&
                           passes.operands[stream.binding].role == Role::Input;
      if (repeats && spread.insert(stream.binding).second) spreads.push_back(stream.binding);
    }
    rows.passes_.push_back({pass.kind, std::move(*executable), std::move(spreads)});
  }
  const auto loads_own_stream = [&](const Pass& pass) {
    return pass.kind != PassKind::Fold && pass.kind != PassKind::Targets &&
           std::ranges::any_of(pass.executable.blueprint.streams, [&](const Stream& stream) {
             return stream.is_loaded && stream.binding < kernel.operand_count;
           });
  };
  const auto fetcher = std::ranges::find_if(rows.passes_, loads_own_stream);
  if (fetcher != rows.passes_.end()) fetcher->fetches_next = true;
  rows.operands_ = passes.operands;
  rows.own_operands_ = kernel.operand_count;
  rows.own_scalar_bytes_ = kernel.scalar_bytes;
  rows.instance_bytes_ = streamed_bytes(kernel);
  return rows;
}

void Rows::run(const plan::Step& step, const Team& team, const Resources& resources) const {
  const uint64_t instances = step.space.count();
  const Slabs slabs =
      slabs_of(step.space, step.operands[own_operands_ - 1].shape, 2 * instance_bytes_, resources);
  // What takes the place of an input is in the cache already.
  const auto replaces_input = [&](const ir::Param& output) {
    return output.role == Role::Output &&
           std::ranges::any_of(operands_, [&](const ir::Param& input) {
             return input.role == Role::Input && input.binding < own_operands_ &&
                    step.operands[input.binding].first == step.operands[output.binding].first;
           });
  };
  const bool streams_stores =
      instances * instance_bytes_ > resources.shared_cache_bytes &&
      std::ranges::none_of(std::span(operands_).first(own_operands_), replaces_input);
  team.share(slabs.count(), instances * cost_, [&](Runner& runner, uint64_t first, uint64_t count) {
    Worker worker(*this, step, runner, streams_stores);
    for (uint64_t slab = first; slab < first + count; slab++) worker.run(slabs[slab]);
  });
}

}  // namespace freshet::backend::cpu
