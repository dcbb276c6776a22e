// One head of attention.
#pragma once

#include "harness.cuh"
#include "softmax.cuh"

__global__ void attention_score(const float* q, const float* k, int n, int dims, float scale,
                                float* s) {
  const int j = thread_x(), i = thread_y();
  if (i >= n || j >= n) return;
  float sum = 0;
  for (int d = 0; d < dims; d++) sum += q[i * dims + d] * k[j * dims + d];
  s[i * n + j] = scale * sum;
}

__global__ void attention_blend(const float* p, const float* v, int n, int dims, float* o) {
  const int d = thread_x(), i = thread_y();
  if (i >= n || d >= dims) return;
  float sum = 0;
  for (int j = 0; j < n; j++) sum += p[i * n + j] * v[j * dims + d];
  o[i * dims + d] = sum;
}

static void attention() {
  const int n = pick(160, 6144, 8192), dims = 64;
  Field q(n * dims), k(n * dims), v(n * dims), o(n * dims), s(n * n), e(n * n), p(n * n), most(n),
      sums(n);
  q.upload(noise(n * dims, 11, -2, 4).data());
  k.upload(noise(n * dims, 12, -2, 4).data());
  v.upload(noise(n * dims, 13, -1, 2).data());
  auto run = [&] {
    RUN2(attention_score, n, n, q.p, k.p, n, dims, 1 / std::sqrt(float(dims)), s.p);
    row_softmax(s.p, 1, most.p, e.p, sums.p, p.p, n, n);
    RUN2(attention_blend, dims, n, p.p, v.p, n, dims, o.p);
  };
  const double ms = best_ms([] {}, run);
  report("attention", ms, checksum(o.download()));
}
