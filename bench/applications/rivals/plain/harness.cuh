// What the applications share: launches, buffers, inputs, timing and the report.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <vector>

#define CHECK(call)                                                                    \
  do {                                                                                 \
    const cudaError_t status_ = (call);                                                \
    if (status_ != cudaSuccess) {                                                      \
      fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, cudaGetErrorString(status_)); \
      exit(1);                                                                         \
    }                                                                                  \
  } while (0)

#define LAUNCH(kernel, grid, block, ...)  \
  do {                                    \
    kernel<<<grid, block>>>(__VA_ARGS__); \
    CHECK(cudaGetLastError());            \
  } while (0)

// A thread for each element of a line, a plane or a cube.
#define RUN1(kernel, n, ...) LAUNCH(kernel, dim3(((n) + 255) / 256), dim3(256), __VA_ARGS__)
#define RUN2(kernel, w, h, ...) \
  LAUNCH(kernel, dim3(((w) + 31) / 32, ((h) + 7) / 8), dim3(32, 8), __VA_ARGS__)
#define RUN3(kernel, n, ...) \
  LAUNCH(kernel, dim3(((n) + 31) / 32, ((n) + 7) / 8, (n)), dim3(32, 8), __VA_ARGS__)

__device__ inline int thread_x() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ inline int thread_y() { return blockIdx.y * blockDim.y + threadIdx.y; }

__device__ inline float clamped(const float* a, int y, int x, int h, int w) {
  return a[min(max(y, 0), h - 1) * w + min(max(x, 0), w - 1)];
}

using Floats = std::vector<float>;

static int scale_index = 2;
static int pick(int test, int cpu, int gpu) {
  return scale_index == 0 ? test : scale_index == 1 ? cpu : gpu;
}

static uint32_t mix(uint32_t i, uint32_t seed) {
  uint32_t h = (i + seed * 0x3C6EF35Fu) * 0x9E3779B1u;
  h = (h ^ (h >> 15)) * 0x85EBCA77u;
  h = (h ^ (h >> 13)) * 0xC2B2AE3Du;
  return h ^ (h >> 16);
}

static Floats noise(size_t count, uint32_t seed, float low, float span) {
  Floats v(count);
  for (size_t i = 0; i < count; i++) v[i] = low + span * ((mix(i, seed) >> 8) / 16777216.0f);
  return v;
}

static double checksum(const Floats& v) {
  double s = 0;
  for (size_t i = 0; i < v.size(); i++) s += std::fabs(double(v[i])) * double(1 + i % 7);
  return s;
}

template <class T>
struct Buffer {
  T* p = nullptr;
  size_t n;
  explicit Buffer(size_t count) : n(count) {
    CHECK(cudaMalloc(reinterpret_cast<void**>(&p), n * sizeof(T)));
    zero();
  }
  Buffer(const Buffer&) = delete;
  ~Buffer() { CHECK(cudaFree(p)); }
  void zero() { CHECK(cudaMemset(p, 0, n * sizeof(T))); }
  void upload(const void* data) {
    CHECK(cudaMemcpy(p, data, n * sizeof(T), cudaMemcpyHostToDevice));
  }
  Floats download() const {
    Floats v(n * sizeof(T) / sizeof(float));
    CHECK(cudaMemcpy(v.data(), p, n * sizeof(T), cudaMemcpyDeviceToHost));
    return v;
  }
};
using Field = Buffer<float>;

template <class Reset, class Run>
static double best_ms(Reset reset, Run run) {
  double best = 1e30;
  for (int round = 0; round < 5; round++) {
    reset();
    CHECK(cudaDeviceSynchronize());
    const auto start = std::chrono::steady_clock::now();
    run();
    CHECK(cudaDeviceSynchronize());
    const std::chrono::duration<double, std::milli> ms = std::chrono::steady_clock::now() - start;
    if (round >= 2) best = std::min(best, ms.count());
  }
  return best;
}

static void report(const char* name, double ms, double sum) {
  printf("%s plain %.3f %.6e\n", name, ms, sum);
  fflush(stdout);
}
