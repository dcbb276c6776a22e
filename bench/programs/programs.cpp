// Programs that have no CUDA baseline, and are compared with other ways of running themselves.
//
//   freshet run kernels.br programs.cpp -- tiny|cpu|gpu [NAME...]
#include <vector>

#include "../workloads/harness.h"
#include "../workloads/streams.h"
#include "kernels.h"

namespace bench {
namespace {

// A call for each coefficient, updating one stream in place.
Outcome run_polynomial(Scale scale) {
  const std::vector<float> coefficients = noise(12, 1);
  const unsigned n = pick(scale, 4099, 1 << 24, 1 << 26);
  const std::vector<float> points = noise(n, 2);
  auto x = line<float>(n, points.data());
  auto sum = line<float>(n);
  const Timing timing = measure(scale, [&] {
    sum = line<float>(n);
    for (const float coefficient : coefficients) horner_step(sum, x, coefficient, sum);
    sum.finish();
  });
  const std::vector<float> got = fetch(sum, n);
  return {timing, all_of(n, [&](size_t i) {
            double want = 0;
            for (const float coefficient : coefficients) want = want * points[i] + coefficient;
            return near(got[i], want, 1e-5);
          })};
}

// Chunks go up, through a kernel that takes about as long as a transfer, and down again. With
// "async" the three stages overlap; without it, each chunk is back before the next one leaves.
Outcome run_chunks(Scale scale, const char* write_flags) {
  constexpr size_t kProbeStride = 1009;
  const size_t chunks = pick(scale, 4, 8, 32);
  const unsigned n = pick(scale, 4099, 1 << 22, 1 << 22);
  const int rounds = static_cast<int>(pick(scale, 2, 8, 1000));
  const std::vector<unsigned> seeds = tabulate<unsigned>(chunks * n, mix);
  std::vector<unsigned> got(seeds.size());
  const Timing timing = measure(scale, [&] {
    std::vector<brook::Stream<unsigned>> results;
    results.reserve(chunks);
    for (size_t chunk = 0; chunk < chunks; chunk++) {
      results.push_back(line<unsigned>(n));
      scramble(line<unsigned>(n, &seeds[chunk * n]), rounds, results.back());
      results.back().write(&got[chunk * n], write_flags);
    }
    for (auto& result : results) result.finish();
  });
  return {timing, all_of(seeds.size() / kProbeStride, [&](size_t probe) {
            unsigned x = seeds[probe * kProbeStride];
            for (int i = 0; i < rounds; i++) x = (x ^ (x >> 15)) * 0x2c1b3c6dU + 1;
            return got[probe * kProbeStride] == x;
          })};
}

std::vector<Workload> programs() {
  return {
      {"polynomial", run_polynomial},
      {"pipeline", [](Scale scale) { return run_chunks(scale, "async"); }},
      {"lockstep", [](Scale scale) { return run_chunks(scale, ""); }},
  };
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::run_workloads(bench::programs(), argc, argv); }
