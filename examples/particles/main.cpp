// Melts a crystal of Lennard-Jones particles, and checks that their energy is conserved.
//   freshet run examples/particles/particles.br examples/particles/main.cpp -- [SIDE [STEPS]]
#include <freshet/measure.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "fluid.h"

namespace {

constexpr double kDensity = 0.8;
constexpr float kTemperature = 1.5F;
constexpr float kTimeStep = 0.002F;
constexpr int kReadings = 10;

Fluid hot_crystal(int per_side) {
  const auto side = static_cast<float>(per_side / std::cbrt(kDensity));
  const Box box = {side, static_cast<int>(side / kReach)};
  const Stream<float4> positions{per_side * per_side * per_side};
  const Stream<float3> velocities(positions.shape());
  arrange(per_side, box, positions);
  thermalise(kTemperature, 2024, velocities);
  return {positions, velocities, box};
}

Stream<float2> energies_of(const Fluid& fluid) {
  Stream<float2> energies(fluid.positions.shape());
  weigh(fluid.positions, fluid.velocities, fluid.positions, fluid.starts, fluid.box, energies);
  return energies;
}

// With no cells: it looks at every other particle.
double potential_on_host(const float4& at, const std::vector<float4>& positions, double side) {
  const auto potential = [](double square) {
    return 4 / std::pow(square, 6) - 4 / std::pow(square, 3);
  };
  double energy = 0;
  for (const float4& other : positions) {
    double square = 0;
    for (int i = 0; i < 3; i++) square += std::pow(std::remainder(at[i] - other[i], side), 2);
    if (square > 0 && square < kReach * kReach) {
      energy += (potential(square) - potential(kReach * kReach)) / 2;
    }
  }
  return energy;
}

bool cells_miss_no_pair(const Fluid& fluid) {
  std::vector<float4> positions(fluid.positions.size());
  std::vector<float2> energies(positions.size());
  fluid.positions.write(positions);
  energies_of(fluid).write(energies);
  for (size_t i = 0; i < positions.size(); i += positions.size() / 50) {
    const double expected = potential_on_host(positions[i], positions, fluid.box.side);
    if (!(std::fabs(energies[i].y - expected) < 2e-3)) return false;
  }
  return true;
}

}  // namespace

int main(int argc, char** argv) {
  const int per_side = argc > 1 ? std::atoi(argv[1]) : 20;
  const int steps = argc > 2 ? std::atoi(argv[2]) : 1000;
  if (per_side < 7 || per_side > 256 || steps < kReadings) {
    std::fprintf(stderr,
                 "usage: particles [SIDE [STEPS]], with 7 to 256 particles along a side, "
                 "and 10 steps or more\n");
    return 2;
  }
  Fluid fluid = hot_crystal(per_side);

  // The readings stay on the device, so nothing in this loop waits.
  freshet::Series<double2> readings;
  freshet::sum(energies_of(fluid), readings.next());
  for (int reading = 0; reading < kReadings; reading++) {
    for (int i = 0; i < steps / kReadings; i++) fluid.step(kTimeStep);
    freshet::sum(energies_of(fluid), readings.next());
  }

  const std::vector<double2> energies = readings.fetch();
  const auto count = static_cast<double>(fluid.positions.size());
  const double first = (energies[0].x + energies[0].y) / count;
  bool is_conserved = true;
  std::printf("energy of each of %.0f particles\n   step   kinetic  potential      total\n", count);
  for (int i = 0; i <= kReadings; i++) {
    const double total = (energies[i].x + energies[i].y) / count;
    std::printf("%7d %9.5f %10.5f %10.5f\n", i * (steps / kReadings), energies[i].x / count,
                energies[i].y / count, total);
    is_conserved &= std::fabs(total - first) < 2e-3;
  }
  // Particles that stood still would conserve energy too.
  if (!is_conserved || energies.back().x > 0.95 * energies[0].x) {
    std::fprintf(stderr, "WRONG: kinetic energy should turn into as much potential energy\n");
    return 1;
  }
  if (!cells_miss_no_pair(fluid)) {
    std::fprintf(stderr, "WRONG: the host, which tries all pairs, finds another energy\n");
    return 1;
  }
}
