// V-cycles for Poisson's equation.
#pragma once

#include <memory>

#include "harness.cuh"

__device__ float mg_stencil(const float* u, int x, int y, int n) {
  const int i = y * n + x;
  const float c = u[i];
  return 4 * c - (x > 0 ? u[i - 1] : -c) - (x < n - 1 ? u[i + 1] : -c) - (y > 0 ? u[i - n] : -c) -
         (y < n - 1 ? u[i + n] : -c);
}

__global__ void mg_smooth(const float* u, const float* f, int n, float h2, float* next) {
  const int x = thread_x(), y = thread_y(), i = y * n + x;
  if (x < n && y < n) next[i] = u[i] + 0.2f * (h2 * f[i] - mg_stencil(u, x, y, n));
}

__global__ void mg_residual(const float* u, const float* f, int n, float h2, float* r) {
  const int x = thread_x(), y = thread_y(), i = y * n + x;
  if (x < n && y < n) r[i] = f[i] - mg_stencil(u, x, y, n) / h2;
}

__global__ void mg_coarsen(const float* fine, float* coarse, int m) {
  const int x = thread_x(), y = thread_y(), n = 2 * m, i = 2 * y * n + 2 * x;
  if (x < m && y < m)
    coarse[y * m + x] = 0.25f * (fine[i] + fine[i + 1] + fine[i + n] + fine[i + n + 1]);
}

__global__ void mg_prolong(const float* coarse, float* u, int n) {
  const int x = thread_x(), y = thread_y();
  if (x < n && y < n) u[y * n + x] += coarse[y / 2 * (n / 2) + x / 2];
}

struct Level {
  int n;
  float h2;
  Field u, f, r, spare;
  explicit Level(int s) : n(s), h2(1.0f / s / s), u(s * s), f(s * s), r(s * s), spare(s * s) {}
};

static void mg_relax(Level& g, int sweeps) {
  for (int i = 0; i < sweeps; i++) {
    RUN2(mg_smooth, g.n, g.n, g.u.p, g.f.p, g.n, g.h2, g.spare.p);
    std::swap(g.u.p, g.spare.p);
  }
}

static void v_cycle(std::vector<std::unique_ptr<Level>>& levels, size_t depth) {
  Level& g = *levels[depth];
  if (depth + 1 == levels.size()) return mg_relax(g, 16);
  Level& coarse = *levels[depth + 1];
  mg_relax(g, 3);
  RUN2(mg_residual, g.n, g.n, g.u.p, g.f.p, g.n, g.h2, g.r.p);
  RUN2(mg_coarsen, coarse.n, coarse.n, g.r.p, coarse.f.p, coarse.n);
  coarse.u.zero();
  v_cycle(levels, depth + 1);
  RUN2(mg_prolong, g.n, g.n, coarse.u.p, g.u.p, g.n);
  mg_relax(g, 3);
}

static void multigrid() {
  const int n = pick(64, 2048, 4096), cycles = pick(2, 10, 10);
  std::vector<std::unique_ptr<Level>> levels;
  for (int size = n; size >= 4; size /= 2) levels.push_back(std::make_unique<Level>(size));
  levels[0]->f.upload(noise(n * n, 2, -0.5f, 1).data());
  auto reset = [&] { levels[0]->u.zero(); };
  auto run = [&] {
    for (int cycle = 0; cycle < cycles; cycle++) v_cycle(levels, 0);
  };
  const double ms = best_ms(reset, run);
  report("multigrid", ms, checksum(levels[0]->u.download()));
}
