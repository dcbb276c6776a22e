// The host's view of the kernel language's vectors: unpadded, and aligned like their components.
#ifndef FRESHET_BROOK_VECTOR_DATA_TYPE_H
#define FRESHET_BROOK_VECTOR_DATA_TYPE_H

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

}  // namespace detail
}  // namespace brook

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;

#define FRESHET_VECTORS_OF(name, type)            \
  typedef brook::detail::Vector<type, 2> name##2; \
  typedef brook::detail::Vector<type, 3> name##3; \
  typedef brook::detail::Vector<type, 4> name##4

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

#endif
