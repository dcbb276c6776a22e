// Every way of writing extents or a position, brought to the runtime's one form.
#ifndef FRESHET_BROOK_DETAIL_SHAPE_H
#define FRESHET_BROOK_DETAIL_SHAPE_H

#include "../VectorDataType.h"

namespace brook {
namespace detail {

constexpr unsigned kMaxRank = 4;

// x first. A rank that is out of range is kept for the runtime to report.
struct Point {
  unsigned rank;
  long long at[kMaxRank];
};

template <class Element>
Point point(const Element* values, unsigned rank) {
  Point result = {values ? rank : 0, {}};
  for (unsigned axis = 0; axis < result.rank && rank <= kMaxRank; axis++) {
    result.at[axis] = static_cast<long long>(values[axis]);
  }
  return result;
}

template <class Element, unsigned Length>
Point point(const Vector<Element, Length>& vector, unsigned /*rank*/) {
  return point(static_cast<const Element*>(vector), Length);
}

inline Point point(long long x, unsigned /*rank*/) { return point(&x, 1); }

// From extents given slowest first.
template <class... Extents>
Point shape(Extents... extents) {
  constexpr unsigned kRank = sizeof...(Extents);
  static_assert(kRank >= 1 && kRank <= kMaxRank, "a stream has one to four extents");
  const long long given[] = {static_cast<long long>(extents)...};
  Point result = {kRank, {}};
  for (unsigned axis = 0; axis < kRank; axis++) result.at[axis] = given[kRank - 1 - axis];
  return result;
}

}  // namespace detail
}  // namespace brook

#endif
