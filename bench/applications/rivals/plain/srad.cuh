// Speckle-reducing anisotropic diffusion.
#pragma once

#include "harness.cuh"
#include "reductions.cuh"

__global__ void srad_coefficient(const float* image, int n, float q0, float* c) {
  const int x = thread_x(), y = thread_y();
  if (x >= n || y >= n) return;
  const float j = image[y * n + x];
  const float north = clamped(image, y - 1, x, n, n) - j,
              south = clamped(image, y + 1, x, n, n) - j;
  const float west = clamped(image, y, x - 1, n, n) - j, east = clamped(image, y, x + 1, n, n) - j;
  const float gradient = (north * north + south * south + west * west + east * east) / (j * j);
  const float laplacian = (north + south + west + east) / j;
  const float spread = 1 + 0.25f * laplacian;
  const float q = (0.5f * gradient - 0.0625f * laplacian * laplacian) / (spread * spread);
  c[y * n + x] = fminf(fmaxf(1 / (1 + (q - q0) / (q0 * (1 + q0))), 0.0f), 1.0f);
}

__global__ void srad_diffuse(const float* image, const float* c, int n, float lambda, float* next) {
  const int x = thread_x(), y = thread_y(), i = y * n + x;
  if (x >= n || y >= n) return;
  const float j = image[i];
  const float divergence = c[i] * (clamped(image, y - 1, x, n, n) - j) +
                           clamped(c, y + 1, x, n, n) * (clamped(image, y + 1, x, n, n) - j) +
                           c[i] * (clamped(image, y, x - 1, n, n) - j) +
                           clamped(c, y, x + 1, n, n) * (clamped(image, y, x + 1, n, n) - j);
  next[i] = j + 0.25f * lambda * divergence;
}

static void srad() {
  const int n = pick(64, 2048, 4096), iterations = pick(10, 50, 50), size = n * n;
  Floats start = noise(size, 6, 0.5f, 1);
  for (int i = 0; i < size; i++) start[i] *= (i % n / 16 + i / n / 16) % 2 ? 4 : 1;
  Field image(size), next(size), c(size);
  Reducer reduce;
  auto reset = [&] { image.upload(start.data()); };
  auto run = [&] {
    for (int it = 0; it < iterations; it++) {
      const float mean = reduce(Element{image.p}, size, Add{}) / size;
      const float variance = reduce(Square{image.p}, size, Add{}) / size - mean * mean;
      RUN2(srad_coefficient, n, n, image.p, n, variance / (mean * mean), c.p);
      RUN2(srad_diffuse, n, n, image.p, c.p, n, 0.5f, next.p);
      std::swap(image.p, next.p);
    }
  };
  const double ms = best_ms(reset, run);
  Floats result = image.download();
  for (int i = 0; i < size; i++) result[i] -= start[i];
  report("srad", ms, checksum(result));
}
