// The host's view of the kernel language's vectors: unpadded, and aligned like their components.
#ifndef FRESHET_BROOK_VECTOR_DATA_TYPE_H
#define FRESHET_BROOK_VECTOR_DATA_TYPE_H

#include <stdlib.h>
#include <string.h>

#include <type_traits>

namespace brook {
namespace detail {

// Missing constructor arguments are zero: float4(1) is (1, 0, 0, 0). The conversion to a pointer
// also gives v[i].
template <class Element, unsigned Length>
struct Vector;

template <class Element>
struct Vector<Element, 2> {
  Element x, y;

  constexpr Vector(Element first = Element(), Element second = Element()) : x(first), y(second) {}
  operator Element*() { return reinterpret_cast<Element*>(this); }
  operator const Element*() const { return reinterpret_cast<const Element*>(this); }
};

template <class Element>
struct Vector<Element, 3> {
  Element x, y, z;

  constexpr Vector(Element first = Element(), Element second = Element(), Element third = Element())
      : x(first), y(second), z(third) {}
  operator Element*() { return reinterpret_cast<Element*>(this); }
  operator const Element*() const { return reinterpret_cast<const Element*>(this); }
};

template <class Element>
struct Vector<Element, 4> {
  Element x, y, z, w;

  constexpr Vector(Element first = Element(), Element second = Element(), Element third = Element(),
                   Element fourth = Element())
      : x(first), y(second), z(third), w(fourth) {}
  operator Element*() { return reinterpret_cast<Element*>(this); }
  operator const Element*() const { return reinterpret_cast<const Element*>(this); }
};

// Without these, == would compile and compare addresses. A program's own operators take precedence.
template <class Element, unsigned Length>
bool operator==(const Vector<Element, Length>& a, const Vector<Element, Length>& b) {
  for (unsigned i = 0; i < Length; i++) {
    if (a[i] != b[i]) return false;
  }
  return true;
}

template <class Element, unsigned Length>
bool operator!=(const Vector<Element, Length>& a, const Vector<Element, Length>& b) {
  return !(a == b);
}

// The scalar of a vector such as float4. Any other type is its own.
template <class Element>
struct ScalarOf {
  typedef Element Type;
};

template <class Element>
struct IsVector
    : std::integral_constant<bool,
                             !std::is_same<Element, typename ScalarOf<Element>::Type>::value> {};

template <class Scalar, unsigned Length>
struct Named;

// VectorOf<float, 4> is float4.
template <class Scalar, unsigned Length>
using VectorOf = typename Named<Scalar, Length>::Type;

}  // namespace detail
}  // namespace brook

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;

// CUDA's headers have vectors of the same names and other alignments. If they came first, macros
// hide theirs from here on.
#ifdef __VECTOR_TYPES_H__
#define FRESHET_PUBLISH(name) typedef brook::detail::name brook_##name
#else
#define FRESHET_PUBLISH(name) using brook::detail::name
#endif

// These are structs and not typedefs, since programs write `struct float4`.
#define FRESHET_VECTOR(name, scalar, length) \
  namespace brook {                          \
  namespace detail {                         \
  struct name : Vector<scalar, length> {     \
    using Vector::Vector;                    \
  };                                         \
  template <>                                \
  struct ScalarOf<name> {                    \
    typedef scalar Type;                     \
  };                                         \
  template <>                                \
  struct Named<scalar, length> {             \
    typedef name Type;                       \
  };                                         \
  }                                          \
  }                                          \
  FRESHET_PUBLISH(name)

#define FRESHET_VECTORS_OF(name, scalar) \
  FRESHET_VECTOR(name##2, scalar, 2);    \
  FRESHET_VECTOR(name##3, scalar, 3);    \
  FRESHET_VECTOR(name##4, scalar, 4)

FRESHET_VECTORS_OF(bool, bool);
FRESHET_VECTORS_OF(char, char);
FRESHET_VECTORS_OF(uchar, uchar);
FRESHET_VECTORS_OF(short, short);
FRESHET_VECTORS_OF(ushort, ushort);
FRESHET_VECTORS_OF(int, int);
FRESHET_VECTORS_OF(uint, uint);
FRESHET_VECTORS_OF(long, long);
FRESHET_VECTORS_OF(ulong, ulong);
FRESHET_VECTORS_OF(float, float);
FRESHET_VECTORS_OF(double, double);

#undef FRESHET_VECTORS_OF
#undef FRESHET_VECTOR
#undef FRESHET_PUBLISH

#ifdef __VECTOR_TYPES_H__
#include "detail/beside_cuda.h"
#endif

#endif
