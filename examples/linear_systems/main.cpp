// Solves thousands of small linear systems of different sizes, each with its own stream and its own
// calls. Freshet finds the calls that are independent and launches them together.
//   freshet run examples/linear_systems/{linear_systems.br,main.cpp} -- [COUNT]
#include <freshet/stats.h>

#include <chrono>
#include <cinttypes>
#include <cmath>
#include <cstdio>
#include <random>
#include <vector>

#include "linear_systems.h"

namespace {

struct System {
  int unknowns;
  std::vector<double> augmented;  // each row is its coefficients, then its right-hand side
  std::vector<double> solution;
};

System random_system(std::mt19937& random) {
  const size_t unknowns = 3 + random() % 7;
  std::vector<double> augmented(unknowns * (unknowns + 1));
  for (double& entry : augmented) entry = std::uniform_real_distribution(-1.0, 1.0)(random);
  return {static_cast<int>(unknowns), augmented, std::vector<double>(unknowns)};
}

// Returns the matrix's last column, where elimination leaves the solution.
Stream<double> solve(const System& system) {
  const int n = system.unknowns;
  const auto matrix = stream::create<double>(n, n + 1);
  matrix.read(system.augmented.data());
  for (int column = 0; column < n; column++) eliminate(matrix, column, matrix);
  return matrix.domain(int2(n, 0), int2(n + 1, n));
}

bool is_solved(const System& system) {
  const double* entry = system.augmented.data();
  for (int row = 0; row < system.unknowns; row++) {
    double sum = 0;
    double scale = 1;
    for (const double x : system.solution) {
      sum += *entry++ * x;
      scale += std::abs(x);
    }
    if (!(std::abs(sum - *entry++) < 1e-9 * scale)) return false;
  }
  return true;
}

}  // namespace

int main(int argc, char** argv) {
  const int count = argc > 1 ? std::atoi(argv[1]) : 10000;
  if (count < 1) {
    std::fprintf(stderr, "usage: linear_systems [COUNT]\n");
    return 2;
  }
  std::mt19937 random;
  std::vector<System> systems(count);
  for (System& system : systems) system = random_system(random);

  const auto start = std::chrono::steady_clock::now();
  std::vector<Stream<double>> answers(count);
  for (int i = 0; i < count; i++) answers[i] = solve(systems[i]);
  for (int i = 0; i < count; i++) answers[i].write(systems[i].solution.data(), "async");
  brook::finish();
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;

  int solved = 0;
  for (const System& system : systems) solved += is_solved(system);
  const freshet::Stats stats = freshet::stats();
  std::printf("%d of %d systems solved on %s in %.1f ms, start-up included\n", solved, count,
              freshet::backend_name(), time.count());
  std::printf("%" PRIu64 " calls became %" PRIu64 " launches\n", stats.calls, stats.launches);
  return solved == count ? 0 : 1;
}
