// A softmax of each row, and then a layer norm.
#pragma once

#include <cfloat>

#include "harness.cuh"
#include "reductions.cuh"

__global__ void row_exponential(const float* in, const float* most, float beta, float* e, int w,
                                int h) {
  const int x = thread_x(), y = thread_y();
  if (x < w && y < h) e[y * w + x] = expf(beta * (in[y * w + x] - most[y]));
}

__global__ void row_divide(const float* e, const float* sums, float* p, int w, int h) {
  const int x = thread_x(), y = thread_y();
  if (x < w && y < h) p[y * w + x] = e[y * w + x] / sums[y];
}

__global__ void row_normalise(const float* p, const float* sums, const float* squares, float* out,
                              int w, int h) {
  const int x = thread_x(), y = thread_y();
  if (x < w && y < h)
    out[y * w + x] = (p[y * w + x] - sums[y] / w) * rsqrtf(squares[y] / w + 1e-12f);
}

static void row_softmax(const float* x, float beta, float* most, float* e, float* sums, float* p,
                        int w, int h) {
  LAUNCH(fold_rows, dim3(h), dim3(256), RowElement{x}, w, Max{}, -FLT_MAX, most);
  RUN2(row_exponential, w, h, x, most, beta, e, w, h);
  LAUNCH(fold_rows, dim3(h), dim3(256), RowElement{e}, w, Add{}, 0.0f, sums);
  RUN2(row_divide, w, h, e, sums, p, w, h);
}

static void softmax() {
  const int h = pick(48, 8192, 32768), w = pick(320, 2048, 2048), repeats = pick(2, 10, 10),
            size = h * w;
  Field x(size), e(size), p(size), y(size), most(h), sums(h), squares(h);
  x.upload(noise(size, 10, -4, 8).data());
  auto run = [&] {
    for (int repeat = 0; repeat < repeats; repeat++) {
      row_softmax(x.p, 1 + repeat / 16.0f, most.p, e.p, sums.p, p.p, w, h);
      LAUNCH(fold_rows, dim3(h), dim3(256), RowElement{p.p}, w, Add{}, 0.0f, sums.p);
      const Deviation deviation{p.p, sums.p, w};
      LAUNCH(fold_rows, dim3(h), dim3(256), deviation, w, Add{}, 0.0f, squares.p);
      RUN2(row_normalise, w, h, p.p, sums.p, squares.p, y.p, w, h);
    }
  };
  const double ms = best_ms([] {}, run);
  report("softmax", ms, checksum(y.download()));
}
