// Jacobi iteration for Laplace's equation.
#pragma once

#include "harness.cuh"
#include "reductions.cuh"

__global__ void jacobi_relax(const float* a, float* next, int n) {
  const int x = thread_x(), y = thread_y(), i = y * n + x;
  if (x > 0 && x < n - 1 && y > 0 && y < n - 1)
    next[i] = 0.25f * (a[i - 1] + a[i + 1] + a[i - n] + a[i + n]);
}

static void jacobi() {
  const int n = pick(64, 1536, 4096), iterations = pick(20, 300, 300);
  const Floats start = noise(n * n, 3, 0, 1);
  Field a(n * n), next(n * n);
  Reducer reduce;
  float change = 0;
  auto reset = [&] {
    a.upload(start.data());
    next.upload(start.data());
  };
  auto run = [&] {
    change = 1;
    for (int it = 0; it < iterations && change > 1e-6f; it++) {
      RUN2(jacobi_relax, n, n, a.p, next.p, n);
      change = reduce(Distance{next.p, a.p}, n * n, Max{});
      std::swap(a.p, next.p);
    }
  };
  const double ms = best_ms(reset, run);
  report("jacobi", ms, checksum(a.download()) + double(change) * n * n);
}
