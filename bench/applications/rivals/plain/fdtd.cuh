// Maxwell's equations on a Yee grid.
#pragma once

#include "harness.cuh"

__global__ void fdtd_h(const float* __restrict__ ex, const float* __restrict__ ey,
                       const float* __restrict__ ez, int n, float c, float* __restrict__ hx,
                       float* __restrict__ hy, float* __restrict__ hz) {
  const int x = thread_x(), y = thread_y(), z = blockIdx.z, m = n * n, i = z * m + y * n + x;
  if (x < n - 1 && y < n - 1 && z < n - 1) {
    hx[i] -= c * ((ez[i + n] - ez[i]) - (ey[i + m] - ey[i]));
    hy[i] -= c * ((ex[i + m] - ex[i]) - (ez[i + 1] - ez[i]));
    hz[i] -= c * ((ey[i + 1] - ey[i]) - (ex[i + n] - ex[i]));
  }
}

__global__ void fdtd_e(const float* __restrict__ hx, const float* __restrict__ hy,
                       const float* __restrict__ hz, int n, float c, float* __restrict__ ex,
                       float* __restrict__ ey, float* __restrict__ ez) {
  const int x = thread_x(), y = thread_y(), z = blockIdx.z, m = n * n, i = z * m + y * n + x;
  if (x > 0 && y > 0 && z > 0 && x < n && y < n) {
    ex[i] += c * ((hz[i] - hz[i - n]) - (hy[i] - hy[i - m]));
    ey[i] += c * ((hx[i] - hx[i - m]) - (hz[i] - hz[i - 1]));
    ez[i] += c * ((hy[i] - hy[i - 1]) - (hx[i] - hx[i - n]));
  }
}

__global__ void fdtd_drive(float value, float* cell) { *cell = value; }

static void fdtd() {
  const int n = pick(24, 128, 256), steps = pick(16, 50, 50), size = n * n * n;
  const Floats start = noise(size, 5, -0.0078125f, 0.015625f);
  Field ex(size), ey(size), ez(size), hx(size), hy(size), hz(size);
  Field* const fields[] = {&ex, &ey, &ez, &hx, &hy, &hz};
  auto reset = [&] {
    for (Field* field : fields) field->zero();
    ez.upload(start.data());
  };
  auto run = [&] {
    for (int step = 0; step < steps; step++) {
      RUN3(fdtd_h, n, ex.p, ey.p, ez.p, n, 0.5f, hx.p, hy.p, hz.p);
      RUN3(fdtd_e, n, hx.p, hy.p, hz.p, n, 0.5f, ex.p, ey.p, ez.p);
      LAUNCH(fdtd_drive, dim3(1), dim3(1), float(100 * std::sin(0.3 * (step + 1))),
             ez.p + n / 2 * (n * n + n + 1));
    }
  };
  const double ms = best_ms(reset, run);
  double sum = 0;
  for (Field* field : fields) sum += checksum(field->download());
  report("fdtd", ms, sum);
}
