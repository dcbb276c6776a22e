// A Lennard-Jones liquid, as both Freshet and plain CUDA start it and have it checked. Runs go on
// from each other, so the crystal has melted by the end of the warm-up.
#pragma once

#include <array>

#include "../workloads/harness.h"

namespace bench {

// The vector types are Brook's or CUDA's. A position's w is the particle's number.
template <class Float4, class Float3>
struct Liquid {
  struct State {
    std::vector<Float4> positions;
    std::vector<Float3> velocities;
  };

  static constexpr float kTimeStep = 0.002F;
  static constexpr float kCutoff = 2.5F;

  Scale scale;
  unsigned per_side = pick(scale, 7, 32, 100);
  unsigned steps = pick(scale, 2, 10, 100);
  unsigned n = per_side * per_side * per_side;
  float side = static_cast<float>(per_side / std::cbrt(0.8));
  int cells = static_cast<int>(side / kCutoff);

  State crystal() const {
    const auto site = [&](size_t i) { return (i % per_side + 0.5F) * side / per_side; };
    const std::vector<float> speeds = noise(size_t{3} * n, 1, -0.5F);
    State state;
    for (size_t i = 0; i < n; i++) {
      state.positions.push_back(
          {site(i), site(i / per_side), site(i / per_side / per_side), static_cast<float>(i)});
      state.velocities.push_back({4 * speeds[3 * i], 4 * speeds[3 * i + 1], 4 * speeds[3 * i + 2]});
    }
    return state;
  }

  // Whether no particle is lost, and a sample of them took the step that all pairs call for.
  bool check(const State& before, const State& after) const {
    constexpr size_t kSamples = 16;
    std::vector<size_t> place_after(n, n);
    for (size_t i = 0; i < n; i++) place_after[number_of(after.positions[i])] = i;
    return std::count(place_after.begin(), place_after.end(), n) == 0 &&
           all_of(kSamples, [&](size_t sample) {
             const size_t i = mix(sample) % n;
             return steps_rightly(before, i, after, place_after[number_of(before.positions[i])]);
           });
  }

 private:
  using Point = std::array<double, 3>;

  size_t number_of(const Float4& position) const { return static_cast<size_t>(position.w) % n; }

  Point apart(const Float4& a, const Float4& b) const {
    const auto nearest = [&](double d) { return d - side * std::rint(d / side); };
    return {nearest(1.0 * a.x - b.x), nearest(1.0 * a.y - b.y), nearest(1.0 * a.z - b.z)};
  }

  Point force_on(const State& state, size_t i) const {
    Point force = {};
    for (const Float4& other : state.positions) {
      const Point d = apart(state.positions[i], other);
      const double square = d[0] * d[0] + d[1] * d[1] + d[2] * d[2];
      if (square == 0 || square >= kCutoff * kCutoff) continue;
      const double scale_of_d = 48 / std::pow(square, 7) - 24 / std::pow(square, 4);
      for (int axis = 0; axis < 3; axis++) force[axis] += scale_of_d * d[axis];
    }
    return force;
  }

  bool steps_rightly(const State& before, size_t i, const State& after, size_t j) const {
    const auto point = [](const Float3& v) { return Point{v.x, v.y, v.z}; };
    const Point first_force = force_on(before, i);
    const Point last_force = force_on(after, j);
    const Point moved = apart(after.positions[j], before.positions[i]);
    for (int axis = 0; axis < 3; axis++) {
      const double midway = point(before.velocities[i])[axis] + first_force[axis] * kTimeStep / 2;
      const double last = midway + last_force[axis] * kTimeStep / 2;
      if (!near(moved[axis], midway * kTimeStep, 3e-5) ||
          !near(point(after.velocities[j])[axis], last, 2e-4)) {
        return false;
      }
    }
    return true;
  }
};

}  // namespace bench
