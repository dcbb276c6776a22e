#include "backend/cpu/reduce.h"

#include <cstring>

#include "backend/cpu/row_reduce.h"
#include "backend/host/memory.h"
#include "ir/totals.h"

namespace freshet::backend::cpu {
namespace {

using ir::kLeafBytes;
using ir::kManyColumns;

constexpr uint64_t kDepth = ir::kLeafDepth;
static_assert(2 * ir::kTotalLeaf <= kResultsApart);
// In rows up to this length, copying the tails aside costs more than a second pass over a leaf.
constexpr uint64_t kLongestCostlyRow = 512;
constexpr uint64_t kPage = 4096;
// With this many slabs, threads need not share one.
constexpr uint64_t kManySlabs = 128;
// A run of so many parts outgrows a core's cache. They go several abreast, a turn at a time.
constexpr uint64_t kManyParts = 16;
constexpr uint64_t kAbreast = 4;
constexpr uint64_t kTurn = kMaxLanes;
constexpr uint64_t kInstancesAtOnce = 1 << 15;
constexpr uint64_t kFoldWorkPerElement = 24;
constexpr uint64_t kMaxKeptBytes = 16 << 20;

// Elements [outer][length][inner], to be folded along their length.
struct Tier {
  uint64_t outer = 1;
  uint64_t length = 1;
  uint64_t inner = 1;

  uint64_t count() const { return outer * length * inner; }
};

// Folding along x, then y, z and w keeps row-major order. Folded runs that no kept axis parts are
// one tier.
struct Tiers {
  std::array<Tier, ir::kMaxRank> list;
  size_t count = 0;

  // The last tier's runs are slabs of the space that have nothing to do with each other.
  uint64_t slabs() const { return list[count - 1].outer; }
};

// How a tier's runs go into leaves. An item is what one leaf takes.
struct Leaves {
  Tier tier;
  uint64_t rows;   // of a leaf
  uint64_t span;   // rows of a part
  uint64_t parts;  // of a run
  uint64_t runs;   // in a leaf
};

Tiers tiers_of(const plan::Shape& space, const plan::Shape& target) {
  Tiers tiers;
  uint64_t elements = space.count();
  Tier open;
  const auto close = [&] {
    elements /= open.length;
    open.outer = elements / open.inner;
    tiers.list[tiers.count++] = open;
    open.length = 1;
  };
  for (size_t axis = 0; axis < ir::kMaxRank; axis++) {
    const uint32_t kept = target.extents[axis];
    if (kept != space.extents[axis]) open.length *= space.extents[axis] / kept;
    if (kept > 1 && open.length > 1) close();
    open.inner *= kept;
  }
  if (open.length > 1 || tiers.count == 0) close();
  return tiers;
}

// Of all the targets together.
uint64_t element_bytes(const Blueprint& blueprint) {
  uint64_t bytes = 0;
  for (const Stream& target : blueprint.targets) bytes += target.element_size;
  return bytes;
}

uint64_t leaf_length(const Blueprint& blueprint, const plan::Step& step) {
  return ir::leaf_length(element_bytes(blueprint),
                         step.operands[blueprint.target->binding].shape.count() == 1);
}

Leaves leaves_of(const Tier& tier, const Blueprint& blueprint, uint64_t leaf) {
  const uint64_t capacity =
      ir::leaf_capacity(leaf, tier.length * tier.inner, blueprint.is_commutative);
  const uint64_t rows = std::max(kFanIn, capacity / tier.inner);
  const uint64_t span = rows * (blueprint.is_commutative ? kDepth : 1);
  return {tier, rows, span, divide_up(tier.length, span),
          std::max<uint64_t>(1, rows / tier.length)};
}

class Reducer {
 public:
  Reducer(const Executable& executable, const plan::Step& step, const Team& team)
      : executable_(executable),
        step_(step),
        team_(team),
        targets_(executable.blueprint.targets),
        size_(element_bytes(executable.blueprint)),
        leaf_(leaf_length(executable.blueprint, step)) {}

