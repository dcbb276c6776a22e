// Reductions of a whole field and of each row, and the terms that they fold.
#pragma once

#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <cub/device/device_reduce.cuh>

#include "harness.cuh"

struct Add {
  __host__ __device__ float operator()(float a, float b) const { return a + b; }
};
struct Max {
  __host__ __device__ float operator()(float a, float b) const { return fmaxf(a, b); }
};
struct Element {
  const float* a;
  __host__ __device__ float operator()(int i) const { return a[i]; }
};
struct Product {
  const float *a, *b;
  __host__ __device__ float operator()(int i) const { return a[i] * b[i]; }
};
struct Square {
  const float* a;
  __host__ __device__ float operator()(int i) const { return a[i] * a[i]; }
};
struct Distance {
  const float *a, *b;
  __host__ __device__ float operator()(int i) const { return fabsf(a[i] - b[i]); }
};
struct Deviation {
  const float *p, *sums;
  int width;
  __host__ __device__ float operator()(int i, int row) const {
    const float d = p[i] - sums[row] / width;
    return d * d;
  }
};
struct RowElement {
  const float* a;
  __host__ __device__ float operator()(int i, int) const { return a[i]; }
};

// Folds term(0) ... term(n - 1) with CUB, and brings the result to the host.
struct Reducer {
  Buffer<char> scratch{1 << 20};  // CUB refuses if this is too little
  Field result{1};
  template <class Term, class Op>
  float operator()(Term term, int n, Op op) {
    const auto terms = thrust::make_transform_iterator(thrust::counting_iterator<int>(0), term);
    size_t bytes = scratch.n;
    CHECK(cub::DeviceReduce::Reduce(scratch.p, bytes, terms, result.p, n, op, 0.0f));
    float value;
    CHECK(cudaMemcpy(&value, result.p, sizeof value, cudaMemcpyDeviceToHost));
    return value;
  }
};

// A block for each row.
template <class Term, class Op>
__global__ void fold_rows(Term term, int width, Op op, float identity, float* out) {
  __shared__ float part[256];
  const int row = blockIdx.x, t = threadIdx.x;
  float value = identity;
  for (int x = t; x < width; x += 256) value = op(value, term(row * width + x, row));
  part[t] = value;
  __syncthreads();
  for (int half = 128; half > 0; half /= 2) {
    if (t < half) part[t] = op(part[t], part[t + half]);
    __syncthreads();
  }
  if (t == 0) out[row] = part[0];
}
