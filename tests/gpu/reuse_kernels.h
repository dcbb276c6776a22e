// Kernels whose instances gather the same elements.
#pragma once

#include <string_view>

namespace freshet::test {

inline constexpr std::string_view kProduct = R"(
  kernel void product(float a[][], float b[][], int n, out float c<>) {
    float sum = 0.0f;
    for (int k = 0; k < n; k++) sum += a[instance().y][k] * b[k][instance().x];
    c = sum;
  })";

// Both operands transposed, one of them flat, under an epilogue that updates its output.
inline constexpr std::string_view kTransposedProduct = R"(
  kernel void product(double a[][], short b[], float bias<>, int n, out double c<>) {
    int x = instance().x, y = instance().y, at = x * n;
    double sum = bias;
    for (int k = n - 1; k >= 0; k--) sum += a[k][y] * b[at++];
    c = sum > 0 ? sum : c * bias;
  })";

inline constexpr std::string_view kLegacyProduct = R"(
  kernel void product(float2 a[][], float b[][], int n, out float2 c<>) {
    float2 at = indexof(c).xy;
    float2 sum = float2(0.0f, 0.0f);
    for (float k = 0.0f; k < (float)n; k += 1.0f) sum += a[float2(k, at.y)] * b[float2(at.x, k)];
    c = sum;
  })";

inline constexpr std::string_view kBodies = R"(
  kernel void attract(float4 body<>, float4 bodies[], int count, out float3 pull<>) {
    float3 sum = float3(0.0f, 0.0f, 0.0f);
    for (int i = 0; i < count; i++) {
      if (i == instance().x) continue;
      float3 apart = bodies[i].xyz - body.xyz;
      sum += apart * (bodies[i].w / (dot(apart, apart) + 1.0f));
    }
    pull = sum;
  })";

inline constexpr std::string_view kConvolution = R"(
  kernel void convolve(float a[][], float w[][], int r, out float c<>) {
    int x = instance().x, y = instance().y;
    float sum = 0.0f;
    for (int j = -r; j <= r; j++) {
      for (int i = -r; i <= r; i++) sum += a[y + j][x + i] * w[j + r][i + r];
    }
    c = sum;
  })";

// Five by five, by float indices, with nothing beyond the left edge.
inline constexpr std::string_view kLegacyConvolution = R"(
  kernel void convolve(float a[][], float w[][], out float c<>) {
    float2 at = indexof(c).xy;
    float sum = 0.0f;
    for (int j = 0; j < 5; j++) {
      for (int i = 0; i < 5; i++) {
        if (at.x >= (float)(2 - i)) sum += a[at + float2(i - 2, j - 2)] * w[j][i];
      }
    }
    c = sum;
  })";

}  // namespace freshet::test