  void run(Tiers tiers, uint64_t first_slab, uint64_t slab_count) {
    const uint64_t slabs = tiers.slabs();
    for (Tier& tier : std::span(tiers.list).first(tiers.count)) {
      tier.outer = tier.outer / slabs * slab_count;
    }
    Tier& first = tiers.list[0];
    instances_ = first.count();
    first_instance_ = instances_ / slab_count * first_slab;
    first.length = first.inner >= kManyColumns ? accumulate_columns(first) : fold_leaves(first);
    const uint64_t results_per_slab = tiers.list[tiers.count - 1].inner;
    std::byte* room = partials_;
    for (size_t target = 0; target < targets_.size(); target++) {
      const uint64_t size = targets_[target].element_size;
      Partials partials{target, size, room, room + partial_count_ * size};
      for (size_t i = 0; i < tiers.count; i++) fold_partials(tiers.list[i], partials);
      deliver(partials, first_slab * results_per_slab, slab_count * results_per_slab);
      room += partial_bytes(partial_count_, size);
    }
    team_.leader().partials.release_if_above(kMaxKeptBytes);
  }

  void fold_parts(const TotalParts& parts, const InstanceRun& run, std::byte* partials) {
    const Leaves leaves{
        {.length = run.count}, parts.leaf, parts.length, divide_up(run.count, parts.length), 1};
    first_instance_ = run.first;
    partials_ = partials;
    team_.leader().bind(executable_, step_);
    for (uint64_t part = 0; part < leaves.parts; part++) run_item(team_.leader(), leaves, part);
  }

  void finish_total(std::byte* room, uint64_t count) {
    Partials partials{0, size_, room, room + count * size_};
    fold_partials({.length = count}, partials);
    deliver(partials, 0, 1);
  }

 private:
  // Those of one target.
  struct Partials {
    size_t target;
    uint64_t size;
    std::byte* now;
    std::byte* spare;
  };

  template <class Job>
  void for_each_item(uint64_t items, const Job& job) {
    const uint64_t work = instances_ * executable_.blueprint.cost;
    const uint64_t ahead = executable_.blueprint.reads_abreast ? 0 : 2 * leaf_;
    team_.share(items, work, [&](Runner& runner, uint64_t first, uint64_t count) {
      runner.bind(executable_, step_, {.prefetches = true, .elements_ahead = ahead});
      for (uint64_t item = first; item < first + count; item++) job(runner, item);
    });
  }

  // A load waits for recent stores to the same place in any page. So a leaf starts at a chosen
  // distance, within a page, from the stream's element for this instance.
  std::byte* place_leaf(Runner& runner, uint64_t bytes, uint64_t instance,
                        uint64_t distance) const {
    std::byte* page = runner.leaf.reserve(bytes + kPage);
    if (executable_.blueprint.streams.empty()) return page;
    const Stream& stream = executable_.blueprint.streams.front();
    const auto first =
        reinterpret_cast<uintptr_t>(host::pointer_to(step_.operands[stream.binding].first));
    return page +
           (first + instance * stream.element_size + distance) % kPage / kCacheLine * kCacheLine;
  }

  void reserve_partials(uint64_t count) {
    partials_ = team_.leader().partials.reserve(partial_bytes(count, size_) +
                                                (targets_.size() - 1) * kCacheLine);
    partial_count_ = count;
  }

  // Each row is folded into the one before, a strip at a time. Returns the length that is left.
  uint64_t accumulate_columns(const Tier& tier) {
    const uint64_t groups = divide_up(tier.length, kDepth);
    const uint64_t strips = divide_up(tier.inner, leaf_);
    reserve_partials(tier.outer * groups * tier.inner);
    for_each_item(tier.outer * groups * strips, [&](Runner& runner, uint64_t item) {
      const uint64_t group = item / strips;
      const uint64_t column = item % strips * leaf_;
      const uint64_t top = group % groups * kDepth;
      const uint64_t first = (group / groups * tier.length + top) * tier.inner + column;
      runner.run_down(first_instance_ + first, std::min(leaf_, tier.inner - column),
                      std::min(kDepth, tier.length - top), tier.inner,
                      partials_ + (group * tier.inner + column) * size_);
    });
    return groups;
  }

