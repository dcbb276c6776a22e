#include <fmt/core.h>
#include <freshet/ranks.h>

#include <algorithm>
#include <functional>
#include <vector>

#include "kit.h"

namespace freshet::test {
namespace {

constexpr int kWidth = 6;

Floats rows(const Floats& grid, int begin, int end) {
  return grid.domain(int2(0, begin), int2(kWidth, end));
}

void step_through(const std::string& name, const Shape& shape, int steps,
                  const std::function<void(Floats&, Floats&)>& step) {
  Floats a = noise(shape);
  Floats b = noise(shape);
  for (int i = 0; i < steps; i++) {
    step(a, b);
    a.swap(b);
  }
  show(name, a);
  show(name + " before", b);
}

void run_stencils(int n, int steps) {
  const auto run = [&](const char* name, const std::function<void(Floats&, Floats&)>& step) {
    step_through(fmt::format("{} {}", name, n), Shape{n, kWidth}, steps, step);
  };
  run("heat", [&](Floats& a, Floats& b) { call("heat", a, b); });
  run("walled", [&](Floats& a, Floats& b) { call("walled", a, n, b); });
  run("interior", [&](Floats& a, Floats& b) {
    call("inner", a, b.domain(int2(1, 1), int2(kWidth - 1, n - 1)));
    call("set", 5.0F, b.domain(int2(2, n / 2), int2(3, n / 2 + 1)));
  });
  run("ring with a source", [&](Floats& a, Floats& b) {
    call("ring", a, n, 2, b);
    call("set", 3.0F, rows(b, 0, 1));
  });
}

// Each rank's own rows, put together again, are the stream.
void run_own_rows(const Floats& stream, size_t width) {
  const RowRange own = own_rows(stream);
  std::vector<float> mine(own.count() * width);
  for (size_t i = 0; i < mine.size(); i++) mine[i] = static_cast<float>(own.begin * width + i);
  read_own(stream, mine);
  call("mix", stream, stream, stream);
  std::vector<float> back(mine.size());
  write_own(stream, back);
  const auto is_mixed = [](float before, float after) { return after == 0.75F * before; };
  if (!std::ranges::equal(mine, back, is_mixed)) std::exit(EXIT_FAILURE);
  show(fmt::format("own rows of {}", stream.size()), stream);
}

}  // namespace

// With three rows some parts are empty, and with 23 they are uneven and thinner than a halo.
void run_accesses() {
  for (const int n : {3, 23}) {
    run_stencils(n, 19);
    const auto run = [&](const char* name, const std::function<void(Floats&, Floats&)>& step) {
      step_through(fmt::format("{} {}", name, n), Shape{n, kWidth}, 5, step);
    };
    for (const int far : {7, 10})
      run(far == 7 ? "wide ring" : "far ring",
          [&](Floats& a, Floats& b) { call("ring", a, n, far, b); });
    run("mirrored", [&](Floats& a, Floats& b) { call("mirrored", a, b); });
    run("upend", [&](Floats& a, Floats& b) { call("upend", a, n, b); });
    run("kick", [&](Floats& a, Floats& b) { call("kick", a, b); });
    run("climb", [&](Floats& a, Floats& b) { call("climb", a, b); });
    run("copied borders", [&](Floats& a, Floats& b) {
      call("mix", rows(a, 0, n - 2), rows(a, 2, n), rows(b, 1, n - 1));
      rows(b, 0, 1).assign(rows(b, n - 2, n - 1));
      rows(b, n - 1, n).assign(rows(b, 1, 2));
    });
    const Floats coarse(Shape{n, kWidth / 2});
    step_through(fmt::format("levels {}", n), Shape{2 * n, kWidth}, 3, [&](Floats& a, Floats& b) {
      call("heat", a, b);
      call("coarsen", b, 2 * n, coarse);
      call("mix", coarse, a, b);
    });
    step_through(fmt::format("cube {}", n), Shape{n, 2, 3}, 5,
                 [](Floats& a, Floats& b) { call("cube", a, b); });
    step_through(fmt::format("transpose {}", n), Shape{n, n}, 3,
                 [](Floats& a, Floats& b) { call("transpose", a, b); });
    run_own_rows(Floats(Shape{n, kWidth}), kWidth);
    run_own_rows(rows(Floats(Shape{n + 4, kWidth}), 2, n + 3), kWidth);
  }
  step_through("torus", Shape{200 * 12}, 5,
               [](Floats& a, Floats& b) { call("torus", a, 12, 200, b); });
  run_own_rows(Floats(Shape{1, 40}), 40);
}

// So many rows that halos travel while the rest is computed.
void run_sweeps() { run_stencils(2100, 34); }

}  // namespace freshet::test
