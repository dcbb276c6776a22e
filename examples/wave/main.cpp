// Sends ripples through two slits, and checks that they keep their energy.
//   freshet run examples/wave/wave.br examples/wave/main.cpp -- [SIZE [PNG]]
#include <cmath>
#include <cstdio>
#include <cstdlib>

#include "../picture.h"
#include "wave.h"

namespace {

constexpr float kDt = 0.5F;  // the cells that sound crosses in a step

// Of the columns from `left` to the right edge.
double energy_from(int left, const Stream<float>& pressure, const Stream<float2>& velocity,
                   const Stream<float>& air, int size) {
  const auto later = stream::create<float2>(size, size);
  const auto energies = stream::create<double>(size, size);
  push(pressure, air, kDt, velocity, later);
  energy_of(pressure, velocity, later, energies);
  double energy = 0;
  total(energies.domain(int2(left, 0), int2(size, size)), energy);
  return energy;
}

}  // namespace

int main(int argc, char** argv) {
  const int size = argc > 1 ? std::atoi(argv[1]) : 1024;
  if (size < 64 || size > 16384) {
    std::fprintf(stderr, "usage: wave [SIZE [PNG]], with a size from 64 to 16384\n");
    return 2;
  }
  const int steps = size * 4 / 3;
  const auto air = stream::create<float>(size, size);
  const auto pressure = stream::create<float>(size, size);
  const auto velocity = stream::create<float2>(size, size);
  set_stage(static_cast<float>(size), air, pressure);
  const double start = energy_from(0, pressure, velocity, air, size);

  for (int step = 0; step < steps; step++) {
    push(pressure, air, kDt, velocity, velocity);
    squeeze(velocity, kDt, pressure, pressure);
  }

  const double kept = energy_from(0, pressure, velocity, air, size) / start;
  const double passed = energy_from(size / 3, pressure, velocity, air, size) / start;
  std::printf("after %d steps, %.4f%% of the energy is left, and %.1f%% is past the wall\n", steps,
              100 * kept, 100 * passed);
  if (!(std::fabs(kept - 1) < 1e-4 && passed > 0.02 && passed < 0.2)) {
    std::fprintf(stderr, "WRONG: all should be left, and the slits are 8%% of the wall\n");
    return 1;
  }

  const auto pixels = stream::create<uchar>(size, size);
  shade(pressure, air, pixels);
  Palette tides = gradient({{20, 70, 150}, {248, 246, 240}, {190, 45, 35}});
  tides[0] = {20, 20, 20};
  return save_picture(argc > 2 ? argv[2] : "wave.png", pixels, tides) ? 0 : 1;
}
