// Heats a Potts lattice until it melts, and compares that temperature with the exact one.
//   freshet run examples/potts/potts.br examples/potts/main.cpp -- [SIZE [SWEEPS [PNG]]]
#include <freshet/measure.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <string>
#include <string_view>
#include <vector>

#include "chart.h"
#include "potts.h"

namespace {

using Clock = std::chrono::steady_clock;

constexpr int kStates = 6;
constexpr unsigned kSeed = 1;
constexpr double kColdest = 0.66;
constexpr double kWarming = 0.015;
constexpr int kTemperatures = 21;
constexpr int kSamples = 10;  // of the energy, in the second half of each temperature's sweeps

// Starts in perfect order, since new streams hold zeros.
class Lattice {
 public:
  explicit Lattice(int size)
      : size_(size),
        spins_(stream::create<uchar>(size, size)),
        next_(stream::create<uchar>(size, size)) {}

  // Offers every site a move, `count` times.
  void sweep(int count, double temperature) {
    uint4 odds;
    for (int i = 0; i < 4; i++) odds[i] = 0x1p32 * std::exp(-(i + 1) / temperature);
    for (int i = 0; i < 2 * count; i++) {
      metropolis(spins_, kStates, odds, kSeed, step_++, next_);
      streamSwap(spins_, next_);
    }
  }

  double energy_per_site() const {
    const auto energies = stream::create<uchar>(size_, size_);
    site_energy(spins_, energies);
    return static_cast<double>(freshet::sum(energies)) / 2 / size_ / size_;
  }

  Picture corner(int most) const {
    const int side = std::min(most, size_);
    return Picture(spins_.domain(int2(0, 0), int2(side, side)));
  }

 private:
  int size_;
  Stream<uchar> spins_;
  Stream<uchar> next_;
  int step_ = 0;
};

Reading settle(Lattice& lattice, int sweeps, double temperature) {
  const int between_samples = sweeps / 2 / kSamples;
  lattice.sweep(sweeps - kSamples * between_samples, temperature);
  double energy = 0;
  for (int i = 0; i < kSamples; i++) {
    lattice.sweep(between_samples, temperature);
    energy += lattice.energy_per_site() / kSamples;
  }
  return {temperature, energy, lattice.corner(Chart::kTile)};
}

double steepest_rise(const std::vector<Reading>& readings) {
  const auto rise = [&](size_t i) { return readings[i + 1].energy - readings[i].energy; };
  size_t steepest = 0;
  for (size_t i = 1; i + 1 < readings.size(); i++) {
    if (rise(i) > rise(steepest)) steepest = i;
  }
  return readings[steepest].temperature + kWarming / 2;
}

double count_energy_per_site(const Picture& spins) {
  const int size = spins.width;
  long pairs = 0;
  for (int y = 0; y < size; y++) {
    for (int x = 0; x < size; x++) {
      pairs += spins.at(x, y) != spins.at((x + 1) % size, y);
      pairs += spins.at(x, y) != spins.at(x, (y + 1) % size);
    }
  }
  return static_cast<double>(pairs) / size / size;
}

struct Effort {
  int size;
  int sweeps;  // at each temperature
};

// What the device can do in a few seconds.
Effort effort_for(const Device& device) {
  if (std::string_view(device.getType()) == "cal") return {1024, 2000};
  return std::string_view(device.getBackend()) == "check" ? Effort{16, 100} : Effort{128, 2000};
}

}  // namespace

int main(int argc, char** argv) {
  const Device& device = *useDevices(nullptr, 0, nullptr);
  const int size = argc > 1 ? std::atoi(argv[1]) : effort_for(device).size;
  const int sweeps = argc > 2 ? std::atoi(argv[2]) : effort_for(device).sweeps;
  if (size < 16 || size > 16384 || size % 2 != 0 || sweeps < 100) {
    std::fprintf(stderr,
                 "usage: potts [SIZE [SWEEPS [PNG]]], with an even size from 16 to 16384, "
                 "and 100 sweeps or more\n");
    return 2;
  }
  std::printf("%d-state Potts lattice, %d x %d, on %s (%s)\n\ntemperature  energy per site\n",
              kStates, size, size, device.getName(), device.getBackend());

  Lattice lattice(size);
  settle(lattice, 100, kColdest);  // compiles the kernels, outside the timing
  std::vector<Reading> readings;
  const auto start = Clock::now();
  for (int i = 0; i < kTemperatures; i++) {
    const Reading& last = readings.emplace_back(settle(lattice, sweeps, kColdest + i * kWarming));
    const std::string bar(std::lround(50 * last.energy), '#');
    std::printf("%11.3f  %.3f %s\n", last.temperature, last.energy, bar.c_str());
  }
  const double seconds = std::chrono::duration<double>(Clock::now() - start).count();
  const double all_sweeps = 1.0 * kTemperatures * sweeps;
  std::printf("\n%.0f sweeps in %.2f s: %.1f million site updates a second\n", all_sweeps, seconds,
              all_sweeps * size * size / seconds / 1e6);

  const double found = steepest_rise(readings);
  const double exact = 1 / std::log(1 + std::sqrt(kStates));
  std::printf("it melts at %.3f; the exact critical point, 1/ln(1 + sqrt(%d)), is %.3f\n", found,
              kStates, exact);
  if (!Chart(readings, exact).save(argc > 3 ? argv[3] : "potts.png")) return 1;

  // Melting takes time, so a lattice that is heated in haste melts late.
  const double tolerance = kWarming + 0.6 / std::sqrt(sweeps);
  if (std::fabs(found - exact) > tolerance) {
    std::fprintf(stderr, "WRONG: they should be within %.3f\n", tolerance);
    return 1;
  }
  if (lattice.energy_per_site() != count_energy_per_site(lattice.corner(size))) {
    std::fprintf(stderr, "WRONG: the host counts another energy\n");
    return 1;
  }
}
