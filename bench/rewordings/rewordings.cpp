// The same two jobs in other words, each compared with its plainest wording.
//
//   freshet run kernels.br rewordings.cpp -- tiny|cpu|gpu [NAME...]
#include <vector>

#include "../workloads/harness.h"
#include "../workloads/streams.h"
#include "kernels.h"

namespace bench {
namespace {

using Field = Stream<float>;
// Leaves the new state in `now`.
template <class T>
using Step = std::function<void(Stream<T>& now, Stream<T>& next, int side, int step)>;

struct Layout {
  bool is_flat = false;
  bool is_odd = false;
};

template <class T>
Stream<T> grid(int side, Layout layout) {
  return layout.is_flat ? line<T>(side * side) : square<T>(side);
}

// It is right if it has the bits of the same steps with a wait after each, which cannot merge.
template <class T>
Outcome run_heat(Scale scale, Layout layout, const Step<T>& step) {
  const int side = static_cast<int>(pick(scale, 192, 2048, 8192)) - (layout.is_odd ? 1 : 0);
  const int steps = static_cast<int>(pick(scale, 8, 16, 96));
  const auto start = tabulate<T>(size_t{1} * side * side, [](size_t i) { return mix(i) / 0x1p32; });
  auto now = grid<T>(side, layout);
  auto next = grid<T>(side, layout);
  const auto prepare = [&] {
    now.read(start.data());
    next.read(start.data());
    brook::finish();
  };
  const auto run = [&](bool waits) {
    for (int i = 0; i < steps; i++) {
      step(now, next, side, i);
      if (waits) now.finish();
    }
    now.finish();
  };
  prepare();
  const Timing timing = measure(scale, [&] { run(false); }, [] {}, /*warm_up_seconds=*/3);
  const auto result = [&](bool waits) {
    prepare();
    run(waits);
    return fetch(now, start.size());
  };
  return {timing, result(false) == result(true)};
}

template <class T = float, class Call>
Workload swapping(const char* name, Call call, Layout layout = {}) {
  const Step<T> step = [=](Stream<T>& now, Stream<T>& next, int side, int i) {
    call(now, next, side, i);
    streamSwap(now, next);
  };
  return {name, [=](Scale scale) { return run_heat(scale, layout, step); }};
}

Workload copying(const char* name, void (*copy)(const Field& from, const Field& to)) {
  const Step<float> step = [=](Field& now, Field& next, int, int) {
    heat(now, next);
    copy(next, now);
  };
  return {name, [=](Scale scale) { return run_heat(scale, {}, step); }};
}

Field inside(const Field& all, int side, int x = 0, int y = 0) {
  return all.domain(int2(1 + x, 1 + y), int2(side - 1 + x, side - 1 + y));
}

enum class Turned : uint8_t { Neither, Left, Right };

template <class Kernel>
Workload multiplying(const char* name, const Kernel& kernel, Turned turned = Turned::Neither,
                     Layout layout = {}) {
  const auto run = [=, &kernel](Scale scale) -> Outcome {
    const int n = static_cast<int>(pick(scale, 96, 768, 4096)) - (layout.is_odd ? 1 : 0);
    const size_t cells = size_t{1} * n * n;
    const std::vector<float> left = noise(cells, 1);
    const std::vector<float> right = noise(cells, 2);
    const Field a = grid<float>(n, layout);
    const Field b = grid<float>(n, layout);
    const Field c = grid<float>(n, layout);
    a.read(left.data());
    b.read(right.data());
    const Timing timing = measure(scale, [&] {
      kernel(a, b, n, c);
      c.finish();
    });
    const std::vector<float> got = fetch(c, cells);
    return {timing, all_of(4096, [&](size_t sample) {
              const size_t x = mix(sample) % n;
              const size_t y = mix(~sample) % n;
              double want = 0;
              for (size_t k = 0; k < static_cast<size_t>(n); k++) {
                want += left[turned == Turned::Left ? k * n + y : y * n + k] *
                        right[turned == Turned::Right ? x * n + k : k * n + x];
              }
              return near(got[y * n + x], want, 1e-4);
            })};
  };
  return {name, run};
}

std::vector<Workload> workloads() {
  const auto plainly = [](Field& a, Field& b, int, int) { heat(a, b); };
  return {
      swapping("heat/plain", plainly),
      swapping("heat/if-border", [](Field& a, Field& b, int n, int) { heat_with_border(a, n, b); }),
      swapping("heat/float-index", [](Field& a, Field& b, int, int) { heat_by_floats(a, b); }),
      swapping("heat/radius-argument", [](Field& a, Field& b, int, int) { heat_within(a, 1, b); }),
      swapping("heat/interior-domain",
               [](Field& a, Field& b, int n, int) { heat_inside(a, inside(b, n)); }),
      swapping("heat/shifted-views",
               [](Field& a, Field& b, int n, int) {
                 heat_of_views(inside(a, n), inside(a, n, 0, -1), inside(a, n, 0, 1),
                               inside(a, n, -1, 0), inside(a, n, 1, 0), inside(b, n));
               }),
      swapping("heat/hot-edge-call",
               [](Field& a, Field& b, int n, int) {
                 heat(a, b);
                 set_to(1, b.domain(int2(0, 0), int2(n, 1)));
               }),
      swapping("heat/point-source",
               [](Field& a, Field& b, int, int step) {
                 heat(a, b);
                 set_to(static_cast<float>(step), b.domain(int2(9, 9), int2(10, 10)));
               }),
      swapping("heat/sum-every-8",
               [](Field& a, Field& b, int, int step) {
                 heat(a, b);
                 float sum = 0;
                 if (step % 8 == 7) total(b, sum);
               }),
      copying("heat/copy-back", [](const Field& from, const Field& to) { same_as(from, to); }),
      copying("heat/assign-back", [](const Field& from, const Field& to) { to.assign(from); }),
      swapping("heat/odd-size", plainly, {.is_odd = true}),
      swapping("heat/flat-index", [](Field& a, Field& b, int n, int) { heat_flat(a, n, b); },
               {.is_flat = true}),
      swapping<double>("heat/double", [](auto& a, auto& b, int, int) { heat_doubles(a, b); }),
      multiplying("matmul/plain", product),
      multiplying("matmul/b-transposed", product_bt, Turned::Right),
      multiplying("matmul/a-transposed", product_at, Turned::Left),
      multiplying("matmul/into-output", product_in_place),
      multiplying("matmul/odd-size", product, Turned::Neither, {.is_odd = true}),
      multiplying("matmul/float-index", product_by_floats),
      multiplying("matmul/flat-index", product_flat, Turned::Neither, {.is_flat = true}),
  };
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::run_workloads(bench::workloads(), argc, argv); }
