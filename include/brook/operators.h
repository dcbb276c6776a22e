// Brook's operations on whole streams.
#ifndef FRESHET_BROOK_OPERATORS_H
#define FRESHET_BROOK_OPERATORS_H

#include <type_traits>

#include "Stream.h"
#include "detail/legacy.h"

namespace brook {

// The extents, x first, and 0 beyond the rank. A domain gives those of its whole stream.
FRESHET_API float4 streamSize(const stream& of);

// Prints a line for each row on standard output, with two decimals.
inline void streamPrint(const stream& values, bool /*flatten*/ = false) {
  detail::print(values.view());
}

// As if for each position p in row-major order: results[p] = source[indices[p]], and then the
// reduce kernel `update` folds that value into the source's element. Indices are x first, and are
// rounded to the nearest and clamped.
template <class Reduction>
void streamGatherOp(const stream& results, const stream& indices, const stream& source,
                    const Reduction& update) {
  detail::gather_op(results.view(), indices.view(), source.view(), update.as_operator());
}

// Folds source[indices[p]] into results[p]. Despite its name it gathers, as BrookGPU's did.
template <class Reduction>
void streamScatterOp(const stream& results, const stream& indices, const stream& source,
                     const Reduction& fold) {
  detail::scatter_op(results.view(), indices.view(), source.view(), fold.as_operator());
}

namespace detail {

// What `iter T name<extents> = iter(start, end)` declares.
template <class Element>
Stream<Element> iterator(const Point& extents, const Element& start, const Element& end) {
  static_assert(ComponentOf<Element>::get().kind == Component::kReal &&
                    ComponentOf<Element>::get().bytes == sizeof(float),
                "an iterator holds float, float2, float3 or float4");
  Stream<Element> values(extents);
  fill_iterator(values.view(), reinterpret_cast<const float*>(&start),
                reinterpret_cast<const float*>(&end));
  return values;
}

}  // namespace detail
}  // namespace brook

#endif
