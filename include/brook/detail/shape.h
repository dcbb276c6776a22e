// Every way of writing extents or a position, brought to the runtime's one form.
#ifndef FRESHET_BROOK_DETAIL_SHAPE_H
#define FRESHET_BROOK_DETAIL_SHAPE_H

#include <stddef.h>

#include <initializer_list>
#include <type_traits>

#include "../VectorDataType.h"
#include "runtime.h"

namespace brook {
namespace detail {

constexpr unsigned kMaxRank = 4;

// x first. A rank that is out of range is kept for the runtime to report.
struct Point {
  unsigned rank;
  long long at[kMaxRank];
};

template <class Number>
long long coordinate(const Number& number) {
  return static_cast<long long>(number);
}
inline long long coordinate(float number) { return whole_number(number); }
inline long long coordinate(double number) { return whole_number(number); }
inline long long coordinate(long double number) { return whole_number(number); }

template <class Element>
Point point(const Element* values, unsigned rank) {
  Point result = {values ? rank : 0, {}};
  for (unsigned axis = 0; axis < result.rank && rank <= kMaxRank; axis++) {
    result.at[axis] = coordinate(values[axis]);
  }
  return result;
}

template <class Element, unsigned Length>
Point point(const Vector<Element, Length>& vector, unsigned /*rank*/) {
  return point(static_cast<const Element*>(vector), Length);
}

inline Point point(long long x, unsigned /*rank*/) { return point(&x, 1); }

template <class Real, class = typename std::enable_if<std::is_floating_point<Real>::value>::type>
Point point(Real x, unsigned /*rank*/) {
  return point(&x, 1);
}

// From extents given slowest first.
template <class... Extents>
Point shape(Extents... extents) {
  constexpr unsigned kRank = sizeof...(Extents);
  static_assert(kRank >= 1 && kRank <= kMaxRank, "a stream has one to four extents");
  const long long given[] = {coordinate(extents)...};
  Point result = {kRank, {}};
  for (unsigned axis = 0; axis < kRank; axis++) result.at[axis] = given[kRank - 1 - axis];
  return result;
}

// Lets a braced list mix integer types, which it would otherwise refuse to narrow.
struct Extent {
  template <class Integer, class = typename std::enable_if<std::is_integral<Integer>::value ||
                                                           std::is_enum<Integer>::value>::type>
  Extent(Integer given) : value(static_cast<long long>(given)) {}

  long long value;
};

}  // namespace detail
}  // namespace brook

// Not in namespace brook, which old programs have open while they define a Shape of their own.
namespace freshet {

// A stream's extents, slowest first, as in the declaration `float s<height, width>`.
class Shape {
 public:
  Shape(const brook::detail::Point& x_first) : point_(x_first) {}
  Shape(std::initializer_list<brook::detail::Extent> extents) : point_() {
    point_.rank = static_cast<unsigned>(extents.size());
    for (unsigned axis = 0; axis < rank() && rank() <= brook::detail::kMaxRank; axis++) {
      point_.at[axis] = extents.begin()[rank() - 1 - axis].value;
    }
  }

  unsigned rank() const { return point_.rank; }
  // shape[0] is the slowest extent. Beyond the rank it is 1.
  size_t operator[](unsigned index) const {
    const bool exists = index < rank() && rank() <= brook::detail::kMaxRank;
    return exists ? static_cast<size_t>(point_.at[rank() - 1 - index]) : 1;
  }

  friend bool operator==(const Shape& a, const Shape& b) {
    for (unsigned index = 0; index < brook::detail::kMaxRank; index++) {
      if (a[index] != b[index]) return false;
    }
    return a.rank() == b.rank();
  }
  friend bool operator!=(const Shape& a, const Shape& b) { return !(a == b); }

  const brook::detail::Point& x_first() const { return point_; }

 private:
  brook::detail::Point point_;
};

}  // namespace freshet

#endif
