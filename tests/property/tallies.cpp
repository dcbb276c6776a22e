// Random programs that update small scatters atomically, or call collectives, after producers that
// may fuse with them.
#include "tallies.h"

#include <freshet/collectives.h>

#include "trial.h"

namespace freshet::test {
namespace {

using brook::Stream;

class RandomTallies {
 public:
  explicit RandomTallies(Trial& trial)
      : trial_(trial), count_(trial.among({300, 9000, 40'000}) + trial.below(70)) {}

  void run() {
    for (int calls = trial_.between(1, 3); calls > 0; calls--) {
      switch (trial_.below(11)) {
        case 0:
          trial_.one_in(4) ? update<int>(count_and_keep, bins()) : update<int>(count_keys, bins());
          break;
        case 1: update<int>(spread_over, bins()); break;
        case 2: update<float>(weigh_keys, trial_.between(1, 9), 16); break;
        case 3: update<Summary>(summarise_keys, bins()); break;
        case 4: fold_three(); break;
        case 5:
        case 8: cluster(); break;
        case 9: count_gathered(); break;
        case 6: count_by_histogram(); break;
        case 7: sum_up(); break;
        default: sort_and_compact(); break;
      }
    }
  }

 private:
  int bins() { return trial_.among({1, 7, 256, 3000, 70'000}); }

  template <class T>
  void observe(const Stream<T>& stream) {
    trial_.observe(stream, sizeof(T));
  }

  // A line, part of one, or a plane, which is stored or has yet to be computed.
  Stream<int> keys(bool is_line = false) {
    const bool is_plane = !is_line && trial_.one_in(4);
    Stream<int> made =
        is_plane ? brook::stream::create<int>(count_ / 50, 50) : brook::stream::create<int>(count_);
    scrambled(trial_.below(1000), trial_.among({1, 5, 100'000}), made);
    if (trial_.one_in(3)) made.finish();
    if (trial_.one_in(2)) stirred(made, trial_.below(9), 90'001, made);
    if (is_line || trial_.below(4) != 0) return made;
    return is_plane ? made.domain(int2(1, 1), int2(48, count_ / 50)) : made.domain(3, count_);
  }

  template <class T, class Kernel, class... Extents>
  void update(const Kernel& kernel, Extents... extents) {
    const Stream<T> target = brook::stream::create<T>(extents...);
    for (int calls = trial_.between(1, 2); calls > 0; calls--) kernel(keys(), target);
    observe(target);
  }

  void count_gathered() {
    const Stream<int> counts = brook::stream::create<int>(bins());
    const Stream<int> square = brook::stream::create<int>(300, 300);
    const Stream<int> list = keys(true);
    scrambled(3, 1000, square);
    count_run(keys(), list, counts);
    count_transposed(square, square, counts);
    observe(counts);
  }

  void fold_three() {
    const Stream<long> highest = brook::stream::create<long>(bins() + 2);
    const Stream<unsigned> masks = brook::stream::create<unsigned>(2, 4, 8);
    const Stream<int> parity = brook::stream::create<int>(1);
    masks.read(std::vector<unsigned>(masks.size(), ~0U).data());
    fold_bits(keys(), highest.domain(1, highest.size()), masks.domain(int3(2, 1, 0), int3(7, 4, 2)),
              parity);
    observe(highest);
    observe(masks);
    observe(parity);
  }

  // A row may be shorter than the kernels think, and is then clamped.
  void cluster() {
    const int width = trial_.among({8, 8, 9, 5});
    const int centres = trial_.among({1, 6});
    const Stream<int> rows = brook::stream::create<int>(count_, width);
    const Stream<int> table = brook::stream::create<int>(centres, width);
    const Stream<int> labels = brook::stream::create<int>(count_);
    const Stream<int> sums = brook::stream::create<int>(centres, 9);
    const Stream<unsigned> counts = brook::stream::create<unsigned>(centres);
    scrambled(1, 100, rows);
    scrambled(trial_.below(1000), 100, table);
    trial_.one_in(2) ? closest_row(rows, table, labels)
                     : best_match(rows, table, trial_.among({0, 3, 8}), labels);
    if (trial_.one_in(2)) histogram(labels, counts);
    if (trial_.below(4) != 0) {
      trial_.one_in(2) ? add_rows(rows, labels, sums) : add_whole_rows(rows, labels, sums);
    }
    observe(sums);
    observe(counts);
    observe(labels);
  }

  void count_by_histogram() {
    const Stream<unsigned> counts = brook::stream::create<unsigned>(bins() + 1);
    const Stream<int> items = keys();
    histogram(items, trial_.one_in(2) ? counts : counts.domain(1, counts.size()));
    observe(counts);
    if (trial_.one_in(2)) observe(items);
  }

  void sum_up() {
    const Stream<int> items = keys(true);
    const Stream<int> sums =
        trial_.one_in(2) ? items : Stream<int>(brook::stream::create<int>(count_));
    trial_.one_in(2) ? inclusive_sum(items, sums) : exclusive_sum(items, sums, trial_.below(9));
    observe(sums);
    if (trial_.one_in(2)) observe(items);
  }

  void sort_and_compact() {
    const Stream<int> items = keys(true);
    const Stream<int> keep = brook::stream::create<int>(count_);
    const Stream<unsigned> kept = brook::stream::create<unsigned>(1);
    const int half = count_ / 2;
    if (trial_.one_in(2)) sort_by_key(items.domain(0, half), items.domain(half, 2 * half));
    stirred(items, 1, 2, keep);
    compact(items, keep, items, kept);
    observe(items);
    observe(kept);
  }

  Trial& trial_;
  int count_;
};

}  // namespace

void run_random_tallies(Trial& trial) { RandomTallies(trial).run(); }

}  // namespace freshet::test
