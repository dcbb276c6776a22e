// Device memory, blocking copies and CUB's sum, through the CUDA runtime.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <cub/device/device_reduce.cuh>
#include <vector>

namespace bench::plain {

inline void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "baselines: %s\n", cudaGetErrorString(status));
  std::exit(1);
}

inline void finish() {
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());
}

template <class T>
void upload(T* to, const T* from, size_t n) {
  check(cudaMemcpy(to, from, n * sizeof(T), cudaMemcpyHostToDevice));
}

template <class T>
void download(T* to, const T* from, size_t n) {
  check(cudaMemcpy(to, from, n * sizeof(T), cudaMemcpyDeviceToHost));
}

template <class T>
class Array {
 public:
  explicit Array(size_t n) : n_(n) { check(cudaMalloc(&data_, n * sizeof(T))); }
  explicit Array(const std::vector<T>& values) : Array(values.size()) { assign(values); }
  Array(const Array&) = delete;
  Array& operator=(const Array&) = delete;
  ~Array() { cudaFree(data_); }

  operator T*() const { return data_; }

  void assign(const std::vector<T>& values) {
    upload(data_, values.data(), n_);
    finish();
  }

  std::vector<T> fetch() const {
    std::vector<T> values(n_);
    download(values.data(), data_, n_);
    return values;
  }

 private:
  size_t n_;
  T* data_ = nullptr;
};

// CUB's sum, with its memory allocated beforehand.
class Summer {
 public:
  explicit Summer(size_t n) : n_(n), scratch_bytes_(reduce(nullptr, 0, nullptr)) {}

  float operator()(const float* values) const {
    reduce(scratch_, scratch_bytes_, values);
    float sum = 0;
    download<float>(&sum, result_, 1);
    return sum;
  }

 private:
  size_t reduce(char* scratch, size_t bytes, const float* values) const {
    check(cub::DeviceReduce::Sum(scratch, bytes, values, static_cast<float*>(result_), n_));
    return bytes;
  }

  size_t n_;
  Array<float> result_{1};
  size_t scratch_bytes_;
  Array<char> scratch_{scratch_bytes_};
};

}  // namespace bench::plain
