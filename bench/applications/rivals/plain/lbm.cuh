// D2Q9 lattice Boltzmann, with a plane for each direction, as is usual in CUDA.
#pragma once

#include "harness.cuh"

#define LBM_TABLES                                                              \
  const int CX[9] = {0, 1, 0, -1, 0, 1, -1, -1, 1};                             \
  const int CY[9] = {0, 0, 1, 0, -1, 1, 1, -1, -1};                             \
  const int OPPOSITE[9] = {0, 3, 4, 1, 2, 7, 8, 5, 6};                          \
  const float WEIGHT[9] = {4.0f / 9,  1.0f / 9,  1.0f / 9,  1.0f / 9, 1.0f / 9, \
                           1.0f / 36, 1.0f / 36, 1.0f / 36, 1.0f / 36};         \
  (void)CY, (void)OPPOSITE

__global__ void lbm_collide(const float* cells, float omega, float* post, int size) {
  LBM_TABLES;
  const int i = thread_x();
  if (i >= size) return;
  float f[9], rho = 0, ux = 0, uy = 0;
  for (int q = 0; q < 9; q++) {
    f[q] = cells[q * size + i];
    rho += f[q];
    ux += CX[q] * f[q];
    uy += CY[q] * f[q];
  }
  ux /= rho;
  uy /= rho;
  for (int q = 0; q < 9; q++) {
    const float cu = CX[q] * ux + CY[q] * uy;
    const float equilibrium =
        WEIGHT[q] * rho * (1 + 3 * cu + 4.5f * cu * cu - 1.5f * (ux * ux + uy * uy));
    post[q * size + i] = f[q] + omega * (equilibrium - f[q]);
  }
}

__global__ void lbm_propagate(const float* __restrict__ post, int n, float lid,
                              float* __restrict__ cells) {
  LBM_TABLES;
  const int x = thread_x(), y = thread_y(), i = y * n + x, size = n * n;
  if (x >= n || y >= n) return;
  for (int q = 0; q < 9; q++) {
    const int sx = x - CX[q], sy = y - CY[q];
    if (sx >= 0 && sx < n && sy >= 0 && sy < n) {
      cells[q * size + i] = post[q * size + sy * n + sx];
    } else {
      cells[q * size + i] =
          post[OPPOSITE[q] * size + i] + (sy == n ? 6 * WEIGHT[q] * CX[q] * lid : 0);
    }
  }
}

static void lbm() {
  LBM_TABLES;
  const int n = pick(64, 512, 2048), steps = pick(20, 50, 200), size = n * n;
  const Floats density = noise(size, 4, 0.875f, 0.25f);
  Floats start(9 * size);
  for (int i = 0; i < 9 * size; i++) start[i] = WEIGHT[i / size] * density[i % size];
  Field cells(9 * size), post(9 * size);
  auto reset = [&] { cells.upload(start.data()); };
  auto run = [&] {
    for (int step = 0; step < steps; step++) {
      RUN1(lbm_collide, size, cells.p, 1.2f, post.p, size);
      RUN2(lbm_propagate, n, n, post.p, n, 0.1f, cells.p);
    }
  };
  const double ms = best_ms(reset, run);
  const Floats result = cells.download();
  Floats momentum(size);
  for (int i = 0; i < 9 * size; i++) momentum[i % size] += CX[i / size] * result[i];
  report("lbm", ms, checksum(momentum));
}
