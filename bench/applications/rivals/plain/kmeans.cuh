// Lloyd's k-means.
#pragma once

#include <cfloat>

#include "harness.cuh"

constexpr int K = 64, DIMS = 16;

__global__ void kmeans_nearest(const float* points, const float* centres, int* labels, int n) {
  const int i = thread_x();
  if (i >= n) return;
  float best = FLT_MAX;
  int label = 0;
  for (int k = 0; k < K; k++) {
    float d2 = 0;
    for (int d = 0; d < DIMS; d++) {
      const float delta = points[i * DIMS + d] - centres[k * DIMS + d];
      d2 += delta * delta;
    }
    if (d2 < best) {
      best = d2;
      label = k;
    }
  }
  labels[i] = label;
}

__global__ void kmeans_add_up(const float* points, const int* labels, float* sums, unsigned* counts,
                              int n) {
  const int i = thread_x();
  if (i >= n) return;
  const int label = labels[i];
  atomicAdd(&counts[label], 1u);
  for (int d = 0; d < DIMS; d++) atomicAdd(&sums[label * DIMS + d], points[i * DIMS + d]);
}

__global__ void kmeans_average(const float* sums, const unsigned* counts, float* centres) {
  const int i = thread_x();
  if (i < K * DIMS && counts[i / DIMS] > 0) centres[i] = sums[i] / counts[i / DIMS];
}

static void kmeans() {
  const int n = pick(4096, 1 << 18, 1 << 22), iterations = pick(3, 10, 10);
  const Floats blobs = noise(K * DIMS, 7, -0.5f, 1);
  Floats data = noise(size_t(n) * DIMS, 8, -0.5f, 1);
  for (size_t i = 0; i < data.size(); i++) data[i] += blobs[mix(i / DIMS, 9) % K * DIMS + i % DIMS];
  Field points(data.size()), centres(K * DIMS), sums(K * DIMS);
  Buffer<int> labels(n);
  Buffer<unsigned> counts(K);
  points.upload(data.data());
  auto reset = [&] { centres.upload(data.data()); };
  auto run = [&] {
    for (int it = 0; it < iterations; it++) {
      RUN1(kmeans_nearest, n, points.p, centres.p, labels.p, n);
      sums.zero();
      counts.zero();
      RUN1(kmeans_add_up, n, points.p, labels.p, sums.p, counts.p, n);
      RUN1(kmeans_average, K * DIMS, sums.p, counts.p, centres.p);
    }
  };
  const double ms = best_ms(reset, run);
  report("kmeans", ms, checksum(centres.download()));
}
