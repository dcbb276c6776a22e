// The clock, the data and the command line of every benchmark program:
//
//   PROGRAM tiny|cpu|gpu [NAME...]
//
// It prints a line for each workload: its name, its median time, and whether its result was right.
// The `tiny` scale runs each once, to check results and count launches.
//
// If BENCH_TURNS names a file descriptor, it takes turns with other programs: it prints 0 when it
// is ready, and then runs once and prints the time for each byte that arrives there.
#pragma once

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <string>
#include <thread>
#include <vector>

namespace bench {

enum class Scale : uint8_t { Tiny, Cpu, Gpu };

inline unsigned pick(Scale scale, unsigned tiny, unsigned cpu, unsigned gpu) {
  if (scale == Scale::Tiny) return tiny;
  return scale == Scale::Cpu ? cpu : gpu;
}

inline unsigned mix(size_t index) {
  auto x = static_cast<unsigned>(index);
  x = (x ^ (x >> 16)) * 0x7feb352dU;
  x = (x ^ (x >> 15)) * 0x846ca68bU;
  return x ^ (x >> 16);
}

// Whether `holds(i)` for every i under n. Making and checking gigabytes takes all the cores.
template <class Predicate>
bool all_of(size_t n, const Predicate& holds) {
  const size_t cores = std::max(1U, std::thread::hardware_concurrency());
  const size_t parts = std::min(cores, 1 + n / 1024);
  std::atomic<bool> all(true);
  std::vector<std::thread> threads;
  threads.reserve(parts);
  for (size_t part = 0; part < parts; part++) {
    threads.emplace_back([&, part] {
      const size_t end = n * (part + 1) / parts;
      size_t i = n * part / parts;
      while (i < end && holds(i)) i++;
      if (i < end) all = false;
    });
  }
  for (std::thread& thread : threads) thread.join();
  return all;
}

template <class T, class Function>
std::vector<T> tabulate(size_t n, const Function& element) {
  std::vector<T> values(n);
  all_of(n, [&](size_t i) {
    values[i] = static_cast<T>(element(i));
    return true;
  });
  return values;
}

// Uniform between `low` and `low + 1`.
inline std::vector<float> noise(size_t n, size_t seed, float low = 0) {
  return tabulate<float>(n, [=](size_t i) {
    return low + static_cast<float>(mix(i + seed * 0x9e3779b9U) >> 8) / 16777216.0F;
  });
}

inline bool near(double got, double want, double tolerance) {
  return std::fabs(got - want) <= tolerance * (1 + std::fabs(want));
}

struct Timing {
  double median_ms;
  unsigned runs;  // warm-up included
};

using Action = std::function<void()>;

// Warms up, then times five runs by the host's clock. `prepare` is untimed.
inline Timing measure(
    Scale scale, const Action& body, const Action& prepare = [] {}, int warm_up_seconds = 1) {
  using Clock = std::chrono::steady_clock;
  unsigned runs = 0;
  const auto once = [&] {
    prepare();
    const auto start = Clock::now();
    body();
    runs++;
    return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
  };
  if (const char* turns = std::getenv("BENCH_TURNS")) {
    for (double latest = 0;; latest = once()) {
      std::printf("%.4f\n", latest);
      std::fflush(stdout);
      char byte = 0;
      if (read(std::atoi(turns), &byte, 1) != 1) return {latest, runs};
    }
  }
  std::vector<double> times(1, once());
  if (scale != Scale::Tiny) {
    const auto warm = Clock::now() + std::chrono::seconds(warm_up_seconds);
    while (Clock::now() < warm) once();
    times.resize(5);
    std::generate(times.begin(), times.end(), once);
    std::sort(times.begin(), times.end());
  }
  return {times[times.size() / 2], runs};
}

struct Outcome {
  Timing timing;
  bool is_right;
};

struct Workload {
  const char* name;
  std::function<Outcome(Scale)> run;
};

// The whole of `main`.
inline int run_workloads(const std::vector<Workload>& workloads, int argc, char** argv) {
  const std::vector<std::string> scales = {"tiny", "cpu", "gpu"};
  const auto scale = std::find(scales.begin(), scales.end(), argc > 1 ? argv[1] : "");
  if (scale == scales.end()) {
    std::fprintf(stderr, "usage: %s tiny|cpu|gpu [NAME...]\n", argv[0]);
    return 2;
  }
  const std::vector<std::string> names(argv + 2, argv + argc);
  for (const std::string& name : names) {
    const auto has_name = [&](const Workload& workload) { return workload.name == name; };
    if (std::any_of(workloads.begin(), workloads.end(), has_name)) continue;
    std::fprintf(stderr, "%s: there is no workload named %s\n", argv[0], name.c_str());
    return 2;
  }

  bool all_right = true;
  for (const Workload& workload : workloads) {
    if (!names.empty() && std::count(names.begin(), names.end(), workload.name) == 0) continue;
    const Outcome outcome = workload.run(static_cast<Scale>(scale - scales.begin()));
    std::printf("%-12s %12.4f ms  %s\n", workload.name, outcome.timing.median_ms,
                outcome.is_right ? "ok" : "WRONG");
    std::fflush(stdout);
    all_right = all_right && outcome.is_right;
  }
  return all_right ? 0 : 1;
}

}  // namespace bench