  // A leaf is filled with consecutive elements and then folded. It holds several short runs, or
  // part of a long one; if order is free, many parts are accumulated in it first. Returns the
  // length that is left.
  uint64_t fold_leaves(const Tier& tier) {
    const Leaves leaves = leaves_of(tier, executable_.blueprint, leaf_);
    const uint64_t parts = leaves.parts;
    const uint64_t items = divide_up(tier.outer, leaves.runs) * parts;
    const bool may_go_abreast =
        executable_.blueprint.reads_abreast && parts >= kManyParts && tier.inner == 1 &&
        leaves.rows % kTurn == 0 && targets_.size() == 1 && !executable_.blueprint.box &&
        leaves.rows * size_ <= kLeafBytes && executable_.blueprint.streams.size() == 1;
    const uint64_t at_once = may_go_abreast ? kAbreast : 1;

    reserve_partials(tier.outer * parts * tier.inner);
    for_each_item(divide_up(items, at_once), [&](Runner& runner, uint64_t index) {
      const uint64_t first = index * at_once;
      const bool are_whole = (first % parts + at_once) * leaves.span <= tier.length;
      if (may_go_abreast && are_whole && runner.is_seamless())
        return run_abreast(runner, leaves, first);
      for (uint64_t item = first; item < std::min(first + at_once, items); item++) {
        run_item(runner, leaves, item);
      }
    });
    return parts;
  }

  void run_item(Runner& runner, const Leaves& leaves, uint64_t item) const {
    const Tier& tier = leaves.tier;
    const uint64_t run = item / leaves.parts * leaves.runs;
    const uint64_t runs = std::min(leaves.runs, tier.outer - run);
    const uint64_t part = item % leaves.parts;
    const uint64_t rows = std::min(leaves.span, tier.length - part * leaves.span);
    const uint64_t first = first_instance_ + (run * tier.length + part * leaves.span) * tier.inner;
    const uint64_t room = std::max(leaves.rows * tier.inner, kResultsApart);
    std::byte* leaf =
        place_leaf(runner, (executable_.blueprint.box ? 2 : 1) * room * size_, first, 0);
    const bool goes_down = rows > leaves.rows && runner.is_seamless() && !executable_.blueprint.box;
    const uint64_t fillings = goes_down ? rows / leaves.rows : 0;
    const uint64_t width = leaves.rows * tier.inner;
    if (goes_down) runner.run_down(first, width, fillings, width, leaf);
    for (uint64_t row = fillings * leaves.rows; row < rows; row += leaves.rows) {
      const uint64_t count = runs * std::min(leaves.rows, rows - row) * tier.inner;
      if (executable_.blueprint.box) {
        run_in_box(runner, first + row, count, leaf, row > 0);
      } else if (row > 0 && count == width && 2 * width <= kResultsApart &&
                 has_costly_tails(runner)) {
        runner.run(first + row * tier.inner, count, leaf, false, width);
        fold_into_leaves(runner, leaf, width);
      } else {
        runner.run(first + row * tier.inner, count, leaf, row > 0);
      }
    }
    fold_leaf(runner, leaf, {runs, std::min(leaves.rows, rows), tier.inner},
              run * leaves.parts + part);
  }

  // A row's last gang can overlap the one before it only if it accumulates nothing.
  bool has_costly_tails(const Runner& runner) const {
    const uint64_t row = step_.space.extents[0];
    const uint64_t lanes = executable_.blueprint.lanes;
    return !runner.is_seamless() && row > lanes && row <= kLongestCostlyRow && row % lanes != 0 &&
           size_ <= kMaxWideFoldBytes;
  }

  // Folds into each target's leaf the elements that lie straight after it.
  void fold_into_leaves(Runner& runner, std::byte* leaf, uint64_t width) const {
    for (size_t target = 0; target < targets_.size(); target++) {
      runner.fold(leaf, leaf, 1, 2, width, target);
      leaf += kResultsApart * targets_[target].element_size;
    }
  }

