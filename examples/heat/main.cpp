// Lets a hot shape spread through a plate, and checks the laws of diffusion.
//   freshet run examples/heat/heat.br examples/heat/main.cpp -- [SIZE [PNG]]
#include <cmath>
#include <cstdio>
#include <cstdlib>

#include "../picture.h"
#include "heat.h"

namespace {

constexpr float kRate = 0.2F;

double2 moments_of(const Stream<float>& plate, int size) {
  const auto moments = stream::create<double2>(size, size);
  weigh(plate, static_cast<float>(size), moments);
  double2 sums;
  total(moments, sums);
  return sums;
}

}  // namespace

int main(int argc, char** argv) {
  const int size = argc > 1 ? std::atoi(argv[1]) : 1024;
  if (size < 64 || size > 16384) {
    std::fprintf(stderr, "usage: heat [SIZE [PNG]], with a size from 64 to 16384\n");
    return 2;
  }
  const int steps = size * size / 400;
  auto plate = stream::create<float>(size, size);
  auto next = stream::create<float>(size, size);
  brand(static_cast<float>(size), plate);
  const double2 before = moments_of(plate, size);

  for (int step = 0; step < steps; step++) {
    diffuse(plate, kRate, next);
    streamSwap(plate, next);
  }

  // Heat is conserved. Far from the edges, each step adds 4 * rate to its mean square distance.
  const double2 after = moments_of(plate, size);
  const double spread = after.y / after.x - before.y / before.x;
  const double expected = 4.0 * kRate * steps;
  std::printf("after %d steps, %.4f%% of the heat is left\n", steps, 100 * after.x / before.x);
  std::printf("its mean square distance grew by %.2f; theory says %.2f\n", spread, expected);
  if (!(std::fabs(after.x / before.x - 1) < 1e-3 && std::fabs(spread / expected - 1) < 1e-2)) {
    std::fprintf(stderr, "WRONG\n");
    return 1;
  }

  const auto pixels = stream::create<uchar>(size, size);
  shade(plate, pixels);
  const Palette embers =
      gradient({{12, 10, 40}, {100, 25, 110}, {215, 70, 65}, {250, 170, 30}, {255, 255, 210}});
  return save_picture(argc > 2 ? argv[2] : "heat.png", pixels, embers) ? 0 : 1;
}
