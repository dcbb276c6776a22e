// A layer of a neural network: kernels make the operands, cuBLAS multiplies them on a CUDA stream
// of its own, and a kernel finishes the result in memory from cudaMalloc. Nothing is copied, and
// the host does not wait between the steps.
//
//   freshet run layer.br main.cpp -I$CUDA_HOME/include -L$CUDA_HOME/lib64 -lcublas -lcudart
#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <freshet/interop.h>
#include <freshet/stats.h>

#include <cstdio>
#include <cstring>

#include "layer.h"

namespace {

constexpr int kSize = 2048;
constexpr int kRounds = 4;

// cuBLAS is column-major, so the operands change places.
bool multiply(cublasHandle_t blas, cudaStream_t queue, const Stream<float>& a,
              const Stream<float>& b, const Stream<float>& c) {
  const freshet::Loan<const float> left(a, queue);
  const freshet::Loan<const float> right(b, queue);
  const freshet::Loan<float> result(c, queue);
  const float one = 1;
  const float zero = 0;
  return cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, kSize, kSize, kSize, &one, right.data(), kSize,
                     left.data(), kSize, &zero, result.data(), kSize) == CUBLAS_STATUS_SUCCESS;
}

// How many elements are not what a kernel's own product gives.
int mismatches(const Stream<float>& a, const Stream<float>& b, const Stream<float>& layer) {
  const Stream<float> expected(layer.shape());
  const Stream<int> wrong(layer.shape());
  product(a, b, kSize, expected);
  rectify(expected, expected);
  differs(expected, layer, wrong);
  int total = -1;
  count(wrong, total);
  return total;
}

bool run(cublasHandle_t blas, cudaStream_t queue, float* memory) {
  const Stream<float> a{kSize, kSize};
  const Stream<float> b{kSize, kSize};
  const Stream<float> c{kSize, kSize};
  const Stream<float> layer = freshet::wrap(memory, {kSize, kSize}, queue);
  for (int round = 0; round < kRounds; round++) {
    pattern(round, a);
    pattern(2 * round + 1, b);
    // Into Freshet's memory and into the program's, by turns.
    const Stream<float>& result = round % 2 == 0 ? c : layer;
    if (!multiply(blas, queue, a, b, result)) return false;
    rectify(result, layer);
    const int wrong = mismatches(a, b, layer);
    std::printf("round %d: %d wrong elements\n", round, wrong);
    if (wrong != 0) return false;
  }
  const freshet::Stats stats = freshet::stats();
  std::printf("%llu bytes uploaded and %llu downloaded\n",
              static_cast<unsigned long long>(stats.bytes_uploaded),
              static_cast<unsigned long long>(stats.bytes_downloaded));
  return stats.bytes_uploaded == 0 && stats.bytes_downloaded == kRounds * sizeof(int);
}

}  // namespace

int main() {
  cudaStream_t queue = nullptr;
  cublasHandle_t blas = nullptr;
  void* memory = nullptr;
  if (std::strcmp(freshet::backend_name(), "cuda") != 0 ||
      cudaStreamCreateWithFlags(&queue, cudaStreamNonBlocking) != cudaSuccess ||
      cudaMalloc(&memory, sizeof(float) * kSize * kSize) != cudaSuccess ||
      cublasCreate(&blas) != CUBLAS_STATUS_SUCCESS ||
      cublasSetStream(blas, queue) != CUBLAS_STATUS_SUCCESS) {
    std::fputs("this example needs the cuda back end and cuBLAS\n", stderr);
    return 1;
  }
  const bool is_right = run(blas, queue, static_cast<float*>(memory));
  cublasDestroy(blas);
  cudaFree(memory);
  cudaStreamDestroy(queue);
  std::puts(is_right ? "ok" : "WRONG");
  return is_right ? 0 : 1;
}
