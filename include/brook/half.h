// The host's view of `half`: an IEEE binary16 number, which converts to and from float. It has a
// header of its own, since programs use the word for other things.
#ifndef FRESHET_BROOK_HALF_H
#define FRESHET_BROOK_HALF_H

#include "detail/component.h"
#include "detail/half_bits.h"

namespace brook {
namespace detail {

struct Half {
  uint16_t bits;

  constexpr Half() : bits(0) {}
  Half(float value) : bits(half_bits_of(value)) {}
  operator float() const { return value_of_half(bits); }
};

template <>
struct IsReal<Half> : std::true_type {};

template <unsigned Length>
struct ScalarOf<Vector<Half, Length>> {
  typedef Half Type;
};

}  // namespace detail
}  // namespace brook

// As with the vectors, macros hide CUDA's types of these names if they came first.
#ifdef __CUDA_FP16_H__
#define half brook_half
#define half2 brook_half2
#endif

typedef brook::detail::Half half;
typedef brook::detail::Vector<half, 2> half2;
typedef brook::detail::Vector<half, 3> half3;
typedef brook::detail::Vector<half, 4> half4;

#endif
