// The yardstick's host side, in the Brook+ 1.4 API alone.
//
//   freshet run kernels.br workloads.cpp -- tiny|cpu|gpu [NAME...]
#include <vector>

#include "harness.h"
#include "kernels.h"
#include "problems.h"
#include "streams.h"

namespace bench {
namespace {

Outcome run_triad(Scale scale) {
  const Triad problem{scale};
  auto a = line<float>(problem.n, problem.x.data());
  auto b = line<float>(problem.n, problem.y.data());
  auto c = line<float>(problem.n);
  const Timing timing = measure(scale, [&] {
    triad(a, b, 3.0F, c);
    c.finish();
  });
  return {timing, problem.check(fetch(c, problem.n))};
}

Outcome run_sum(Scale scale) {
  const Sum problem{scale};
  auto a = line<float>(problem.n, problem.x.data());
  float got = 0;
  const Timing timing = measure(scale, [&] { total(a, got); });
  return {timing, problem.check(got)};
}

// The temporaries t and u stay in scope throughout.
Outcome run_chain(Scale scale) {
  const Chain problem{scale};
  auto a = line<float>(problem.n, problem.x.data());
  auto b = line<float>(problem.n, problem.y.data());
  auto t = line<float>(problem.n);
  auto u = line<float>(problem.n);
  float got = 0;
  const Timing timing = measure(scale, [&] {
    for (int k = 0; k < Chain::kRounds; k++) {
      grow(k > 0 ? u : a, b, t);
      damp(t, b, u);
    }
    total(u, got);
  });
  return {timing, problem.check(got)};
}

Outcome run_flow(Scale scale) {
  const Flow problem{scale};
  auto text = line<unsigned short>(problem.n, problem.text.data());
  auto flow = line<int>(problem.n, problem.first_scores().data());
  const Timing timing = measure(scale, [&] {
    give_flow(text, Flow::kLetter, flow);
    flow.finish();
  });
  return {timing, problem.check(fetch(flow, problem.n), timing.runs)};
}

Outcome run_heat(const Heat& problem) {
  auto a = square<float>(problem.n);
  auto b = square<float>(problem.n);
  const auto reset = [&] {
    a.read(problem.start.data());
    a.finish();
  };
  const auto simulate = [&] {
    for (unsigned step = 0; step < problem.steps; step += 2) {
      diffuse(a, b);
      diffuse(b, a);
    }
    a.finish();
  };
  const Timing timing = measure(problem.scale, simulate, reset);
  return {timing, problem.check(fetch(a, problem.start.size()))};
}

Outcome run_potts(Scale scale) {
  const Potts problem{scale};
  const int n = static_cast<int>(problem.n);
  auto spins = square<uint4>(problem.n);
  auto seeds = square<uint4>(problem.n);
  auto next_spins = square<uint4>(problem.n);
  auto next_seeds = square<uint4>(problem.n);
  const auto reset = [&] {
    spins.read(problem.spins.data());
    seeds.read(problem.seeds.data());
    spins.finish();
    seeds.finish();
  };
  const auto simulate = [&] {
    for (int step = 0; step < static_cast<int>(problem.steps); step += 2) {
      potts_step(spins, seeds, n, step, next_spins, next_seeds);
      potts_step(next_spins, next_seeds, n, step + 1, spins, seeds);
    }
    spins.finish();
    seeds.finish();
  };
  const Timing timing = measure(scale, simulate, reset);
  std::vector<unsigned> got(problem.spins.size());
  spins.write(got.data());
  return {timing, problem.check(got)};
}

Outcome run_small(const Small& problem) {
  std::vector<brook::Stream<double>> a;
  std::vector<brook::Stream<double>> b;
  std::vector<brook::Stream<double>> c;
  for (size_t k = 0; k < problem.calls; k++) {
    a.push_back(line<double>(Small::length(k), problem.left(k)));
    b.push_back(line<double>(Small::length(k), problem.right(k)));
    c.push_back(line<double>(Small::length(k)));
  }
  std::vector<double> got(problem.calls * Small::kLongest);
  const auto download = [&] {
    for (size_t k = 0; k < problem.calls; k++) c[k].write(&got[k * Small::kLongest]);
  };
  const Timing timing = measure(problem.scale, [&] {
    for (size_t k = 0; k < problem.calls; k++) {
      if (problem.times_transfers) {
        a[k].read(problem.left(k));
        b[k].read(problem.right(k));
      }
      if (Small::multiplies(k)) {
        mul_vectors(a[k], b[k], c[k]);
      } else {
        add_vectors(a[k], b[k], c[k]);
      }
    }
    if (problem.times_transfers) {
      download();
    } else {
      for (auto& result : c) result.finish();
    }
  });
  download();
  return {timing, problem.check(got)};
}

Outcome run_match(Scale scale) {
  const Match problem{scale};
  auto table = line<unsigned char>(Match::kTableBytes, problem.table.data());
  std::vector<unsigned char> got(problem.text.size());
  const Timing timing = measure(scale, [&] {
    for (size_t k = 0; k < problem.chunks; k++) {
      auto text = line<unsigned char>(Match::length(k), &problem.text[k * Match::kLongest]);
      auto hit = line<unsigned char>(Match::length(k));
      match_chunk(text, table, hit);
      hit.write(&got[k * Match::kLongest]);
    }
  });
  return {timing, problem.check(got)};
}

Outcome run_upload(Scale scale) {
  const Transfer problem{scale};
  auto stream = line<float>(problem.n, problem.data.data());
  const Timing timing = measure(scale, [&] {
    stream.read(problem.data.data());
    stream.finish();
  });
  return {timing, problem.check(fetch(stream, problem.n))};
}

Outcome run_download(Scale scale) {
  const Transfer problem{scale};
  std::vector<float> got(problem.n);
  auto stream = line<float>(problem.n, problem.data.data());
  const Timing timing = measure(scale, [&] { stream.write(got.data()); });
  return {timing, problem.check(got)};
}

Outcome run_matmul(Scale scale) {
  const Matmul problem{scale};
  auto a = square<float>(problem.n, problem.a.data());
  auto b = square<float>(problem.n, problem.b.data());
  auto c = square<float>(problem.n);
  const Timing timing = measure(scale, [&] {
    matmul(a, b, static_cast<int>(problem.n), c);
    c.finish();
  });
  return {timing, problem.check(fetch(c, problem.a.size()))};
}

Outcome run_mandelbrot(Scale scale) {
  const Mandelbrot problem{scale};
  auto counts = square<int>(problem.n);
  const Timing timing = measure(scale, [&] {
    mandelbrot(problem.pitch, counts);
    counts.finish();
  });
  return {timing, problem.check(fetch(counts, size_t{problem.n} * problem.n))};
}

Outcome run_options(Scale scale) {
  const Options problem{scale};
  auto spot = line<float>(problem.n, problem.spot.data());
  auto strike = line<float>(problem.n, problem.strike.data());
  auto years = line<float>(problem.n, problem.years.data());
  auto price = line<float>(problem.n);
  const Timing timing = measure(scale, [&] {
    call_price(spot, strike, years, price);
    price.finish();
  });
  return {timing, problem.check(fetch(price, problem.n))};
}

std::vector<Workload> workloads() {
  return {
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
  };
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::run_workloads(bench::workloads(), argc, argv); }
