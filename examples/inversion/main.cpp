// Recovers a hidden map of the speed of sound from recordings, by the gradient of the simulation.
// The picture shows the hidden map, the guess after three rounds, and the last one.
//   freshet run examples/inversion/inversion.br examples/inversion/main.cpp -- [SIZE [ROUNDS
//   [PNG]]]
#include <freshet/tape.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>

#include "../picture.h"
#include "inversion.h"

namespace {

constexpr int kShots = 7;
constexpr int kSensors = 48;
constexpr float kWater = 0.5F;

// Ricker's wavelet.
float pulse(int step, int size) {
  const double period = 10 + size / 8.0;
  const double phase = M_PI * (step / period - 1);
  return static_cast<float>((1 - 2 * phase * phase) * std::exp(-phase * phase));
}

// What each sensor hears at each step of each shot.
Stream<float> simulate(const Stream<float>& speed, int size) {
  const int steps = 2 * size + 16;
  const auto field = [&] { return stream::create<float>(kShots, size, size); };
  auto source = field(), sponge = field(), before = field(), now = field();
  const auto heard = stream::create<float>(kShots, steps, kSensors);
  set_stage(size, kShots, source, sponge);
  for (int step = 0; step < steps; step++) {
    advance(before, now, speed, sponge, source, pulse(step, size), before);
    streamSwap(before, now);
    listen(now, size, kSensors, heard.domain(int3(0, step, 0), int3(kSensors, step + 1, kShots)));
  }
  return heard;
}

freshet::Scalar<float> squared_distance(const Stream<float>& a, const Stream<float>& b) {
  const auto squares = stream::create<float>(a.extent(2), a.extent(1), a.extent(0));
  freshet::Scalar<float> sum;
  compare(a, b, squares);
  total(squares, sum);
  return sum;
}

}  // namespace

int main(int argc, char** argv) {
  const int size = argc > 1 ? std::atoi(argv[1]) : 128;
  const int rounds = argc > 2 ? std::atoi(argv[2]) : 40;
  if (size < 24 || size > 2048 || rounds < 10) {
    std::fprintf(stderr, "usage: inversion [SIZE [ROUNDS [PNG]]], 24 to 2048 and at least 10\n");
    return 2;
  }
  const auto map = [&] { return stream::create<float>(1, size, size); };
  const auto hidden = map(), speed = map(), drift = map(), nothing = map();
  const auto pixels = stream::create<uchar>(size, 3 * size);
  const auto draw = [&](const Stream<float>& speeds, int panel) {
    shade(speeds, kWater, pixels.domain(int2(panel * size, 0), int2((panel + 1) * size, size)));
  };
  hide_body(kWater, size, hidden);
  draw(hidden, 0);
  const Stream<float> recorded = simulate(hidden, size);

  set(kWater, speed);
  const freshet::Scalar<float> first_error = squared_distance(speed, hidden);
  for (int round = 0; round < rounds; round++) {
    freshet::Tape tape;
    const freshet::Scalar<float> misfit = squared_distance(simulate(speed, size), recorded);
    const Stream<float> gradient = tape.gradient(misfit, speed);

    const float stride = 0.002F * static_cast<float>(rounds - round) / static_cast<float>(rounds);
    descend(gradient, squared_distance(gradient, nothing), stride, size, drift, speed, drift,
            speed);
    if (round == 2) draw(speed, 1);
    if (round % 5 == 0) std::printf("round %2d: misfit %.4g\n", round, static_cast<float>(misfit));
  }
  draw(speed, 2);

  const float left = std::sqrt(static_cast<float>(squared_distance(speed, hidden) / first_error));
  std::printf("%.1f%% of the map's error is left\n", 100 * left);
  if (!(left < 0.35F)) {
    std::fprintf(stderr, "WRONG: less than 35%% should be left\n");
    return 1;
  }
  const Palette speeds = gradient({{20, 70, 150}, {248, 246, 240}, {190, 45, 35}});
  return save_picture(argc > 3 ? argv[3] : "inversion.png", pixels, speeds) ? 0 : 1;
}
