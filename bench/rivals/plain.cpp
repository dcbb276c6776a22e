// The workloads' kernels as loops that a C++ compiler can vectorise.
#include <algorithm>
#include <cmath>
#include <cstddef>

#include "kernels.h"

namespace {

float normal_cdf(float d) {
  const float k = 1.0F / (1.0F + 0.2316419F * std::fabs(d));
  const float p =
      k *
      (0.31938153F + k * (-0.35656378F + k * (1.78147794F + k * (-1.82125598F + k * 1.33027443F))));
  const float tail = 0.39894228F * std::exp(-0.5F * d * d) * p;
  return d > 0.0F ? 1.0F - tail : tail;
}

template <class T>
T* row_of(T* grid, int width, int y) {
  return grid + static_cast<ptrdiff_t>(y) * width;
}

}  // namespace

void triad(const float* a, const float* b, float s, float* c, int n) {
  for (int i = 0; i < n; i++) c[i] = a[i] + s * b[i];
}

float total(const float* a, int n) {
  float sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int i = 0; i < n; i++) sum += a[i];
  return sum;
}

void grow(const float* x, const float* y, float* o, int n) {
  for (int i = 0; i < n; i++) o[i] = x[i] * 1.25F + y[i];
}

void damp(const float* x, const float* y, float* o, int n) {
  for (int i = 0; i < n; i++) o[i] = std::max(x[i], y[i]) * 0.75F;
}

void give_flow(const uint16_t* text, uint16_t letter, int* flow, int n) {
  for (int i = 0; i < n; i++) {
    if (text[i] == letter) flow[i] += 100000;
  }
}

void call_price(const float* spot, const float* strike, const float* years, float* price, int n) {
  for (int i = 0; i < n; i++) {
    const float spread = 0.3F * std::sqrt(years[i]);
    const float d = (std::log(spot[i] / strike[i]) + 0.065F * years[i]) / spread;
    price[i] =
        spot[i] * normal_cdf(d) - strike[i] * std::exp(-0.02F * years[i]) * normal_cdf(d - spread);
  }
}

void diffuse(const float* a, float* b, int n, int y) {
  const float* row = row_of(a, n, y);
  const float* above = row_of(a, n, std::max(y - 1, 0));
  const float* below = row_of(a, n, std::min(y + 1, n - 1));
  float* out = row_of(b, n, y);
  const auto update = [&](int x, int west, int east) {
    out[x] = 0.2F * (row[x] + above[x] + below[x] + row[west] + row[east]);
  };
  update(0, 0, 1);
  for (int x = 1; x < n - 1; x++) update(x, x - 1, x + 1);
  update(n - 1, n - 2, n - 1);
}

// A row is 4n words, one for each replica of each site.
void potts_step(const uint32_t* spins, const uint32_t* seeds, int n, int sweep, uint32_t* new_spins,
                uint32_t* new_seeds, int y) {
  const uint32_t* row = row_of(spins, 4 * n, y);
  const uint32_t* above = row_of(spins, 4 * n, (y + n - 1) % n);
  const uint32_t* below = row_of(spins, 4 * n, (y + 1) % n);
  const uint32_t* old_seeds = row_of(seeds, 4 * n, y);
  uint32_t* out_spins = row_of(new_spins, 4 * n, y);
  uint32_t* out_seeds = row_of(new_seeds, 4 * n, y);
  const auto update = [=](int first, int end, int west, int east) {
#pragma omp simd
    for (int i = first; i < end; i++) {
      uint32_t r = old_seeds[i];
      r ^= r << 13;
      r ^= r >> 17;
      r ^= r << 5;
      const auto agreeing = [=](uint32_t spin) {
        return int{spin == above[i]} + int{spin == below[i]} + int{spin == row[i + west]} +
               int{spin == row[i + east]};
      };
      const uint32_t spin = row[i];
      const int cost = agreeing(spin) - agreeing(r & 7);
      const int accepts = int{cost <= 0} | int{r >> 8 < 0x1000000U >> (2 * cost & 31)};
      out_spins[i] = (((i >> 2) + y + sweep) & accepts) != 0 ? r & 7 : spin;
      out_seeds[i] = r;
    }
  };
  const int last = 4 * (n - 1);
  update(0, 4, last, 4);
  update(4, last, -4, 4);
  update(last, last + 4, -4, -last);
}

// With the loop over k outside, since a compiler vectorises only the innermost.
void matmul(const float* a, const float* b, int n, float* c, int y) {
  float* out = row_of(c, n, y);
  std::fill_n(out, n, 0.0F);
  for (int k = 0; k < n; k++) {
    const float factor = row_of(a, n, y)[k];
    for (int x = 0; x < n; x++) out[x] += factor * row_of(b, n, k)[x];
  }
}

void mandelbrot(float pitch, int* count, int n, int y) {
  const float cy = static_cast<float>(y) * pitch - 1.5F;
  for (int x = 0; x < n; x++) {
    const float cx = static_cast<float>(x) * pitch - 2.0F;
    float re = 0;
    float im = 0;
    int i = 0;
    for (; i < 256 && re * re + im * im <= 4.0F; i++) {
      const float next = re * re - im * im + cx;
      im = 2.0F * re * im + cy;
      re = next;
    }
    row_of(count, n, y)[x] = i;
  }
}
