// Harris corners in each frame of a film.
#pragma once

#include <memory>

#include "harness.cuh"

__global__ void harris_grey(const uchar4* frame, float* grey, int size) {
  const int i = thread_x();
  if (i >= size) return;
  const uchar4 pixel = frame[i];
  grey[i] = (0.299f * pixel.x + 0.587f * pixel.y + 0.114f * pixel.z) * (1.0f / 255);
}

#define G(dy, dx) clamped(g, y + (dy), x + (dx), h, w)

__global__ void harris_sobel_x(const float* g, float* ix, int w, int h) {
  const int x = thread_x(), y = thread_y();
  if (x < w && y < h)
    ix[y * w + x] = (G(-1, 1) + 2 * G(0, 1) + G(1, 1)) - (G(-1, -1) + 2 * G(0, -1) + G(1, -1));
}

__global__ void harris_sobel_y(const float* g, float* iy, int w, int h) {
  const int x = thread_x(), y = thread_y();
  if (x < w && y < h)
    iy[y * w + x] = (G(1, -1) + 2 * G(1, 0) + G(1, 1)) - (G(-1, -1) + 2 * G(-1, 0) + G(-1, 1));
}

__global__ void harris_products(const float* ix, const float* iy, float* xx, float* yy, float* xy,
                                int size) {
  const int i = thread_x();
  if (i >= size) return;
  const float a = ix[i], b = iy[i];
  xx[i] = a * a;
  yy[i] = b * b;
  xy[i] = a * b;
}

__global__ void harris_box(const float* g, float* out, int w, int h) {
  const int x = thread_x(), y = thread_y();
  if (x >= w || y >= h) return;
  float sum = 0;
  for (int dy = -1; dy <= 1; dy++) {
    for (int dx = -1; dx <= 1; dx++) sum += G(dy, dx);
  }
  out[y * w + x] = sum;
}

__global__ void harris_respond(const float* xx, const float* yy, const float* xy, float* response,
                               int size) {
  const int i = thread_x();
  if (i < size)
    response[i] = xx[i] * yy[i] - xy[i] * xy[i] - 0.04f * (xx[i] + yy[i]) * (xx[i] + yy[i]);
}

__global__ void harris_suppress(const float* g, float threshold, float* corners, int w, int h) {
  const int x = thread_x(), y = thread_y();
  if (x >= w || y >= h) return;
  float most = threshold;
  for (int dy = -1; dy <= 1; dy++) {
    for (int dx = -1; dx <= 1; dx++) most = fmaxf(most, G(dy, dx));
  }
  corners[y * w + x] = g[y * w + x] >= most ? g[y * w + x] : 0;
}

static void harris() {
  const int h = pick(64, 1536, 4096), w = pick(96, 2304, 6144), count = pick(3, 20, 20),
            size = h * w;
  std::vector<uint32_t> scene(size_t(h + count) * w);  // little-endian RGBA
  for (size_t i = 0; i < scene.size(); i++) scene[i] = mix(i, 14);
  std::vector<std::unique_ptr<Buffer<uchar4>>> frames;
  std::vector<std::unique_ptr<Field>> corners;
  for (int f = 0; f < count; f++) {
    frames.push_back(std::make_unique<Buffer<uchar4>>(size));
    corners.push_back(std::make_unique<Field>(size));
    frames[f]->upload(&scene[f * w]);
  }
  Field grey(size), ix(size), iy(size), xx(size), yy(size), xy(size), sxx(size), syy(size),
      sxy(size), response(size);
  auto run = [&] {
    for (int f = 0; f < count; f++) {
      RUN1(harris_grey, size, frames[f]->p, grey.p, size);
      RUN2(harris_sobel_x, w, h, grey.p, ix.p, w, h);
      RUN2(harris_sobel_y, w, h, grey.p, iy.p, w, h);
      RUN1(harris_products, size, ix.p, iy.p, xx.p, yy.p, xy.p, size);
      RUN2(harris_box, w, h, xx.p, sxx.p, w, h);
      RUN2(harris_box, w, h, yy.p, syy.p, w, h);
      RUN2(harris_box, w, h, xy.p, sxy.p, w, h);
      RUN1(harris_respond, size, sxx.p, syy.p, sxy.p, response.p, size);
      RUN2(harris_suppress, w, h, response.p, 10.0f, corners[f]->p, w, h);
    }
  };
  const double ms = best_ms([] {}, run);
  double sum = 0;
  for (const auto& result : corners) sum += checksum(result->download());
  report("harris", ms, sum);
}
