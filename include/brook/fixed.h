// The host's view of BrookGPU's fixed-point types: unsigned integers whose range stands for 0 to 1.
// They have a header of their own, since `fixed` collides with std::fixed.
#ifndef FRESHET_BROOK_FIXED_H
#define FRESHET_BROOK_FIXED_H

#include <type_traits>

#include "detail/component.h"

namespace brook {
namespace detail {

// One component on its way in: a `Raw` is taken as it is, and any other number is scaled.
template <class Raw>
struct Fraction {
  static constexpr Raw kOne = static_cast<Raw>(-1);

  constexpr Fraction(Raw given = 0) : raw(given) {}
  template <class Number, class = typename std::enable_if<std::is_arithmetic<Number>::value>::type>
  constexpr Fraction(Number value)
      : raw(value >= 1  ? Raw(kOne)
            : value > 0 ? static_cast<Raw>(__builtin_roundf(static_cast<float>(value) * kOne))
                        : Raw(0)) {}

  Raw raw;
};

// The members hold the raw integers.
template <class Raw, unsigned Length>
struct Fixed;

template <class Raw>
struct Fixed<Raw, 1> {
  Raw x;

  constexpr Fixed() : x(0) {}
  template <class Number, class = typename std::enable_if<std::is_arithmetic<Number>::value>::type>
  constexpr Fixed(Number value) : x(Fraction<Raw>(value).raw) {}
  constexpr operator float() const { return static_cast<float>(x) / Fraction<Raw>::kOne; }
};

template <class Raw>
struct Fixed<Raw, 2> {
  Raw x, y;

  constexpr Fixed() : x(0), y(0) {}
  constexpr Fixed(Fraction<Raw> first, Fraction<Raw> second) : x(first.raw), y(second.raw) {}
};

template <class Raw>
struct Fixed<Raw, 3> {
  Raw x, y, z;

  constexpr Fixed() : x(0), y(0), z(0) {}
  constexpr Fixed(Fraction<Raw> first, Fraction<Raw> second, Fraction<Raw> third)
      : x(first.raw), y(second.raw), z(third.raw) {}
};

template <class Raw>
struct Fixed<Raw, 4> {
  Raw x, y, z, w;

  constexpr Fixed() : x(0), y(0), z(0), w(0) {}
  constexpr Fixed(Fraction<Raw> first, Fraction<Raw> second, Fraction<Raw> third,
                  Fraction<Raw> fourth)
      : x(first.raw), y(second.raw), z(third.raw), w(fourth.raw) {}
};

template <class Raw, unsigned Length>
struct ComponentOf<Fixed<Raw, Length>> {
  static constexpr Component get() { return Component{Component::kFixed, sizeof(Raw)}; }
};

}  // namespace detail
}  // namespace brook

typedef brook::detail::Fixed<uchar, 1> fixed;
typedef brook::detail::Fixed<uchar, 2> fixed2;
typedef brook::detail::Fixed<uchar, 3> fixed3;
typedef brook::detail::Fixed<uchar, 4> fixed4;
typedef brook::detail::Fixed<ushort, 1> shortfixed;
typedef brook::detail::Fixed<ushort, 2> shortfixed2;
typedef brook::detail::Fixed<ushort, 3> shortfixed3;
typedef brook::detail::Fixed<ushort, 4> shortfixed4;

#endif
