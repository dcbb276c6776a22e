// Between a float and the bits of an IEEE binary16 number. Not for programs to use.
#ifndef FRESHET_BROOK_DETAIL_HALF_BITS_H
#define FRESHET_BROOK_DETAIL_HALF_BITS_H

#include <stdint.h>
#include <string.h>

namespace brook {
namespace detail {

// Rounds to nearest, and ties to even. In integers, so that no mode of the processor matters.
inline uint16_t half_bits_of(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  const uint32_t sign = bits >> 16 & 0x8000;
  const uint32_t exponent = bits >> 23 & 0xff;
  if ((bits & 0x7fffffff) > 0x7f800000) return static_cast<uint16_t>(sign | 0x7e00);
  if (exponent > 142) return static_cast<uint16_t>(sign | 0x7c00);
  if (exponent < 102) return static_cast<uint16_t>(sign);
  const bool is_normal = exponent > 112;
  const uint32_t dropped = is_normal ? 13 : 126 - exponent;
  const uint32_t digits = (is_normal ? exponent - 112 : 1) << 23 | (bits & 0x7fffff);
  const uint32_t nudge = (1U << (dropped - 1)) - 1 + (digits >> dropped & 1);
  return static_cast<uint16_t>(sign | (digits + nudge) >> dropped);
}

inline float value_of_half(uint16_t half_bits) {
  const uint32_t exponent = half_bits >> 10 & 31;
  const uint32_t digits = half_bits & 1023;
  const uint32_t bits = (exponent == 31 ? 255 : exponent + 112) << 23 | digits << 13;
  float size = static_cast<float>(digits) / 16777216;
  if (exponent != 0) memcpy(&size, &bits, sizeof size);
  return half_bits >> 15 != 0 ? -size : size;
}

}  // namespace detail
}  // namespace brook

#endif
