#include "backend/cpu/reduce.h"

#include <bit>
#include <cstring>

#include "backend/host/memory.h"

namespace freshet::backend::cpu {
namespace {

// The most elements that are folded one after another, which bounds the growth of rounding errors.
constexpr uint64_t kDepth = 32;
// Partial results that are being accumulated stay within the first-level cache.
constexpr uint64_t kLeafBytes = 4096;
constexpr uint64_t kPage = 4096;
constexpr uint64_t kLeastLeaf = 64;
// From this many results side by side, lanes are best spent on different results.
constexpr uint64_t kManyColumns = 32;
// With this many slabs, threads need not share one.
constexpr uint64_t kManySlabs = 128;
constexpr uint64_t kInstancesAtOnce = 1 << 15;
constexpr uint64_t kFoldWorkPerElement = 24;
constexpr uint64_t kMaxKeptBytes = 16 << 20;

// Elements [outer][length][inner], to be folded along their length.
struct Stage {
  uint64_t outer = 1;
  uint64_t length = 1;
  uint64_t inner = 1;

  uint64_t count() const { return outer * length * inner; }
};

// Folding along x, then y, z and w keeps row-major order. Folded runs that no kept axis parts are
// one stage.
struct Stages {
  std::array<Stage, ir::kMaxRank> list;
  size_t count = 0;

  // The last stage's runs are slabs of the space that have nothing to do with each other.
  uint64_t slabs() const { return list[count - 1].outer; }
};

Stages stages_of(const plan::Shape& space, const plan::Shape& target) {
  Stages stages;
  uint64_t elements = space.count();
  Stage open;
  const auto close = [&] {
    elements /= open.length;
    open.outer = elements / open.inner;
    stages.list[stages.count++] = open;
    open.length = 1;
  };
  for (size_t axis = 0; axis < ir::kMaxRank; axis++) {
    const uint32_t kept = target.extents[axis];
    if (kept != space.extents[axis]) open.length *= space.extents[axis] / kept;
    if (kept > 1 && open.length > 1) close();
    open.inner *= kept;
  }
  if (open.length > 1 || stages.count == 0) close();
  return stages;
}

class Reducer {
 public:
  Reducer(const Executable& executable, const plan::Step& step, const Team& team)
      : executable_(executable),
        step_(step),
        team_(team),
        target_(step.operands[executable.blueprint.target->binding]),
        size_(executable.blueprint.target->element_size),
        leaf_(std::max(kLeastLeaf, std::bit_floor(kLeafBytes / size_))) {}

  void run(Stages stages, uint64_t first_slab, uint64_t slab_count) {
    const uint64_t slabs = stages.slabs();
    for (Stage& stage : std::span(stages.list).first(stages.count)) {
      stage.outer = stage.outer / slabs * slab_count;
    }
    Stage& first = stages.list[0];
    instances_ = first.count();
    first_instance_ = instances_ / slab_count * first_slab;
    first.length = first.inner >= kManyColumns ? accumulate_columns(first) : fold_leaves(first);
    for (size_t i = 0; i < stages.count; i++) fold_partials(stages.list[i]);
    const uint64_t results_per_slab = stages.list[stages.count - 1].inner;
    deliver(first_slab * results_per_slab, slab_count * results_per_slab);
    team_.leader().partials.release_if_above(kMaxKeptBytes);
  }

 private:
  template <class Job>
  void for_each_item(uint64_t items, const Job& job) {
    const uint64_t work = instances_ * executable_.blueprint.cost;
    team_.share(items, work, [&](Runner& runner, uint64_t first, uint64_t count) {
      runner.bind(executable_, step_, {.prefetches = true});
      for (uint64_t item = first; item < first + count; item++) job(runner, item);
    });
  }

  // A load waits for earlier stores to the same place in any page. A leaf that starts where the
  // stream does is stored to just behind the loads, and so never holds them up.
  uint64_t place_in_page(uint64_t instance) const {
    const std::vector<Stream>& streams = executable_.blueprint.streams;
    if (streams.empty()) return 0;
    const std::byte* first = host::pointer_to(step_.operands[streams[0].binding].first);
    const uint64_t offset = (first_instance_ + instance) * streams[0].element_size;
    return (reinterpret_cast<uintptr_t>(first) + offset) % kPage / kCacheLine * kCacheLine;
  }

  // No fold leaves more than half of its elements.
  void reserve_partials(uint64_t count) {
    partials_ = team_.leader().partials.reserve((count + count / 2) * size_);
    spare_ = partials_ + count * size_;
  }

  // Each row is folded into the one before, a strip at a time. Returns the length that is left.
  uint64_t accumulate_columns(const Stage& stage) {
    const uint64_t groups = divide_up(stage.length, kDepth);
    const uint64_t strips = divide_up(stage.inner, leaf_);
    reserve_partials(stage.outer * groups * stage.inner);
    for_each_item(stage.outer * groups * strips, [&](Runner& runner, uint64_t item) {
      const uint64_t group = item / strips;
      const uint64_t column = item % strips * leaf_;
      const uint64_t top = group % groups * kDepth;
      const uint64_t first = (group / groups * stage.length + top) * stage.inner + column;
      for (uint64_t row = 0; row < std::min(kDepth, stage.length - top); row++) {
        runner.run(first_instance_ + first + row * stage.inner,
                   std::min(leaf_, stage.inner - column),
                   partials_ + (group * stage.inner + column) * size_, row > 0);
      }
    });
    return groups;
  }

