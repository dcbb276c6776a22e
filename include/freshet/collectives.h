// Scans, sorts, histograms, sums by key and compaction.
//
// A stream or domain of any rank counts as one line, in row-major order, and an output may also be
// an input. Like kernel calls these do not wait, and a mistake marks their outputs with an error.
#ifndef FRESHET_COLLECTIVES_H
#define FRESHET_COLLECTIVES_H

#include <stddef.h>

#include <type_traits>
#include <utility>

#include "../brook/Stream.h"
#include "module.h"

namespace freshet {

enum Order { kAscending, kDescending };

namespace detail {

using brook::detail::View;

// With no `op` it adds. With no `initial` it is inclusive.
FRESHET_API void scan(brook::detail::Kernel* op, View* items, View* results, const void* initial,
                      const TypedArgument* extras, size_t extra_count);
// An exclusive sum from a Scalar of the results' type.
FRESHET_API void sum_from(View* items, View* results, const AnyScalar& initial);
// `values` counts only if `has_values`. No bits stands for all.
FRESHET_API void sort(View* keys, View* values, bool has_values, Order order, unsigned bits);
FRESHET_API void histogram(View* items, View* counts);
FRESHET_API void histogram(View* items, double low, double high, View* counts);
FRESHET_API void histogram(View* items, long double low, long double high, View* counts);
FRESHET_API void sum_by_key(View* keys, View* values, View* sums);
FRESHET_API void histogram(View* items, double low, double high, View* weights, View* sums);
FRESHET_API void histogram(View* items, long double low, long double high, View* weights,
                           View* sums);
FRESHET_API size_t compact(View* items, View* keep, View* results);
FRESHET_API void compact(View* items, View* keep, View* results, View* count);

// Keeps a parameter out of deduction.
template <class Type>
using Given = typename std::enable_if<true, Type>::type;

// A type that holds the bounds of a histogram. For integers it holds every signed and unsigned one.
template <class Item>
using Level =
    typename std::conditional<std::is_floating_point<Item>::value, double, long double>::type;

template <class Item, class Low, class High>
void check_bounds() {
  static_assert(std::is_arithmetic<Item>::value, "the items of a histogram must be numbers");
  static_assert(
      std::is_floating_point<Item>::value ||
          !std::is_floating_point<decltype(+std::declval<Low>() + std::declval<High>())>::value,
      "a histogram of integers has integer bounds: for 0 to 10, give 0 and 11");
}

// A kernel that is generic or overloaded has a declaration for each pair of types.
template <class Op, class Items, class Results>
auto declaration_of(const Op& op, const Items& /*items*/, const Results& /*results*/)
    -> decltype(op.declaration()) {
  return op.declaration();
}

template <class Op, class Items, class Results>
auto declaration_of(const Op& op, const Items& items, const Results& results)
    -> decltype(op.folding(items, results)) {
  return op.folding(items, results);
}

template <class Op, class Items, class Results, class... Extras>
void scan_with(const Op& op, const Items& items, const Results& results, const void* initial,
               const Extras&... extras) {
  // The spare entry keeps the array legal where there are none.
  const TypedArgument arguments[] = {typed(extras, std::is_base_of<brook::stream, Extras>())...,
                                     TypedArgument()};
  scan(&declaration_of(op, items, results), items.view(), results.view(), initial, arguments,
       sizeof...(Extras));
}

}  // namespace detail

// results[i] is the fold of items 0 to i by the reduce kernel `op`, which need not commute. The
// extras are its constants and gathers, in order.
template <class Op, class Item, class Result, class... Extras>
void inclusive_scan(const Op& op, const brook::Stream<Item>& items,
                    const brook::Stream<Result>& results, const Extras&... extras) {
  detail::scan_with(op, items, results, nullptr, extras...);
}

// results[i] is the fold of `initial` and the items before i.
template <class Op, class Item, class Result, class... Extras>
void exclusive_scan(const Op& op, const brook::Stream<Item>& items,
                    const brook::Stream<Result>& results, const detail::Given<Result>& initial,
                    const Extras&... extras) {
  detail::scan_with(op, items, results, &initial, extras...);
}

// The same with addition, on numbers and vectors. Each item is first converted to a Result, which
// must have room for it. Sums of floats do not drift, and never fall while the items are positive.
template <class Item, class Result>
void inclusive_sum(const brook::Stream<Item>& items, const brook::Stream<Result>& results) {
  detail::scan(nullptr, items.view(), results.view(), nullptr, nullptr, 0);
}

template <class Item, class Result>
void exclusive_sum(const brook::Stream<Item>& items, const brook::Stream<Result>& results,
                   const detail::Given<Result>& initial = Result()) {
  detail::scan(nullptr, items.view(), results.view(), &initial, nullptr, 0);
}

// It waits for the Scalar, whose derivative a tape keeps.
template <class Item, class Result>
void exclusive_sum(const brook::Stream<Item>& items, const brook::Stream<Result>& results,
                   const Scalar<Result>& initial) {
  detail::sum_from(items.view(), results.view(), initial);
}

// Stable, and in place. The two zeros are equal, and NaNs come last in either order. If `bits` is
// given, only so many low bits of each integer count, which is faster.
template <class Key>
void sort(const brook::Stream<Key>& keys, Order order = kAscending, unsigned bits = 0) {
  static_assert(std::is_arithmetic<Key>::value, "the keys of a sort must be numbers");
  detail::sort(keys.view(), nullptr, false, order, bits);
}

// The same, and each value moves with its key.
template <class Key>
void sort_by_key(const brook::Stream<Key>& keys, const brook::stream& values,
                 Order order = kAscending, unsigned bits = 0) {
  static_assert(std::is_arithmetic<Key>::value, "the keys of a sort must be numbers");
  detail::sort(keys.view(), values.view(), true, order, bits);
}

// counts[b] becomes the number of items that equal b. Other items are ignored.
template <class Item>
void histogram(const brook::Stream<Item>& items, const brook::Stream<unsigned>& counts) {
  static_assert(std::is_integral<Item>::value, "give a histogram of floats its bounds");
  detail::histogram(items.view(), counts.view());
}

// The same for bins of one width, from `low` up to but not including `high`.
template <class Item, class Low, class High>
void histogram(const brook::Stream<Item>& items, Low low, High high,
               const brook::Stream<unsigned>& counts) {
  detail::check_bounds<Item, Low, High>();
  typedef detail::Level<Item> Level;
  detail::histogram(items.view(), static_cast<Level>(low), static_cast<Level>(high), counts.view());
}

// sums[k] becomes the sum of the values whose key is k. Other keys are ignored. The values are
// numbers or vectors, in a stream of the keys' shape, and each is first converted to a Sum. Sums of
// floats do not drift, and have the same bits in any order.
template <class Key, class Value, class Sum>
void sum_by_key(const brook::Stream<Key>& keys, const brook::Stream<Value>& values,
                const brook::Stream<Sum>& sums) {
  static_assert(std::is_integral<Key>::value, "keys must be integers; see histogram for floats");
  detail::sum_by_key(keys.view(), values.view(), sums.view());
}

// The same for the weights of the items in each bin of a histogram.
template <class Item, class Low, class High, class Weight, class Sum>
void histogram(const brook::Stream<Item>& items, Low low, High high,
               const brook::Stream<Weight>& weights, const brook::Stream<Sum>& sums) {
  detail::check_bounds<Item, Low, High>();
  typedef detail::Level<Item> Level;
  detail::histogram(items.view(), static_cast<Level>(low), static_cast<Level>(high), weights.view(),
                    sums.view());
}

// Copies the items whose flag in `keep` is not zero to the start of `results`, in order, and leaves
// the rest of that alone. Waits, and returns their number. If they do not all fit, the first do,
// and `results` is marked with an error.
template <class Item, class Flag>
size_t compact(const brook::Stream<Item>& items, const brook::Stream<Flag>& keep,
               const brook::Stream<Item>& results) {
  static_assert(std::is_arithmetic<Flag>::value, "the flags of a compaction must be numbers");
  return detail::compact(items.view(), keep.view(), results.view());
}

// The same without waiting: the number goes to a stream of one element. Items that did not fit
// are an error by the next wait, unless `results` is empty and so only the number is wanted.
template <class Item, class Flag>
void compact(const brook::Stream<Item>& items, const brook::Stream<Flag>& keep,
             const brook::Stream<Item>& results, const brook::Stream<unsigned>& count) {
  static_assert(std::is_arithmetic<Flag>::value, "the flags of a compaction must be numbers");
  detail::compact(items.view(), keep.view(), results.view(), count.view());
}

}  // namespace freshet

#endif