  // Takes instances by their numbers in the box. Those outside it run with the row before them, and
  // their elements go to a second leaf that is never read.
  void run_in_box(Runner& runner, uint64_t first, uint64_t count, std::byte* leaf,
                  bool accumulates) const {
    const ir::Box box = counted_box(executable_.blueprint.box, step_);
    const auto in_space = [&](uint64_t number) {
      return number_in_space(number, box, step_.space);
    };
    const auto run_outside = [&](uint64_t begin, uint64_t end) {
      for (; begin < end; begin += leaf_)
        runner.run(begin, std::min(leaf_, end - begin), leaf + kResultsApart * size_, false);
    };
    if (first == 0) run_outside(0, in_space(0));
    const uint64_t width = box.shape.extents[0];
    for (uint64_t done = 0; done < count;) {
      const uint64_t start = in_space(first + done);
      const uint64_t length = std::min(count - done, width - (first + done) % width);
      runner.run(start, length, leaf, accumulates, done);
      done += length;
      run_outside(start + length, in_space(first + done));
    }
  }

  // A core fetches several streams of addresses faster than one, so whole parts fill their leaves
  // by turns. Each leaf still gets the same elements in the same order.
  void run_abreast(Runner& runner, const Leaves& leaves, uint64_t item) const {
    const Abreast abreast{kAbreast, leaves.span, leaves.rows * size_};
    const uint64_t first = first_instance_ + item / leaves.parts * leaves.tier.length +
                           item % leaves.parts * leaves.span;
    std::byte* leaf = place_leaf(runner, kAbreast * abreast.pitch, first, kPage / 4);
    for (uint64_t done = 0; done < leaves.span; done += kTurn) {
      runner.run_abreast(abreast, first + done, kTurn, leaf + (done & (leaves.rows - 1)) * size_,
                         done >= leaves.rows);
    }
    for (uint64_t i = 0; i < kAbreast; i++) {
      fold_leaf(runner, leaf + i * abreast.pitch, {.length = leaves.rows}, item + i);
    }
  }

  void fold_leaf(Runner& runner, std::byte* leaf, Tier filled, uint64_t partial) const {
    std::byte* room = partials_;
    for (size_t target = 0; target < targets_.size(); target++) {
      const uint64_t size = targets_[target].element_size;
      uint64_t length = filled.length;
      for (; length > kFanIn; length = divide_up(length, kFanIn)) {
        runner.fold(leaf, leaf, filled.outer, length, filled.inner, target);
      }
      runner.fold(leaf, room + partial * filled.inner * size, filled.outer, length, filled.inner,
                  target);
      leaf += kResultsApart * size;
      room += partial_bytes(partial_count_, size);
    }
  }

  void fold_partials(Tier tier, Partials& partials) {
    const uint64_t row_bytes = tier.inner * partials.size;
    while (tier.length > 1) {
      const uint64_t groups = divide_up(tier.length, kFanIn);
      const bool by_groups = tier.outer == 1;
      const auto fold = [&](Runner& runner, uint64_t first, uint64_t count) {
        runner.bind(executable_, step_);
        if (by_groups) {
          runner.fold(partials.now + first * kFanIn * row_bytes, partials.spare + first * row_bytes,
                      1, std::min(count * kFanIn, tier.length - first * kFanIn), tier.inner,
                      partials.target);
        } else {
          runner.fold(partials.now + first * tier.length * row_bytes,
                      partials.spare + first * groups * row_bytes, count, tier.length, tier.inner,
                      partials.target);
        }
      };
      team_.share(by_groups ? groups : tier.outer, tier.count() * kFoldWorkPerElement, fold);
      std::swap(partials.now, partials.spare);
      tier.length = groups;
    }
  }

