// Programs that gather from their neighbours or from everything, compared with FRESHET_PLAN=off.
//
//   freshet run kernels.br stencils.cpp -- tiny|cpu|gpu [NAME...]
#include <cmath>
#include <vector>

#include "../workloads/harness.h"
#include "../workloads/streams.h"
#include "kernels.h"
#include "patch.h"

namespace bench {
namespace {

// The larger sweeps take about a second to compile.
Timing measure_swept(Scale scale, const Action& body, const Action& prepare = [] {}) {
  return measure(scale, body, prepare, /*warm_up_seconds=*/3);
}

int size_for(Scale scale, unsigned tiny, unsigned cpu, unsigned gpu) {
  return static_cast<int>(pick(scale, tiny, cpu, gpu));
}

template <class T>
void refill(const Stream<T>& field, const std::vector<T>& values) {
  field.read(values.data());
  brook::finish();
}

Outcome run_nine_point(Scale scale) {
  constexpr double kRate = 0.03;
  const Grid grid = {2, size_for(scale, 131, 2048, 4096)};
  const int steps = size_for(scale, 11, 48, 96);
  const auto start = tabulate<double>(grid.cells(), [](size_t i) { return mix(i) / 0x1p32; });
  auto u = square<double>(grid.side);
  auto next = square<double>(grid.side);
  const auto run = [&] {
    for (int step = 0; step < steps; step++) {
      diffuse9(u, kRate, next);
      streamSwap(u, next);
    }
    u.finish();
  };
  const Timing timing = measure_swept(scale, run, [&] { refill(u, start); });

  const auto got = fetch(u, grid.cells());
  return {timing, on_boxes(grid, steps, [&](const Box& box) {
            Patch want(box, start);
            const auto diffuse = [&](int x, int y, int) {
              const auto ring = [&](int dx, int dy) {
                return want(x + dx, y + dy) + want(x - dy, y + dx) + want(x - dx, y - dy) +
                       want(x + dy, y - dx);
              };
              return want(x, y) + kRate * (4 * ring(1, 0) + ring(1, 1) - 20 * want(x, y));
            };
            for (int step = 0; step < steps; step++) want.update(diffuse);
            return want.agrees_with(got, 1e-12);
          })};
}

Outcome run_life(Scale scale) {
  const Grid grid = {2, size_for(scale, 131, 4096, 8192), true};
  const int steps = size_for(scale, 10, 48, 96);
  const auto start = tabulate<uchar>(grid.cells(), [](size_t i) { return mix(i) % 3 == 0; });
  auto cells = square<uchar>(grid.side);
  auto next = square<uchar>(grid.side);
  const auto run = [&] {
    for (int step = 0; step < steps; step += 2) {
      generation(cells, grid.side, grid.side, next);
      generation(next, grid.side, grid.side, cells);
    }
    cells.finish();
  };
  const Timing timing = measure_swept(scale, run, [&] { refill(cells, start); });

  const auto got = fetch(cells, grid.cells());
  return {timing, on_boxes(grid, steps, [&](const Box& box) {
            Patch want(box, start);
            const auto live = [&](int x, int y, int) {
              double block = 0;
              for (int i = 0; i < 9; i++) block += want(x + i % 3 - 1, y + i / 3 - 1);
              return block == 3 || (block == 4 && want(x, y) == 1);
            };
            for (int step = 0; step < steps; step++) want.update(live);
            return want.agrees_with(got, 0);
          })};
}

Outcome run_wave(Scale scale) {
  constexpr float kDt = 0.5;
  const Grid grid = {2, size_for(scale, 131, 2048, 4096)};
  const int steps = size_for(scale, 7, 48, 96);
  const auto start = noise(grid.cells(), 1, -0.5);
  auto pressure = square<float>(grid.side);
  auto velocity = square<float2>(grid.side);
  const auto run = [&] {
    for (int step = 0; step < steps; step++) {
      push(pressure, velocity, kDt, velocity);
      squeeze(velocity, pressure, kDt, pressure);
    }
    brook::finish();
  };
  const Timing timing = measure_swept(scale, run, [&] {
    velocity = square<float2>(grid.side);
    refill(pressure, start);
  });

  const auto got = fetch(pressure, grid.cells());
  return {timing, on_boxes(grid, steps, [&](const Box& box) {
            Patch p(box, start);
            Patch u(box);
            Patch v(box);
            for (int step = 0; step < steps; step++) {
              u.update([&](int x, int y, int) { return u(x, y) - kDt * (p(x + 1, y) - p(x, y)); });
              v.update([&](int x, int y, int) { return v(x, y) - kDt * (p(x, y + 1) - p(x, y)); });
              p.update([&](int x, int y, int) {
                return p(x, y) - kDt * (u(x, y) - u(x - 1, y) + v(x, y) - v(x, y - 1));
              });
            }
            return p.agrees_with(got, 1e-4);
          })};
}

void find_edges(const Stream<uchar>& image, float level, const Stream<uchar>& edges) {
  const auto blurred = square<float>(image.extent(0));
  const auto strength = square<float>(image.extent(0));
  blur(image, blurred);
  sobel(blurred, strength);
  threshold(strength, level, edges);
}

// Nothing in this chain rounds, so the host's doubles must give the same picture.
Outcome run_edges(Scale scale) {
  constexpr float kLevel = 120;
  constexpr int kReach = 3;
  const Grid grid = {2, size_for(scale, 131, 4096, 8192)};
  const auto pixels = tabulate<uchar>(grid.cells(), mix);
  const auto image = square<uchar>(grid.side, pixels.data());
  const auto edges = square<uchar>(grid.side);
  const Timing timing = measure_swept(scale, [&] {
    find_edges(image, kLevel, edges);
    edges.finish();
  });

  const auto got = fetch(edges, grid.cells());
  return {timing, on_boxes(grid, kReach, [&](const Box& box) {
            Patch p(box, pixels);
            const auto smooth = [&](int dx, int dy) {
              p.update([&](int x, int y, int) {
                const auto pair = [&](int k) {
                  return p(x - k * dx, y - k * dy) + p(x + k * dx, y + k * dy);
                };
                return (6 * p(x, y) + 4 * pair(1) + pair(2)) / 16;
              });
            };
            smooth(1, 0);
            smooth(0, 1);
            p.update([&](int x, int y, int) {
              const auto column = [&](int i) { return p(i, y - 1) + 2 * p(i, y) + p(i, y + 1); };
              const auto row = [&](int j) { return p(x - 1, j) + 2 * p(x, j) + p(x + 1, j); };
              const double strength =
                  std::fabs(column(x + 1) - column(x - 1)) + std::fabs(row(y + 1) - row(y - 1));
              return strength > kLevel ? 255 : 0;
            });
            return p.agrees_with(got, 0);
          })};
}

Outcome run_cube(Scale scale) {
  constexpr float kRate = 0.125;
  const Grid grid = {3, size_for(scale, 29, 200, 320)};
  const int steps = size_for(scale, 5, 12, 24);
  const auto start = noise(grid.cells(), 1);
  auto u = stream::create<float>(grid.side, grid.side, grid.side);
  auto next = stream::create<float>(grid.side, grid.side, grid.side);
  const auto run = [&] {
    for (int step = 0; step < steps; step++) {
      diffuse3d(u, kRate, next);
      std::swap(u, next);
    }
    u.finish();
  };
  const Timing timing = measure_swept(scale, run, [&] { refill(u, start); });

  const auto got = fetch(u, grid.cells());
  return {timing, on_boxes(grid, steps, [&](const Box& box) {
            Patch want(box, start);
            const auto diffuse = [&](int x, int y, int z) {
              double around = 0;
              for (const int d : {-1, 1}) {
                around += want(x + d, y, z) + want(x, y + d, z) + want(x, y, z + d);
              }
              return want(x, y, z) + kRate * (around - 6 * want(x, y, z));
            };
            for (int step = 0; step < steps; step++) want.update(diffuse);
            return want.agrees_with(got, 1e-5);
          })};
}

Outcome run_nbody(Scale scale) {
  constexpr float kSoftening = 1e-3F;
  constexpr size_t kProbes = 101;
  const int count = size_for(scale, 301, 1 << 13, 1 << 16);
  const auto random = noise(size_t{4} * count, 1);
  const auto start = tabulate<float4>(count, [&](size_t i) {
    const float* r = &random[4 * i];
    return float4(r[0], r[1], r[2], r[3] / static_cast<float>(count));
  });
  const auto bodies = line<float4>(count, start.data());
  const auto accelerations = line<float3>(count);
  const Timing timing = measure_swept(scale, [&] {
    attract(bodies, bodies, count, kSoftening, accelerations);
    accelerations.finish();
  });

  const auto got = fetch(accelerations, count);
  return {timing, all_of(3 * kProbes, [&](size_t probe) {
            const size_t i = probe / 3 * (count - 1) / (kProbes - 1);
            const int axis = static_cast<int>(probe % 3);
            double want = 0;
            for (const float4& other : start) {
              double squared = kSoftening;
              for (int k = 0; k < 3; k++) squared += std::pow(other[k] - start[i][k], 2);
              want += (other[axis] - start[i][axis]) * other.w / (squared * std::sqrt(squared));
            }
            return near(got[i][axis], want, 1e-4);
          })};
}

std::vector<Workload> stencils() {
  return {{"nine-point", run_nine_point}, {"life", run_life}, {"wave", run_wave},
          {"edges", run_edges},           {"cube", run_cube}, {"n-body", run_nbody}};
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::run_workloads(bench::stencils(), argc, argv); }
