// Runs part of a step on one thread, by cutting it into tiles for the compiled code.
#pragma once

#include <memory>
#include <vector>

#include "backend/cpu/executable.h"

namespace freshet::backend::cpu {

plan::Extents position_of(uint64_t instance, const plan::Extents& space);

// Of the instance with this number in the box. The end of the box is the end of the space.
uint64_t number_in_space(uint64_t instance, const ir::Box& box, const plan::Shape& space);

// Of instances in row-major order.
struct InstanceRun {
  uint64_t first;
  uint64_t count;
};

View view_of(const plan::Operand& table, uint64_t element_size);

// Memory that is kept between steps, so that the steady state allocates nothing.
class Scratch {
 public:
  // Starts on a cache line. Growing loses the contents. Throws OutOfMemory.
  std::byte* reserve(uint64_t bytes) {
    if (bytes > size_) grow(bytes);
    return buffer_ ? buffer_->host : nullptr;
  }
  void release_if_above(uint64_t bytes);

 private:
  void grow(uint64_t bytes);

  std::unique_ptr<Buffer> buffer_;
  uint64_t size_ = 0;
};

// How a step's streams should move.
struct Traffic {
  bool prefetches = false;
  bool streams_stores = false;  // outputs bypass the cache
  uint64_t elements_ahead = 0;  // how far to prefetch, if not as is usual
};

// In elements. Leaves so far apart do not lie at one place in their pages.
inline constexpr uint64_t kResultsApart = 2560;

struct Abreast {
  uint64_t runs;
  uint64_t distance;  // in instances, from each run to the next
  uint64_t pitch;     // in bytes, between their partial results
};

// Instances are numbered in row-major order.
class alignas(kCacheLine) Runner {
 public:
  // Both must outlive the calls below.
  void bind(const Executable& executable, const plan::Step& step, Traffic traffic = {});
  // Until the next `bind`.
  void replace_table(uint32_t binding, const View& view) { views_[binding] = view; }

  void run(uint64_t first, uint64_t count);
  // A rectangle inside one layer of a space that has several rows, for a kernel that uses
  // positions.
  void run_box(uint64_t first, uint64_t width, uint64_t rows);
  // For a reduction: the instances' elements go to `count` partial results, as Tile describes.
  // Those of each further target follow, after room for kResultsApart.
  void run(uint64_t first, uint64_t count, std::byte* results, bool accumulates,
           uint64_t first_result = 0);
  // Whether the step can be taken as one long row, at any place in which the kernel does the same.
  bool is_seamless() const { return is_flat_ && !executable_->blueprint.uses_position; }
  // For such a reduction: `run` for several runs at once.
  void run_abreast(const Abreast& abreast, uint64_t first, uint64_t count, std::byte* results,
                   bool accumulates);
  // For another reduction: a rectangle inside one layer, whose partial results lie row after row.
  void run_box(uint64_t first, uint64_t width, uint64_t rows, std::byte* results,
               bool accumulates) {
    run(first, 0, results, accumulates);
    run_box(first, width, rows);
  }
  // For a reduction: folds runs of `width` instances, `distance` apart, in turn into one row of
  // partial results.
  void run_down(uint64_t first, uint64_t width, uint64_t runs, uint64_t distance,
                std::byte* results);
  // For a kernel with no streams and no positions: runs one gang, with these scalars.
  void run_gang(const std::byte* own_scalars);
  // Needs no `bind`: runs a whole step of Lines, given where each of the blueprint's streams
  // starts.
  void run_line(const Executable& executable, uint32_t length, std::byte* const* streams,
                const std::byte* own_scalars);
  // See FoldFunction.
  void fold(const std::byte* from, std::byte* to, uint64_t outer, uint64_t length, uint64_t inner,
            size_t target = 0) {
    executable_->folds[target](&tile_, from, to, outer, length, inner);
  }

  // For a reduction's use.
  Scratch leaf;
  Scratch partials;
  // For a sweep's, or a slab of rows'.
  Scratch planes;
  Scratch spaced;
  // For groups'.
  Scratch scalars;
  // For those of panels.h.
  Scratch panels;

 private:
  // Where a stream really is, while its view shows a copy.
  struct Home {
    std::byte* first;
    uint64_t pitch;
  };

  template <class Visit>
  void for_each_stream(const Visit& visit) const;
  void prepare(const Executable& executable, const std::byte* own_scalars,
               const plan::Extents& space, Traffic traffic);
  void run_rectangle(uint64_t x, uint64_t width, uint64_t rows);
  void view_streams(uint64_t x, uint64_t width, uint64_t rows, uint64_t flat_pitch);
  // False, with nothing done, if the runs are no rectangle of whole gangs.
  bool run_down_in_tiles(uint64_t first, uint64_t width, uint64_t runs, uint64_t distance,
                         std::byte* results);
  void run_views(uint64_t width, uint64_t rows);
  void run_tile(uint64_t width, uint64_t rows, uint32_t active_lanes, bool streams_stores = false);
  void move_right(uint64_t columns);
  void run_staged(uint32_t width, uint64_t rows);
  // Whether running an instance twice is the same as running it once.
  bool is_repeatable() const;
  bool stores_are_aligned(uint64_t rows) const;

  const Executable* executable_ = nullptr;
  const plan::Step* step_ = nullptr;
  bool is_flat_ = false;  // the space can be taken as one long row
  Traffic traffic_;
  std::byte* results_ = nullptr;
  uint64_t results_done_ = 0;
  Tile tile_{};
  std::vector<View> views_;
  std::vector<Home> homes_;
  Scratch staging_;
  Scratch arrays_;
};

}  // namespace freshet::backend::cpu
