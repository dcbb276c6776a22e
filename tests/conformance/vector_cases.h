// Vectors and their intrinsics: a kernel's expression, then the host's for the same value.
// EACH builds a vector from an expression in x, y and z, the matching components of a, b and c.
#pragma once
// clang-format off

#define SWIZZLE_CASES(X)                                          \
  X(a.wzyx, In(a.w, a.z, a.y, a.x))                               \
  X(a.xxzz, In(a.x, a.x, a.z, a.z))                               \
  X(a.argb, In(a.w, a.x, a.y, a.z))                               \
  X(a.y.xxxx, In(a.y, a.y, a.y, a.y))                             \
  X(a.wzy.yxzz, In(a.z, a.w, a.y, a.y))                           \
  X((a + b).yxwz, In(a.y + b.y, a.x + b.x, a.w + b.w, a.z + b.z)) \
  X(float4(a.x, b.y, c.z, 1), In(a.x, b.y, c.z, 1))               \
  X(float4(a.zw, b.xy), In(a.z, a.w, b.x, b.y))                   \
  X(float4(a.x, float3(b.yz, 2)), In(a.x, b.y, b.z, 2))           \
  X(a.z, In(a.z, a.z, a.z, a.z))                                  \
  X((float4)(int4)a, EACH(int(x)))                                \
  X(with_swizzled_stores(a, b), In(b.y + 1, a.z, a.y * 2, b.x))

#define COMPONENT_CASES(X)                                           \
  X(a + b, EACH(x + y))                                              \
  X(a - b.x, EACH(x - b.x))                                          \
  X(2 * a, EACH(2 * x))                                              \
  X(a / b, EACH(x / y))                                              \
  X(-a, EACH(-x))                                                    \
  X(a < b, EACH(x < y))                                              \
  X(a == b, EACH(x == y))                                            \
  X(a > 0 && b > 0, EACH(x > 0 && y > 0))                            \
  X(a > 0 || b > 0, EACH(x > 0 || y > 0))                            \
  X(!(a > 0), EACH(x <= 0))                                          \
  X(a < b ? c : b, EACH(x < y ? z : y))                              \
  X(a.x < b.x ? c : b, a.x < b.x ? c : b)                            \
  X(abs(a), EACH(std::abs(x)))                                       \
  X(sign(a), EACH((x > 0) - (x < 0)))                                \
  X(min(a, b), EACH(std::min(x, y)))                                 \
  X(max(a, 1), EACH(x > 1 ? x : 1))                                  \
  X(clamp(a, -2, 3), EACH(x < -2 ? -2 : x > 3 ? 3 : x))              \
  X(dot(a, b), splat<In>(inner(a, b, 4)))                            \
  X(dot(a.xy, b.xy), splat<In>(inner(a, b, 2)))                      \
  X(cross(a.xyz, b.xyz).xyzz, crossed(a, b))                         \
  X(any(a > 3), splat<In>(a.x > 3 || a.y > 3 || a.z > 3 || a.w > 3)) \
  X(all(a.xy > 0), splat<In>(a.x > 0 && a.y > 0))

#define INTEGER_VECTOR_CASES(X)       \
  COMPONENT_CASES(X)                  \
  X(a % b, EACH(x % y))               \
  X((a & b) ^ ~c, EACH((x & y) ^ ~z)) \
  X(a << 3 | 1, EACH(x * 8 + 1))      \
  X(a >> (b & 3), EACH(x >> (y & 3)))

#define REAL_VECTOR_CASES(X)                                           \
  COMPONENT_CASES(X)                                                   \
  X(floor(a) + 10 * ceil(b), EACH(std::floor(x) + 10 * std::ceil(y)))  \
  X(round(a), EACH(std::round(x)))                                     \
  X(frac(a), EACH(x - std::floor(x)))                                  \
  X(fmod(a, b), EACH(std::fmod(x, y)))                                 \
  X(sqrt(abs(a)), EACH(std::sqrt(std::abs(x))))                        \
  X(pow(abs(a), 1.5), EACH(std::pow(std::abs(x), 1.5)))                \
  X(lerp(a, b, c), EACH(x + z * (y - x)))                              \
  X(lerp(a, b, 0.25), EACH(x + (y - x) / 4))                           \
  X(saturate(a), EACH(std::clamp<double>(x, 0, 1)))                    \
  X(step(a, b), EACH(y >= x))                                          \
  X(smoothstep(-1, 3, a), EACH(smooth((x + 1) / 4)))                   \
  X(degrees(a), EACH(x * 180 / M_PI))                                  \
  X(radians(a), EACH(x * M_PI / 180))                                  \
  X(ldexp(a, 3), EACH(x * 8))                                          \
  X(length(a), splat<In>(std::sqrt(inner(a, a, 4))))                   \
  X(distance(a.xy, b.xy), splat<In>(std::hypot(a.x - b.x, a.y - b.y))) \
  X(normalize(a), EACH(x / std::sqrt(inner(a, a, 4))))                 \
  X(isinf(1 / (a - b)), EACH(x == y))                                  \
  X(isnan(sqrt(a)), EACH(x < 0))
