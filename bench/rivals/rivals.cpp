// The workloads call by call on OpenMP's threads, around the kernels of kernels.ispc or plain.cpp.
#include <cstdlib>
#include <memory>

#include "../workloads/problems.h"
#include "kernels.h"

namespace bench {
namespace {

// Ordinary memory that starts on a cache line.
template <class T>
class Array {
 public:
  explicit Array(size_t n) : Array(std::vector<T>(n)) {}
  explicit Array(const std::vector<T>& values)
      : size_(values.size()),
        data_(static_cast<T*>(std::aligned_alloc(64, (size_ * sizeof(T) + 63) / 64 * 64)),
              std::free) {
    assign(values);
  }

  void assign(const std::vector<T>& values) { std::ranges::copy(values, at(0)); }
  T* at(size_t index) const { return data_.get() + index; }
  std::vector<T> values() const { return {at(0), at(size_)}; }

 private:
  size_t size_;
  std::unique_ptr<T, void (*)(void*)> data_;
};

constexpr unsigned kRun = 1 << 16;

// Calls `work(first, count)` on runs of n elements.
template <class Work>
void for_each_run(unsigned n, const Work& work) {
#pragma omp parallel for
  for (unsigned first = 0; first < n; first += kRun) work(first, std::min(kRun, n - first));
}

template <class Work>
void for_each_row(unsigned n, const Work& work) {
#pragma omp parallel for schedule(dynamic, 32)
  for (unsigned y = 0; y < n; y++) work(y);
}

float sum_of(const Array<float>& a, unsigned n) {
  double sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (unsigned first = 0; first < n; first += kRun) {
    sum += total(a.at(first), std::min(kRun, n - first));
  }
  return static_cast<float>(sum);
}

Outcome run_triad(Scale scale) {
  const Triad problem{scale};
  const Array a(problem.x);
  const Array b(problem.y);
  const Array<float> c(problem.n);
  const Timing timing = measure(scale, [&] {
    for_each_run(problem.n, [&](size_t i, int n) { triad(a.at(i), b.at(i), 3.0F, c.at(i), n); });
  });
  return {timing, problem.check(c.values())};
}

Outcome run_sum(Scale scale) {
  const Sum problem{scale};
  const Array a(problem.x);
  float got = 0;
  const Timing timing = measure(scale, [&] { got = sum_of(a, problem.n); });
  return {timing, problem.check(got)};
}

Outcome run_chain(Scale scale) {
  const Chain problem{scale};
  const Array a(problem.x);
  const Array b(problem.y);
  const Array<float> t(problem.n);
  const Array<float> u(problem.n);
  float got = 0;
  const Timing timing = measure(scale, [&] {
    for (int k = 0; k < Chain::kRounds; k++) {
      const Array<float>& x = k > 0 ? u : a;
      for_each_run(problem.n, [&](size_t i, int n) { grow(x.at(i), b.at(i), t.at(i), n); });
      for_each_run(problem.n, [&](size_t i, int n) { damp(t.at(i), b.at(i), u.at(i), n); });
    }
    got = sum_of(u, problem.n);
  });
  return {timing, problem.check(got)};
}

Outcome run_flow(Scale scale) {
  const Flow problem{scale};
  const Array text(problem.text);
  const Array flow(problem.first_scores());
  const Timing timing = measure(scale, [&] {
    for_each_run(problem.n,
                 [&](size_t i, int n) { give_flow(text.at(i), Flow::kLetter, flow.at(i), n); });
  });
  return {timing, problem.check(flow.values(), timing.runs)};
}

Outcome run_options(Scale scale) {
  const Options problem{scale};
  const Array spot(problem.spot);
  const Array strike(problem.strike);
  const Array years(problem.years);
  const Array<float> price(problem.n);
  const Timing timing = measure(scale, [&] {
    for_each_run(problem.n, [&](size_t i, int n) {
      call_price(spot.at(i), strike.at(i), years.at(i), price.at(i), n);
    });
  });
  return {timing, problem.check(price.values())};
}

Outcome run_heat(Scale scale) {
  const Heat problem = Heat::large(scale);
  Array a(problem.start);
  Array b(problem.start);
  const auto simulate = [&] {
    for (unsigned step = 0; step < problem.steps; step++, std::swap(a, b)) {
      for_each_row(problem.n, [&](int y) { diffuse(a.at(0), b.at(0), problem.n, y); });
    }
  };
  const Timing timing = measure(scale, simulate, [&] { a.assign(problem.start); });
  return {timing, problem.check(a.values())};
}

Outcome run_potts(Scale scale) {
  const Potts problem{scale};
  Array spins(problem.spins);
  Array seeds(problem.seeds);
  Array next_spins(problem.spins);
  Array next_seeds(problem.seeds);
  const auto reset = [&] {
    spins.assign(problem.spins);
    seeds.assign(problem.seeds);
  };
  const auto simulate = [&] {
    for (unsigned step = 0; step < problem.steps; step++) {
      for_each_row(problem.n, [&](int y) {
        potts_step(spins.at(0), seeds.at(0), problem.n, step, next_spins.at(0), next_seeds.at(0),
                   y);
      });
      std::swap(spins, next_spins);
      std::swap(seeds, next_seeds);
    }
  };
  const Timing timing = measure(scale, simulate, reset);
  return {timing, problem.check(spins.values())};
}

Outcome run_matmul(Scale scale) {
  const Matmul problem{scale};
  const Array a(problem.a);
  const Array b(problem.b);
  const Array<float> c(problem.a.size());
  const Timing timing = measure(scale, [&] {
    for_each_row(problem.n, [&](int y) { matmul(a.at(0), b.at(0), problem.n, c.at(0), y); });
  });
  return {timing, problem.check(c.values())};
}

Outcome run_mandelbrot(Scale scale) {
  const Mandelbrot problem{scale};
  const Array<int> counts(size_t{problem.n} * problem.n);
  const Timing timing = measure(scale, [&] {
    for_each_row(problem.n, [&](int y) { mandelbrot(problem.pitch, counts.at(0), problem.n, y); });
  });
  return {timing, problem.check(counts.values())};
}

std::vector<Workload> workloads() {
  return {{"triad", run_triad}, {"sum", run_sum},         {"chain", run_chain},
          {"flow", run_flow},   {"options", run_options}, {"heat", run_heat},
          {"potts", run_potts}, {"matmul", run_matmul},   {"mandelbrot", run_mandelbrot}};
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::run_workloads(bench::workloads(), argc, argv); }
