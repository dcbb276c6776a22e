// Scalar arithmetic: a kernel's expression, then the host's for the same value.
#pragma once
// clang-format off

#define DIVISION_CASES(X)               \
  X(a / b, quotient(a, b))              \
  X(a % b, residue(a, b))               \
  X(a << b, wrapping(a) << count(a, b)) \
  X(a >> b, a >> count(a, b))           \
  X(a * b + c, wrapping(a) * b + c)

#define INTEGER_CASES(X)                            \
  DIVISION_CASES(X)                                 \
  X(a + b, wrapping(a) + b)                         \
  X(a - b, wrapping(a) - b)                         \
  X(-a, -wrapping(a))                               \
  X(~a, ~a)                                         \
  X(!a, a == 0)                                     \
  X((a & b) | (a ^ c), (a & b) | (a ^ c))           \
  X(a < b, a < b)                                   \
  X(a <= b, a <= b)                                 \
  X(a > b, a > b)                                   \
  X(a >= b, a >= b)                                 \
  X(a == b, a == b)                                 \
  X(a != b, a != b)                                 \
  X(a && b, a != 0 && b != 0)                       \
  X(a || b, a != 0 || b != 0)                       \
  X(a ? b : c, a != 0 ? b : c)                      \
  X(a + 1 > a, decltype(+a)(wrapping(a) + 1) > a)   \
  X((a + b) / 2, decltype(+a)(wrapping(a) + b) / 2) \
  X(a / 7, a / 7)                                   \
  X(a % 7, a % 7)                                   \
  X(a / 8, a / 8)                                   \
  X(a % 8, a % 8)                                   \
  X(abs(a), is_negative(a) ? -wrapping(a) : a)      \
  X(sign(a), is_negative(a) ? -1 : a != 0)          \
  X(min(a, b), std::min(a, b))                      \
  X(max(a, b), std::max(a, b))                      \
  X(clamp(a, 3, 40), std::clamp<In>(a, 3, 40))

// The compiler works these out, and must agree with the devices.
#define FOLDED_CASES(X)                            \
  X(7 / (a - a), 0)                                \
  X(-7 % (a - a), -7)                              \
  X((-2147483647 - 1) / -1, INT32_MIN)             \
  X((-2147483647 - 1) % -1, 0)                     \
  X(2147483647 + 1, INT32_MIN)                     \
  X(-7 / 2, -3)                                    \
  X(-7 % 2, -1)                                    \
  X(-16 >> 2, -4)                                  \
  X(0xfffffff0 >> 2, 0x3ffffffc)                   \
  X(0x80000000 > 0, 1)                             \
  X(-1 < 1u, 0)                                    \
  X(1L << 40, 1099511627776)                       \
  X(5000000000 / 1000, 5000000)                    \
  X(0xffffffffffffffffULL / 3, 0x5555555555555555) \
  X((int)1e20f, INT32_MAX)                         \
  X((uint)-5.0f, 0)                                \
  X((char)200, -56)                                \
  X((char)100 + (char)100, 200)                    \
  X(017 + 0x1F, 46)                                \
  X('e' + L'e' + '\n' + '\x41' + '\0', 277)        \
  X(1 + 2 * 3 - 8 / 4 % 3, 5)                      \
  X(true + true + false, 2)

#define REAL_CASES(X)                                           \
  X(a + b, a + b)                                               \
  X(a - b, a - b)                                               \
  X(a * b, a * b)                                               \
  X(a / b, a / b)                                               \
  X(-a, -a)                                                     \
  X(a + b + c, (a + b) + c)                                     \
  X(a * b + c, std::fma(a, b, c))                               \
  X(c + a * b, std::fma(a, b, c))                               \
  X(a * b - c, std::fma(a, b, -c))                              \
  X(a + 0.0, a + In(0))                                         \
  X(a * 0.0, a * In(0))                                         \
  X(a - a, std::isfinite(a) ? 0 : NAN)                          \
  X(a / 3.0, a / In(3))                                         \
  X(a * 0.1, a * In(0.1))                                       \
  X(a * 3, a * In(3))                                           \
  X(a < b, a < b)                                               \
  X(a >= b, a >= b)                                             \
  X(!(a > b), !(a > b))                                         \
  X(a == b, a == b)                                             \
  X(a != b, a != b)                                             \
  X(a ? b : c, a != 0 ? b : c)                                  \
  X(sqrt(a), std::sqrt(a))                                      \
  X(abs(a), std::abs(a))                                        \
  X(min(a, b), least(a, b))                                     \
  X(max(a, b), -least(-a, -b))                                  \
  X(floor(a), std::floor(a))                                    \
  X(ceil(a), std::ceil(a))                                      \
  X(round(a), std::round(a))                                    \
  X(frac(a), a - std::floor(a))                                 \
  X(fmod(a, b), std::fmod(a, b))                                \
  X(isnan(a) + 2 * isinf(a), std::isnan(a) + 2 * std::isinf(a)) \
  X(isfinite(a), std::isfinite(a))

#define REAL_TO_INTEGER_CASES(X)       \
  X((char)a, saturated<int8_t>(a))     \
  X((uchar)a, saturated<uint8_t>(a))   \
  X((short)a, saturated<int16_t>(a))   \
  X((ushort)a, saturated<uint16_t>(a)) \
  X((int)a, saturated<int32_t>(a))     \
  X((uint)a, saturated<uint32_t>(a))   \
  X((long)a, saturated<int64_t>(a))    \
  X((ulong)a, saturated<uint64_t>(a))  \
  X((bool)a, a != 0)

#define INTEGER_TO_OTHER_CASES(X)            \
  X((char)a, int8_t(a))                      \
  X((uchar)a, uint8_t(a))                    \
  X((short)a, int16_t(a))                    \
  X((ushort)a, uint16_t(a))                  \
  X((int)a, int32_t(a))                      \
  X((uint)a, uint32_t(a))                    \
  X((long)(int)a, int64_t(int32_t(a)))       \
  X((ulong)(short)a, uint64_t(int16_t(a)))   \
  X((bool)a, a != 0)                         \
  X((float)a, float(a))                      \
  X((float)(ulong)a, float(uint64_t(a)))     \
  X((float)(uint)a, float(uint32_t(a)))      \
  X((float)(double)a, float(double(a)))      \
  X((int)a + 0.5f, float(int32_t(a)) + 0.5F)

// Each device has its own implementation of these, good to a few units in the last place.
#define LIBRARY_CASES(X)       \
  X(exp(a), expl(a))           \
  X(exp2(a), exp2l(a))         \
  X(log(a), logl(a))           \
  X(log2(a), log2l(a))         \
  X(log10(a), log10l(a))       \
  X(pow(a, b), powl(a, b))     \
  X(rsqrt(a), 1 / sqrtl(a))    \
  X(sin(a), sinl(a))           \
  X(cos(a), cosl(a))           \
  X(tan(a), tanl(a))           \
  X(asin(a), asinl(a))         \
  X(acos(a), acosl(a))         \
  X(atan(a), atanl(a))         \
  X(atan2(a, b), atan2l(a, b)) \
  X(sinh(a), sinhl(a))         \
  X(cosh(a), coshl(a))         \
  X(tanh(a), tanhl(a))
