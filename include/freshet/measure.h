// Ready-made reductions, each one pass that fuses with the kernels before it, and a series that
// keeps their results on the device.
//
// The form that returns its result waits. The form with a target does not; as in any reduction,
// each element of the target receives one block of the items.
#ifndef FRESHET_MEASURE_H
#define FRESHET_MEASURE_H

#include <stdint.h>

#include <type_traits>
#include <vector>

#include "../brook/Stream.h"

namespace freshet {

// A NaN spoils the sums, and is passed over by `min` and `max`. Of no items, `count`, `sum` and
// `sum_of_squares` are 0, and the rest is NaN.
struct Summary {
  uint64_t count;
  double sum;
  double sum_of_squares;
  double min;
  double max;
  // The same sums of each item less `min`, which keep their digits however far that is from zero.
  double excess;
  double squared_excess;

  double mean() const { return sum / static_cast<double>(count); }

  // Of the population.
  double variance() const {
    const double mean_excess = excess / static_cast<double>(count);
    const double result = squared_excess / static_cast<double>(count) - mean_excess * mean_excess;
    return result < 0 ? 0 : result;
  }
};

template <class Item>
struct Extremum {
  Item value;
  uint64_t index;  // of its first occurrence, in row-major order; UINT64_MAX if all are NaN
};

// For <freshet/files.h>.
template <class Field>
void freshet_fields(Summary& summary, Field& field) {
  field("count", summary.count);
  field("sum", summary.sum);
  field("sum_of_squares", summary.sum_of_squares);
  field("min", summary.min);
  field("max", summary.max);
  field("excess", summary.excess);
  field("squared_excess", summary.squared_excess);
}

template <class Item, class Field>
void freshet_fields(Extremum<Item>& extremum, Field& field) {
  field("value", extremum.value);
  field("index", extremum.index);
}

namespace detail {

template <class Item, bool IsVector = brook::detail::IsVector<Item>::value>
struct TotalOf {
  static_assert((std::is_integral<Item>::value || brook::detail::IsReal<Item>::value) &&
                    sizeof(Item) <= 8,
                "to measure structs, write a reduce kernel");
  using Integer =
      typename std::conditional<brook::detail::IsSigned<Item>::value, long, ulong>::type;
  using Type = typename std::conditional<std::is_integral<Item>::value, Integer, double>::type;
  static constexpr unsigned kComponents = 1;
};

template <class Item>
struct TotalOf<Item, true> {
  using Scalar = typename brook::detail::ScalarOf<Item>::Type;
  static constexpr unsigned kComponents = sizeof(Item) / sizeof(Scalar);
  using Type = brook::detail::VectorOf<typename TotalOf<Scalar>::Type, kComponents>;
};

enum class Measure { Sum, Summarise, Argmin, Argmax };

FRESHET_API void measure(Measure what, const brook::stream& items,
                         brook::detail::Component component, unsigned components,
                         brook::detail::Argument target);

template <Measure What, class Item>
void measure(const brook::Stream<Item>& items, brook::detail::Argument target) {
  static_assert(What == Measure::Sum || TotalOf<Item>::kComponents == 1, "vectors have only a sum");
  measure(What, items, brook::detail::ComponentOf<Item>::get(), TotalOf<Item>::kComponents, target);
}

template <Measure What, class Result, class Item>
Result measured(const brook::Stream<Item>& items) {
  Result result = Result();
  measure<What>(items, {nullptr, &result, sizeof result});
  return result;
}

// From now on it moves to the device of whatever is put in it.
FRESHET_API void let_roam(const brook::stream& results);

}  // namespace detail

// double for floats, and 64 bits for integers; a vector of those for a vector.
template <class Item>
using Total = typename detail::TotalOf<Item>::Type;

template <class Item>
Total<Item> sum(const brook::Stream<Item>& items) {
  return detail::measured<detail::Measure::Sum, Total<Item>>(items);
}

template <class Item>
void sum(const brook::Stream<Item>& items, const brook::Stream<Total<Item>>& target) {
  detail::measure<detail::Measure::Sum>(items, {target.view(), nullptr, 0});
}

template <class Item>
Summary summarise(const brook::Stream<Item>& items) {
  return detail::measured<detail::Measure::Summarise, Summary>(items);
}

template <class Item>
void summarise(const brook::Stream<Item>& items, const brook::Stream<Summary>& target) {
  detail::measure<detail::Measure::Summarise>(items, {target.view(), nullptr, 0});
}

template <class Item>
Extremum<Item> argmin(const brook::Stream<Item>& items) {
  return detail::measured<detail::Measure::Argmin, Extremum<Item>>(items);
}

template <class Item>
void argmin(const brook::Stream<Item>& items, const brook::Stream<Extremum<Item>>& target) {
  detail::measure<detail::Measure::Argmin>(items, {target.view(), nullptr, 0});
}

template <class Item>
Extremum<Item> argmax(const brook::Stream<Item>& items) {
  return detail::measured<detail::Measure::Argmax, Extremum<Item>>(items);
}

template <class Item>
void argmax(const brook::Stream<Item>& items, const brook::Stream<Extremum<Item>>& target) {
  detail::measure<detail::Measure::Argmax>(items, {target.view(), nullptr, 0});
}

// A result for each step of a loop, kept on the device so that the loop never waits. That is
// the device of the items, whichever this thread uses.
template <class Result>
class Series {
 public:
  // A new last element, as the target of any reduction. Use it before asking for the next.
  brook::Stream<Result> next() {
    if (size_ == results_.size()) {
      const brook::Stream<Result> larger = with_room_for(2 * size_);
      larger.domain(0, size_).assign(results_);
      results_ = larger;
    }
    size_++;
    return results_.domain(size_ - 1, size_);
  }

  size_t size() const { return size_; }

  // Waits, and downloads all of them at once.
  std::vector<Result> fetch() const {
    std::vector<Result> values(size_);
    if (size_ > 0) results_.domain(0, size_).write(values.data());
    return values;
  }

  Series() = default;
  Series(Series&&) = default;
  Series& operator=(Series&&) = default;

 private:
  static brook::Stream<Result> with_room_for(size_t count) {
    brook::Stream<Result> results = brook::stream::create<Result>(count);
    detail::let_roam(results);
    return results;
  }

  brook::Stream<Result> results_ = with_room_for(1024);
  size_t size_ = 0;
};

}  // namespace freshet

#endif
