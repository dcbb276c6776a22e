// Random loops whose steps end in several totals: of stencils, of their interiors, and beside
// stored outputs, over shapes on both sides of what decides a tree.
#include <freshet/scalar.h>

#include <functional>
#include <utility>

#include "totals.h"
#include "trial.h"

namespace freshet::test {
namespace {

class RandomTotals {
 public:
  explicit RandomTotals(Trial& trial) : trial_(trial) {
    const unsigned width = trial.among({40, 64, 128, 131, 260});
    const unsigned height = trial.among({31, 64, 75});
    switch (trial.below(6)) {
      case 0: extents_ = {width * height * trial.among({3, 8})}; break;
      case 1: extents_ = {width, height, 3}; break;
      default: extents_ = {width, 2 * height}; break;
    }
    is_inside_ = extents_.size() == 2 && trial.one_in(3);
    for (Ints* grid : {&now_, &next_, &other_}) *grid = filled(extents_);
    table_ = filled({8});
  }

  void run() {
    std::vector<std::function<void()>> body;
    for (int steps = trial_.among({0, 1, 1, 1, 2}); steps > 0; steps--) {
      if (trial_.one_in(3)) body.emplace_back([this] { scaled_sum(3, now_, other_, now_); });
      body.push_back(step());
    }
    if (trial_.one_in(3)) body.emplace_back([this] { scaled_sum(5, now_, other_, other_); });
    std::vector<int> kinds(trial_.between(1, 3));
    for (int& kind : kinds) kind = trial_.below(8);
    const int whole_kind = trial_.below(4);  // beside those of the interior
    const bool of_change = trial_.one_in(2);
    const bool waits_each_trip = trial_.one_in(2);

    Ints changes = like<int>(part_of(now_));
    for (int trips = trial_.between(1, 3); trips > 0; trips--) {
      for (const auto& part : body) part();
      if (of_change) change(part_of(now_), part_of(next_), changes);
      for (const int kind : kinds) take_total(kind, of_change ? changes : part_of(now_));
      if (is_inside_) take_total(whole_kind, now_);
      if (waits_each_trip) observe_totals();
    }
    observe_totals();
    for (const Ints* grid : {&now_, &next_, &other_, &changes}) {
      if (trial_.one_in(2)) trial_.observe(*grid, sizeof(int));
    }
    if (!is_inside_ && trial_.one_in(2)) descend();
  }

 private:
  using Ints = brook::Stream<int>;

  Ints filled(std::vector<unsigned> extents) {
    Ints grid(extents.size(), extents.data());
    std::vector<int> values(grid.size());
    for (int& value : values) value = trial_.below(1 << 20);
    grid.read(values.data());
    return grid;
  }

  template <class T>
  brook::Stream<T> like(const Ints& grid) const {
    std::vector<unsigned> extents = extents_;
    if (grid.size() != now_.size()) extents = {extents[0] - 2, extents[1] - 2};
    return brook::Stream<T>(extents.size(), extents.data());
  }

  Ints part_of(const Ints& grid) const {
    if (!is_inside_) return grid;
    return grid.domain(int2(1, 1),
                       int2(static_cast<int>(extents_[0]) - 1, static_cast<int>(extents_[1]) - 1));
  }

  std::function<void()> step() {
    return [this, kind = trial_.below(4)] {
      if (extents_.size() == 1) {
        along(now_, next_);
      } else if (extents_.size() == 3) {
        seven(now_, next_);
      } else if (is_inside_) {
        cross_inside(now_, part_of(next_));
      } else if (kind == 0) {
        torus(now_, next_);
      } else if (kind == 1) {
        costly(now_, table_, next_);
      } else {
        crosswise(now_, next_);
      }
      std::swap(now_, next_);
    };
  }

  // A total comes back as a constant, for a call that reads what it was taken of.
  void descend() {
    const std::function<void()> advance = trial_.one_in(2) ? step() : [this] {
      tripled(now_, next_);
      std::swap(now_, next_);
    };
    const int between = trial_.below(6);
    const bool waits = trial_.one_in(3);
    Scalar<int> factor;
    for (int trips = trial_.between(1, 4); trips > 0; trips--) {
      advance();
      sum_of_ints(now_, factor);
      if (waits) factor = static_cast<int>(factor);
      if (between == 0) scaled_sum(factor, next_, next_, next_);
      if (between == 1) scaled_sum(factor, now_, other_, other_);
      scaled_sum(factor, now_, other_, other_);
      scaled_sum(factor, next_, other_, trial_.one_in(2) ? now_ : other_);
    }
    for (const Ints* grid : {&other_, &now_, &next_}) trial_.observe(*grid, sizeof(int));
  }

  template <class T, class Reduce>
  void total(Reduce& reduce, const brook::Stream<T>& terms, uint64_t Digest::* part) {
    brook::Stream<T> result = brook::stream::create<T>(1);
    reduce(terms, result);
    pending_.emplace_back([this, result, part] {
      T value;
      result.write(&value);
      trial_.observe(&value, sizeof value, part);
    });
  }

  template <class T, class Map>
  brook::Stream<T> mapped(Map& map, const Ints& source) {
    brook::Stream<T> terms = like<T>(source);
    map(source, terms);
    return terms;
  }

  void take_total(int kind, const Ints& source) {
    constexpr auto kExact = &Digest::exact;
    constexpr auto kRounded = &Digest::approximate;
    switch (kind) {
      case 0: return total(sum_of_ints, source, kExact);
      case 1: return total(least_int, source, kExact);
      case 2: return total(greatest_float, mapped<float>(rounded, source), kExact);
      case 3: return total(sum_of_floats, mapped<float>(nibble, source), kExact);
      case 4: return total(composed, mapped<uint2>(as_step, source), kExact);
      case 5: return total(sum_of_doubles, mapped<double>(precise, source), kRounded);
      default: return total(sum_of_floats, mapped<float>(rounded, source), kRounded);
    }
  }

  void observe_totals() {
    for (const auto& observe : std::exchange(pending_, {})) observe();
  }

  Trial& trial_;
  std::vector<unsigned> extents_;  // x first
  bool is_inside_ = false;
  Ints now_, next_, other_, table_;
  std::vector<std::function<void()>> pending_;
};

}  // namespace

void run_random_totals(Trial& trial) { RandomTotals(trial).run(); }

}  // namespace freshet::test
