// usage: soak_test rounds|seconds COUNT
//
// Repeats a mixed load and prints what the process holds after each tenth of the run. Fails if the
// last two tenths hold more than the two that end the first half.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <freshet/stats.h>
#include <malloc.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <new>
#include <optional>
#include <string>

#include "round.h"

namespace freshet::test {
namespace {

std::atomic<int64_t> live_objects = 0;

int64_t entries_in(const char* folder) {
  return std::distance(std::filesystem::directory_iterator(folder), {});
}

int64_t resident_kib() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmRSS:") continue;
  int64_t kib = 0;
  status >> kib;
  return kib;
}

int64_t heap_kib() {
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<int64_t>(heap.uordblks + heap.hblkhd) / 1024;
}

int64_t peak_device_kib() { return static_cast<int64_t>(stats().peak_device_bytes / 1024); }

// How much each may grow. The rounds of a counted run repeat, so that one object lost in each of
// 200 shows. Those of a timed run never do, and fill and empty the tables that are kept by size.
struct Gauge {
  const char* name;
  int64_t (*read)();
  std::optional<int64_t> counted_slack;  // none if it depends on timing
  int64_t timed_slack;
};

constexpr std::array kGauges = {
    Gauge{"objects", [] { return live_objects.load(); }, 70, 1000},
    Gauge{"heap KiB", heap_kib, 1024, 1024},
    Gauge{"resident KiB", resident_kib, std::nullopt, 8192},
    Gauge{"device KiB", peak_device_kib, 8192, 8192},
    Gauge{"threads", [] { return entries_in("/proc/self/task"); }, std::nullopt, 2},
    Gauge{"files", [] { return entries_in("/proc/self/fd"); }, 0, 0},
};
constexpr unsigned kCountedPeriod = 20;
using Readings = std::array<int64_t, kGauges.size()>;
constexpr int kParts = 10;

std::array<Readings, kParts> soak(bool is_timed, double count) {
  const auto start = std::chrono::steady_clock::now();
  const auto seconds = [&] {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  fmt::print("{:>8}{:>10}{:>12}{:>10}", "seconds", "rounds", "calls", "compiles");
  for (const Gauge& gauge : kGauges) fmt::print("{:>14}", gauge.name);
  fmt::print("\n");

  std::array<Readings, kParts> parts{};
  unsigned rounds = 0;
  for (int part = 0; part < kParts; part++) {
    while ((is_timed ? seconds() : rounds) < count * (part + 1) / kParts) {
      run_round(is_timed ? rounds : rounds % kCountedPeriod);
      rounds++;
    }
    std::ranges::transform(kGauges, parts[part].begin(), [](const Gauge& g) { return g.read(); });
    fmt::print("{:8.1f}{:10}{:12}{:10}{:14}\n", seconds(), rounds, stats().calls, stats().compiles,
               fmt::join(parts[part], ""));
    std::fflush(stdout);
  }
  return parts;
}

// Tables that are emptied when full go up and down, so the lower late reading counts.
bool is_flat(const std::array<Readings, kParts>& parts, bool is_timed) {
  bool is_all_flat = true;
  for (size_t i = 0; i < kGauges.size(); i++) {
    const int64_t early = std::max(parts[3][i], parts[4][i]);
    const int64_t late = std::min(parts[8][i], parts[9][i]);
    const std::optional<int64_t> slack =
        is_timed ? kGauges[i].timed_slack : kGauges[i].counted_slack;
    if (!slack || late <= early + *slack) continue;
    fmt::print("{} grew from {} to {}\n", kGauges[i].name, early, late);
    is_all_flat = false;
  }
  return is_all_flat;
}

}  // namespace
}  // namespace freshet::test

// The forms for arrays call these.
void* operator new(size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  void* memory = std::malloc(std::max<size_t>(bytes, 1));
  if (memory != nullptr) freshet::test::live_objects++;
  return memory;
}

void* operator new(size_t bytes) {
  if (void* memory = operator new(bytes, std::nothrow)) return memory;
  throw std::bad_alloc();
}

// Inlined, g++ would take its free() for a mismatch.
__attribute__((noinline)) void operator delete(void* memory) noexcept {
  if (memory != nullptr) freshet::test::live_objects--;
  std::free(memory);
}

void operator delete(void* memory, size_t /*bytes*/) noexcept { operator delete(memory); }

int main(int argc, char** argv) {
  const std::string unit = argc == 3 ? argv[1] : "";
  if ((unit != "rounds" && unit != "seconds") || std::atof(argv[2]) <= 0) {
    std::fputs("usage: soak_test rounds|seconds COUNT\n", stderr);
    return 2;
  }
  const bool is_timed = unit == "seconds";
  return freshet::test::is_flat(freshet::test::soak(is_timed, std::atof(argv[2])), is_timed) ? 0
                                                                                             : 1;
}
