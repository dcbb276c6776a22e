// Conjugate gradients for the five-point Poisson problem.
#pragma once

#include "harness.cuh"
#include "reductions.cuh"

__global__ void cg_laplacian(const float* p, float* ap, int n) {
  const int x = thread_x(), y = thread_y(), i = y * n + x;
  if (x >= n || y >= n) return;
  ap[i] = 4 * p[i] - (x > 0 ? p[i - 1] : 0) - (x < n - 1 ? p[i + 1] : 0) - (y > 0 ? p[i - n] : 0) -
          (y < n - 1 ? p[i + n] : 0);
}

__global__ void axpy(float a, const float* x, const float* y, float* out, int n) {
  const int i = thread_x();
  if (i < n) out[i] = a * x[i] + y[i];
}

static void cg() {
  const int n = pick(64, 1024, 2048), iterations = pick(20, 200, 200), size = n * n;
  const Floats b = noise(size, 1, -0.5f, 1);
  Field x(size), r(size), p(size), ap(size);
  Reducer reduce;
  auto reset = [&] {
    x.zero();
    r.upload(b.data());
    p.upload(b.data());
  };
  auto run = [&] {
    float rr = reduce(Square{r.p}, size, Add{});
    for (int it = 0; it < iterations; it++) {
      RUN2(cg_laplacian, n, n, p.p, ap.p, n);
      const float alpha = rr / reduce(Product{p.p, ap.p}, size, Add{});
      RUN1(axpy, size, alpha, p.p, x.p, x.p, size);
      RUN1(axpy, size, -alpha, ap.p, r.p, r.p, size);
      const float next = reduce(Square{r.p}, size, Add{});
      RUN1(axpy, size, next / rr, p.p, r.p, p.p, size);
      rr = next;
    }
  };
  const double ms = best_ms(reset, run);
  report("cg", ms, checksum(x.download()));
}
