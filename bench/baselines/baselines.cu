// The workloads in plain CUDA, with CUB for the sums. Each does the same job as its Brook twin, on
// the same data and by the same clock. `copy` measures the device's memory bandwidth.
#include <cstdio>
#include <string_view>
#include <vector>

#include "../collectives/cub.cuh"
#include "../particles/plain.cuh"
#include "../workloads/harness.h"
#include "../workloads/problems.h"
#include "device.cuh"
#include "kernels.cuh"

namespace bench::plain {
namespace {

constexpr unsigned kBlock = 256;
const dim3 kTile(kTileWidth, kTileHeight);

unsigned blocks(size_t n) { return (n + kBlock - 1) / kBlock; }
dim3 tiles(unsigned n) { return {n / kTileWidth, n / kTileHeight}; }

// Times launches up to their completion.
template <class Launches>
Timing measure_on_device(Scale scale, const Launches& launches, const Action& prepare = [] {}) {
  const auto body = [&] {
    launches();
    finish();
  };
  return measure(scale, body, prepare);
}

Outcome run_copy(Scale scale) {
  const Transfer problem{scale};
  const Array from(problem.data);
  const Array<float> to(problem.n);
  const Timing timing = measure_on_device(scale, [&] {
    check(cudaMemcpyAsync(to, from, problem.n * sizeof(float), cudaMemcpyDeviceToDevice));
  });
  return {timing, problem.check(to.fetch())};
}

Outcome run_triad(Scale scale) {
  const Triad problem{scale};
  const Array a(problem.x);
  const Array b(problem.y);
  const Array<float> c(problem.n);
  const Timing timing = measure_on_device(
      scale, [&] { triad<<<blocks(problem.n), kBlock>>>(a, b, 3, c, problem.n); });
  return {timing, problem.check(c.fetch())};
}

Outcome run_sum(Scale scale) {
  const Sum problem{scale};
  const Array a(problem.x);
  const Summer total(problem.n);
  float got = 0;
  const Timing timing = measure(scale, [&] { got = total(a); });
  return {timing, problem.check(got)};
}

Outcome run_chain(Scale scale) {
  const Chain problem{scale};
  const Array a(problem.x);
  const Array b(problem.y);
  const Array<float> t(problem.n);
  const Array<float> u(problem.n);
  const Summer total(problem.n);
  float got = 0;
  const Timing timing = measure(scale, [&] {
    for (int k = 0; k < Chain::kRounds; k++) {
      grow<<<blocks(problem.n), kBlock>>>(k > 0 ? u : a, b, t, problem.n);
      damp<<<blocks(problem.n), kBlock>>>(t, b, u, problem.n);
    }
    got = total(u);
  });
  return {timing, problem.check(got)};
}

Outcome run_flow(Scale scale) {
  const Flow problem{scale};
  const Array text(problem.text);
  const Array flow(problem.first_scores());
  const Timing timing = measure_on_device(scale, [&] {
    give_flow<<<blocks(problem.n), kBlock>>>(text, Flow::kLetter, flow, problem.n);
  });
  return {timing, problem.check(flow.fetch(), timing.runs)};
}

Outcome run_heat(const Heat& problem) {
  Array<float> a(problem.start.size());
  const Array<float> b(problem.start.size());
  const auto simulate = [&] {
    for (unsigned step = 0; step < problem.steps; step += 2) {
      diffuse<<<tiles(problem.n), kTile>>>(a, b, problem.n);
      diffuse<<<tiles(problem.n), kTile>>>(b, a, problem.n);
    }
  };
  const Timing timing =
      measure_on_device(problem.scale, simulate, [&] { a.assign(problem.start); });
  return {timing, problem.check(a.fetch())};
}

Outcome run_potts(Scale scale) {
  const Potts problem{scale};
  Array<unsigned> spins(problem.spins.size());
  Array<unsigned> seeds(problem.spins.size());
  const Array<uint4> next_spins(problem.spins.size() / 4);
  const Array<uint4> next_seeds(problem.spins.size() / 4);
  const auto sites = [](unsigned* replicas) { return reinterpret_cast<uint4*>(replicas); };
  const auto reset = [&] {
    spins.assign(problem.spins);
    seeds.assign(problem.seeds);
  };
  const auto simulate = [&] {
    const unsigned n = problem.n;
    for (unsigned step = 0; step < problem.steps; step += 2) {
      potts_step<<<tiles(n), kTile>>>(sites(spins), sites(seeds), n, step, next_spins, next_seeds);
      potts_step<<<tiles(n), kTile>>>(next_spins, next_seeds, n, step + 1, sites(spins),
                                      sites(seeds));
    }
  };
  const Timing timing = measure_on_device(scale, simulate, reset);
  return {timing, problem.check(spins.fetch())};
}

Outcome run_small(const Small& problem) {
  constexpr size_t kPitch = 128;
  const Array<double> a(problem.calls * kPitch);
  const Array<double> b(problem.calls * kPitch);
  const Array<double> c(problem.calls * kPitch);
  std::vector<double> got(problem.calls * Small::kLongest);
  const auto send = [&](size_t k) {
    const size_t bytes = Small::length(k) * sizeof(double);
    check(cudaMemcpyAsync(a + k * kPitch, problem.left(k), bytes, cudaMemcpyHostToDevice));
    check(cudaMemcpyAsync(b + k * kPitch, problem.right(k), bytes, cudaMemcpyHostToDevice));
  };
  const auto collect = [&] {
    for (size_t k = 0; k < problem.calls; k++) {
      download<double>(&got[k * Small::kLongest], c + k * kPitch, Small::length(k));
    }
  };
  for (size_t k = 0; k < problem.calls; k++) send(k);
  const Timing timing = measure_on_device(problem.scale, [&] {
    for (size_t k = 0; k < problem.calls; k++) {
      if (problem.times_transfers) send(k);
      combine_vectors<<<1, kPitch>>>(a + k * kPitch, b + k * kPitch, Small::multiplies(k),
                                     c + k * kPitch, Small::length(k));
    }
    if (problem.times_transfers) collect();
  });
  collect();
  return {timing, problem.check(got)};
}

Outcome run_match(Scale scale) {
  const Match problem{scale};
  const Array table(problem.table);
  const Array<unsigned char> text(Match::kLongest);
  const Array<unsigned char> hit(Match::kLongest);
  std::vector<unsigned char> got(problem.text.size());
  const Timing timing = measure(scale, [&] {
    for (size_t k = 0; k < problem.chunks; k++) {
      const unsigned n = Match::length(k);
      upload<unsigned char>(text, &problem.text[k * Match::kLongest], n);
      match_chunk<<<blocks(n), kBlock>>>(text, table, hit, n);
      download<unsigned char>(&got[k * Match::kLongest], hit, n);
    }
  });
  return {timing, problem.check(got)};
}

Outcome run_upload(Scale scale) {
  const Transfer problem{scale};
  Array<float> array(problem.n);
  const Timing timing = measure(scale, [&] { array.assign(problem.data); });
  return {timing, problem.check(array.fetch())};
}

Outcome run_download(Scale scale) {
  const Transfer problem{scale};
  std::vector<float> got(problem.n);
  const Array array(problem.data);
  const Timing timing = measure(scale, [&] { download<float>(got.data(), array, problem.n); });
  return {timing, problem.check(got)};
}

Outcome run_matmul(Scale scale) {
  const Matmul problem{scale};
  const Array a(problem.a);
  const Array b(problem.b);
  const Array<float> c(problem.a.size());
  const Timing timing =
      measure_on_device(scale, [&] { matmul<<<tiles(problem.n), kTile>>>(a, b, problem.n, c); });
  return {timing, problem.check(c.fetch())};
}

Outcome run_mandelbrot(Scale scale) {
  const Mandelbrot problem{scale};
  const Array<int> counts(size_t{problem.n} * problem.n);
  const Timing timing = measure_on_device(
      scale, [&] { mandelbrot<<<tiles(problem.n), kTile>>>(problem.pitch, counts, problem.n); });
  return {timing, problem.check(counts.fetch())};
}

Outcome run_options(Scale scale) {
  const Options problem{scale};
  const Array spot(problem.spot);
  const Array strike(problem.strike);
  const Array years(problem.years);
  const Array<float> price(problem.n);
  const Timing timing = measure_on_device(
      scale, [&] { call_price<<<blocks(problem.n), kBlock>>>(spot, strike, years, price); });
  return {timing, problem.check(price.fetch())};
}

std::vector<Workload> baselines() {
  return {
      {"copy", run_copy},
      {"triad", run_triad},
      {"sum", run_sum},
      {"chain", run_chain},
      {"flow", run_flow},
      {"heat", [](Scale scale) { return run_heat(Heat::large(scale)); }},
      {"heat-small", [](Scale scale) { return run_heat(Heat::small(scale)); }},
      {"potts", run_potts},
      {"small", [](Scale scale) { return run_small({scale, /*times_transfers=*/false}); }},
      {"small-io", [](Scale scale) { return run_small({scale, /*times_transfers=*/true}); }},
      {"match", run_match},
      {"upload", run_upload},
      {"download", run_download},
      {"matmul", run_matmul},
      {"mandelbrot", run_mandelbrot},
      {"options", run_options},
      {"particles", particles::run},
  };
}

}  // namespace
}  // namespace bench::plain

int main(int argc, char** argv) {
  if (argc > 1 && std::string_view(argv[1]) == "tiny") {
    std::fprintf(stderr, "baselines: the tiny scale's odd sizes do not fill whole blocks\n");
    return 2;
  }
  std::vector<bench::Workload> all = bench::plain::baselines();
  for (const bench::Workload& workload : bench::plain::cub_workloads()) all.push_back(workload);
  return bench::run_workloads(all, argc, argv);
}
