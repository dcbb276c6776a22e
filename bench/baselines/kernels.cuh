// The workloads' kernels as a CUDA programmer would first write them: a thread for each element.
#pragma once

#include <cstddef>

namespace bench::plain {

__device__ size_t element() { return size_t{blockIdx.x} * blockDim.x + threadIdx.x; }

// Square grids are covered exactly by blocks of this shape.
constexpr unsigned kTileWidth = 32;
constexpr unsigned kTileHeight = 8;
__device__ int column() { return blockIdx.x * kTileWidth + threadIdx.x; }
__device__ int row() { return blockIdx.y * kTileHeight + threadIdx.y; }

__global__ void triad(const float* a, const float* b, float s, float* c, size_t n) {
  const size_t i = element();
  if (i < n) c[i] = a[i] + s * b[i];
}

__global__ void grow(const float* x, const float* y, float* out, size_t n) {
  const size_t i = element();
  if (i < n) out[i] = x[i] * 1.25F + y[i];
}

__global__ void damp(const float* x, const float* y, float* out, size_t n) {
  const size_t i = element();
  if (i < n) out[i] = fmaxf(x[i], y[i]) * 0.75F;
}

__global__ void give_flow(const unsigned short* text, unsigned short letter, int* flow, size_t n) {
  const size_t i = element();
  if (i < n && text[i] == letter) flow[i] += 100000;
}

__global__ void diffuse(const float* a, float* b, int n) {
  const int x = column();
  const int y = row();
  b[y * n + x] = 0.2F * (a[y * n + x] + a[max(y - 1, 0) * n + x] + a[min(y + 1, n - 1) * n + x] +
                         a[y * n + max(x - 1, 0)] + a[y * n + min(x + 1, n - 1)]);
}

__device__ unsigned flip(unsigned spin, uint4 around, unsigned& random, bool is_active) {
  random ^= random << 13;
  random ^= random >> 17;
  random ^= random << 5;
  const auto agreeing = [&](unsigned state) {
    return (state == around.x) + (state == around.y) + (state == around.z) + (state == around.w);
  };
  const unsigned proposed = random & 7;
  const int cost = agreeing(spin) - agreeing(proposed);
  return is_active && (cost <= 0 || random >> 8 < 0x1000000U >> 2 * cost) ? proposed : spin;
}

// `n` is a power of two.
__global__ void potts_step(const uint4* spins, const uint4* seeds, int n, int sweep,
                           uint4* new_spins, uint4* new_seeds) {
  const int x = column();
  const int y = row();
  const int wrap = n - 1;
  const bool is_active = (x + y + sweep) & 1;
  const uint4 here = spins[y * n + x];
  const uint4 north = spins[((y - 1) & wrap) * n + x];
  const uint4 south = spins[((y + 1) & wrap) * n + x];
  const uint4 west = spins[y * n + ((x - 1) & wrap)];
  const uint4 east = spins[y * n + ((x + 1) & wrap)];
  uint4 random = seeds[y * n + x];
  new_spins[y * n + x] = {flip(here.x, {north.x, south.x, west.x, east.x}, random.x, is_active),
                          flip(here.y, {north.y, south.y, west.y, east.y}, random.y, is_active),
                          flip(here.z, {north.z, south.z, west.z, east.z}, random.z, is_active),
                          flip(here.w, {north.w, south.w, west.w, east.w}, random.w, is_active)};
  new_seeds[y * n + x] = random;
}

// One block.
__global__ void combine_vectors(const double* a, const double* b, bool multiplies, double* c,
                                unsigned n) {
  const unsigned i = threadIdx.x;
  if (i < n) c[i] = multiplies ? a[i] * b[i] : a[i] + b[i];
}

__global__ void match_chunk(const unsigned char* text, const unsigned char* table,
                            unsigned char* hit, int n) {
  const int i = element();
  if (i >= n) return;
  unsigned state = 0;
  for (int k = 0; k < 4; k++) state = table[(state * 256 + text[min(i + k, n - 1)]) % 10000];
  hit[i] = state & 1;
}

__global__ void matmul(const float* a, const float* b, int n, float* c) {
  const int x = column();
  const int y = row();
  float sum = 0;
  for (int k = 0; k < n; k++) sum += a[y * n + k] * b[k * n + x];
  c[y * n + x] = sum;
}

__global__ void mandelbrot(float pitch, int* counts, int n) {
  const float cx = column() * pitch - 2;
  const float cy = row() * pitch - 1.5F;
  float x = 0;
  float y = 0;
  int count = 0;
  for (; count < 256 && x * x + y * y <= 4; count++) {
    const float next_x = x * x - y * y + cx;
    y = 2 * x * y + cy;
    x = next_x;
  }
  counts[row() * n + column()] = count;
}

__device__ float normal_cdf(float d) {
  const float k = 1 / (1 + 0.2316419F * fabsf(d));
  const float series =
      0.31938153F + k * (-0.35656378F + k * (1.78147794F + k * (-1.82125598F + k * 1.33027443F)));
  const float tail = 0.39894228F * expf(-0.5F * d * d) * k * series;
  return d > 0 ? 1 - tail : tail;
}

// The blocks cover the options exactly.
__global__ void call_price(const float* spot, const float* strike, const float* years,
                           float* price) {
  const size_t i = element();
  const float spread = 0.3F * sqrtf(years[i]);
  const float d = (logf(spot[i] / strike[i]) + 0.065F * years[i]) / spread;
  price[i] = spot[i] * normal_cdf(d) - strike[i] * expf(-0.02F * years[i]) * normal_cdf(d - spread);
}

}  // namespace bench::plain