  // A leaf is filled with consecutive elements and then folded. It holds several short runs, or
  // part of a long one; if order is free, many parts are accumulated in it first. Returns the
  // length that is left.
  uint64_t fold_leaves(const Stage& stage) {
    const bool is_commutative = executable_.blueprint.is_commutative;
    // Folding the leaf is the scalar part, so it should be small beside the run.
    const bool is_short = stage.length * stage.inner < leaf_ * kDepth / 2;
    const uint64_t capacity = is_commutative && is_short ? leaf_ / 4 : leaf_;
    const uint64_t leaf_rows = std::max(kFanIn, capacity / stage.inner);
    const uint64_t span = leaf_rows * (is_commutative ? kDepth : 1);
    const uint64_t parts = divide_up(stage.length, span);
    const uint64_t runs_per_leaf = std::max<uint64_t>(1, leaf_rows / stage.length);
    const uint64_t row_bytes = stage.inner * size_;

    reserve_partials(stage.outer * parts * stage.inner);
    for_each_item(divide_up(stage.outer, runs_per_leaf) * parts, [&](Runner& runner,
                                                                     uint64_t item) {
      const uint64_t run = item / parts * runs_per_leaf;
      const uint64_t runs = std::min(runs_per_leaf, stage.outer - run);
      const uint64_t part = item % parts;
      const uint64_t rows = std::min(span, stage.length - part * span);
      const uint64_t first_row = run * stage.length + part * span;
      std::byte* leaf = runner.leaf.reserve(leaf_rows * row_bytes + kPage) +
                        place_in_page(first_row * stage.inner);
      for (uint64_t row = 0; row < rows; row += leaf_rows) {
        runner.run(first_instance_ + (first_row + row) * stage.inner,
                   runs * std::min(leaf_rows, rows - row) * stage.inner, leaf, row > 0);
      }
      uint64_t length = std::min(leaf_rows, rows);
      for (; length > kFanIn; length = divide_up(length, kFanIn)) {
        runner.fold(leaf, leaf, runs, length, stage.inner);
      }
      runner.fold(leaf, partials_ + (run * parts + part) * row_bytes, runs, length, stage.inner);
    });
    return parts;
  }

  void fold_partials(Stage stage) {
    const uint64_t row_bytes = stage.inner * size_;
    while (stage.length > 1) {
      const uint64_t groups = divide_up(stage.length, kFanIn);
      const bool by_groups = stage.outer == 1;
      const auto fold = [&](Runner& runner, uint64_t first, uint64_t count) {
        runner.bind(executable_, step_);
        if (by_groups) {
          runner.fold(partials_ + first * kFanIn * row_bytes, spare_ + first * row_bytes, 1,
                      std::min(count * kFanIn, stage.length - first * kFanIn), stage.inner);
        } else {
          runner.fold(partials_ + first * stage.length * row_bytes,
                      spare_ + first * groups * row_bytes, count, stage.length, stage.inner);
        }
      };
      team_.share(by_groups ? groups : stage.outer, stage.count() * kFoldWorkPerElement, fold);
      std::swap(partials_, spare_);
      stage.length = groups;
    }
  }

  // Copies the results to the target's elements from `first` on.
  void deliver(uint64_t first, uint64_t count) const {
    const plan::Extents& extents = target_.shape.extents;
    for (uint64_t done = 0; done < count;) {
      uint64_t rest = first + done;
      const uint64_t run = std::min(count - done, extents[0] - rest % extents[0]);
      uint64_t element = 0;
      for (uint32_t axis = 0; rest != 0; rest /= extents[axis++]) {
        element += rest % extents[axis] * target_.stride(axis);
      }
      std::memcpy(host::pointer_to(target_.first) + element * size_, partials_ + done * size_,
                  run * size_);
      done += run;
    }
  }

  const Executable& executable_;
  const plan::Step& step_;
  const Team& team_;
  const plan::Operand& target_;
  uint64_t size_;  // of an element, in bytes
  uint64_t leaf_;  // elements
  uint64_t first_instance_ = 0;
  uint64_t instances_ = 0;
  std::byte* partials_ = nullptr;
  std::byte* spare_ = nullptr;
};

}  // namespace

void run_reduction(const Executable& executable, const plan::Step& step, const Team& team) {
  const plan::Operand& target = step.operands[executable.blueprint.target->binding];
  const Stages stages = stages_of(step.space, target.shape);
  const uint64_t slabs = stages.slabs();
  if (slabs < kManySlabs) return Reducer(executable, step, team).run(stages, 0, slabs);

  // Taking a few slabs through all the stages at a time keeps their partial results in the cache.
  const uint64_t instances = step.space.count();
  const uint64_t at_once = divide_up(kInstancesAtOnce, instances / slabs);
  const auto reduce_slabs = [&](Runner& runner, uint64_t first, uint64_t count) {
    const Team alone(runner);
    for (uint64_t done = 0; done < count; done += at_once) {
      Reducer(executable, step, alone).run(stages, first + done, std::min(at_once, count - done));
    }
  };
  team.share(slabs, instances * executable.blueprint.cost, reduce_slabs);
}

}  // namespace freshet::backend::cpu