  // Copies the results to the target's elements from `first` on.
  void deliver(const Partials& partials, uint64_t first, uint64_t count) const {
    const plan::Operand& target = step_.operands[targets_[partials.target].binding];
    const plan::Extents& extents = target.shape.extents;
    for (uint64_t done = 0; done < count;) {
      uint64_t rest = first + done;
      const uint64_t run = std::min(count - done, extents[0] - rest % extents[0]);
      uint64_t element = 0;
      for (uint32_t axis = 0; rest != 0; rest /= extents[axis++]) {
        element += rest % extents[axis] * target.stride(axis);
      }
      std::memcpy(host::pointer_to(target.first) + element * partials.size,
                  partials.now + done * partials.size, run * partials.size);
      done += run;
    }
  }

  const Executable& executable_;
  const plan::Step& step_;
  const Team& team_;
  std::span<const Stream> targets_;
  uint64_t size_;  // of an element of each, in bytes
  uint64_t leaf_;  // elements
  uint64_t first_instance_ = 0;
  uint64_t instances_ = 0;
  std::byte* partials_ = nullptr;  // each target's in turn
  uint64_t partial_count_ = 0;
};

}  // namespace

ir::Box counted_box(std::optional<uint32_t> box, const plan::Step& step) {
  return box ? ir::box_in(step.space, step.scalars + *box) : ir::Box{.shape = step.space};
}

// A fold leaves at most half of them.
uint64_t partial_bytes(uint64_t count, uint64_t size) {
  return round_up((count + count / 2) * size, kCacheLine);
}

uint64_t large_partials(const Executable& executable, const plan::Step& step) {
  const Blueprint& blueprint = executable.blueprint;
  const uint64_t size = element_bytes(blueprint);
  if (partial_bytes(step.space.count(), size) <= kMaxKeptBytes) return 0;
  const Tiers tiers = tiers_of(step.space, step.operands[blueprint.target->binding].shape);
  if (tiers.slabs() >= kManySlabs) return 0;
  const Tier& first = tiers.list[0];
  const uint64_t left = first.inner >= kManyColumns
                            ? divide_up(first.length, kDepth)
                            : leaves_of(first, blueprint, leaf_length(blueprint, step)).parts;
  const uint64_t bytes = partial_bytes(first.outer * left * first.inner, size);
  return bytes > kMaxKeptBytes ? bytes : 0;
}

void run_reduction(const Executable& executable, const plan::Step& step, const Team& team) {
  if (is_row_reduction(executable.blueprint, step))
    return run_row_reduction(executable, step, team);
  const plan::Operand& target = step.operands[executable.blueprint.target->binding];
  const Tiers tiers = tiers_of(counted_box(executable.blueprint.box, step).shape, target.shape);
  const uint64_t slabs = tiers.slabs();
  if (slabs < kManySlabs) return Reducer(executable, step, team).run(tiers, 0, slabs);

  // Taking a few slabs through all the tiers at a time keeps their partial results in the cache.
  const uint64_t instances = step.space.count();
  const uint64_t at_once = divide_up(kInstancesAtOnce, instances / slabs);
  const auto reduce_slabs = [&](Runner& runner, uint64_t first, uint64_t count) {
    const Team alone(runner);
    for (uint64_t done = 0; done < count; done += at_once) {
      Reducer(executable, step, alone).run(tiers, first + done, std::min(at_once, count - done));
    }
  };
  team.share(slabs, instances * executable.blueprint.cost, reduce_slabs);
}

TotalParts parts_of_total(const Blueprint& blueprint, uint64_t instances) {
  const Leaves leaves =
      leaves_of({.length = instances}, blueprint, ir::leaf_length(element_bytes(blueprint), true));
  return {leaves.rows, leaves.span};
}

void fold_parts(const Executable& executable, const plan::Step& step, Runner& runner,
                const TotalParts& parts, const InstanceRun& run, std::byte* partials) {
  Reducer(executable, step, Team(runner)).fold_parts(parts, run, partials);
}

void finish_total(const Executable& executable, const plan::Step& step, Runner& runner,
                  std::byte* partials, uint64_t count) {
  Reducer(executable, step, Team(runner)).finish_total(partials, count);
}

}  // namespace freshet::backend::cpu
