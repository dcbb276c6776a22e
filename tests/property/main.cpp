// Runs seeded random programs under each plan and on the interpreter, and requires the same bits.
// In a long enough run, it also requires that the merges which the programs are for did happen.
//   property_test KIND FIRST_SEED COUNT [--plans-only | --digests]
// With --digests it only prints what the programs saw, so that runs on ranks can be compared.
#include <fmt/format.h>
#include <freshet/stats.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <span>
#include <string_view>

#include "trial.h"

namespace freshet::test {

void Trial::observe(const brook::stream& stream, size_t element_bytes) {
  std::vector<uint8_t> bytes(stream.size() * element_bytes);
  stream.write(static_cast<void*>(bytes.data()));
  if (stream.error() != brook::BR_NO_ERROR) {
    fmt::print(stderr, "unexpected error: {}", stream.errorLog());
    std::exit(EXIT_FAILURE);
  }
  observe(bytes.data(), bytes.size());
}

namespace {

struct Setting {
  const char* variable;
  std::string_view value;
};
constexpr std::array kSettings = {Setting{"FRESHET_PLAN", "off"}, Setting{"FRESHET_PLAN", "auto"},
                                  Setting{"FRESHET_PLAN", "always"},
                                  Setting{"FRESHET_BACKEND", "check"}};

struct Merge {
  const char* name;
  uint64_t Stats::* calls;
};
constexpr Merge kFused{"fused", &Stats::calls_fused};
constexpr Merge kSwept{"swept", &Stats::calls_swept};
constexpr Merge kReplayed{"replayed", &Stats::calls_replayed};
constexpr Merge kRunAhead{"run ahead", &Stats::calls_run_ahead};
constexpr Merge kLifted{"lifted", &Stats::calls_lifted};
constexpr Merge kFactored{"factored", &Stats::calls_factored};
constexpr Merge kInlined{"inlined", &Stats::calls_inlined};
constexpr Merge kRecomputed{"recomputed", &Stats::calls_recomputed};
constexpr Merge kInRows{"in rows", &Stats::calls_in_rows};
constexpr Merge kRestricted{"restricted", &Stats::calls_restricted};
constexpr Merge kChained{"chained", &Stats::calls_chained};

struct Kind {
  std::string_view name;
  void (*program)(Trial&);
  uint32_t enough;  // programs to show each of the merges
  std::vector<Merge> merges;
};

bool has_merged(const Kind& kind, size_t programs) {
  const Stats counted = stats();
  bool has_all = true;
  fmt::print("of {} calls under 'always':", counted.calls);
  for (const auto [name, calls] : kind.merges) {
    fmt::print(" {} {}", counted.*calls, name);
    has_all &= counted.*calls > 0;
  }
  fmt::print("; {} merges failed\n", counted.merges_failed);
  std::fflush(stdout);
  return counted.merges_failed == 0 && (has_all || programs < kind.enough);
}

// Settings are read once, so each gets a process. This one never opens a device.
pid_t start(Setting setting, const Kind& kind, uint32_t first, std::span<Digest> digests) {
  const pid_t child = fork();
  if (child != 0) return child;
  setenv(setting.variable, std::string(setting.value).c_str(), 1);
  for (size_t i = 0; i < digests.size(); i++) {
    Trial trial(first + i);
    kind.program(trial);
    digests[i] = trial.digest;
  }
  brook::finish();
  _exit(setting.value != "always" || has_merged(kind, digests.size()) ? EXIT_SUCCESS
                                                                      : EXIT_FAILURE);
}

int print_digests(const Kind& kind, uint32_t first, uint32_t count) {
  for (uint32_t seed = first; seed < first + count; seed++) {
    Trial trial(seed);
    kind.program(trial);
    fmt::print("{} {}: {:016x} {:016x}\n", kind.name, seed, trial.digest.exact,
               trial.digest.approximate);
    std::fflush(stdout);
  }
  return EXIT_SUCCESS;
}

int compare(const Kind& kind, std::span<const Setting> settings, uint32_t first, uint32_t count) {
  auto* shared =
      static_cast<Digest*>(mmap(nullptr, settings.size() * count * sizeof(Digest),
                                PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  const auto digests = [&](size_t setting) { return std::span(shared + setting * count, count); };
  std::array<pid_t, kSettings.size()> children{};
  for (size_t i = 0; i < settings.size(); i++)
    children[i] = start(settings[i], kind, first, digests(i));
  int failures = 0;
  for (size_t i = 0; i < settings.size(); i++) {
    int status = 0;
    if (waitpid(children[i], &status, 0) == children[i] && status == 0) continue;
    fmt::print("the run under '{}' ended with status {}\n", settings[i].value, status);
    failures++;
  }
  for (uint32_t seed = 0; seed < count; seed++) {
    const Digest unplanned = digests(0)[seed];
    for (size_t i = 1; i < settings.size(); i++) {
      const Digest other = digests(i)[seed];
      if (settings[i].value == "check" ? other.exact == unplanned.exact : other == unplanned)
        continue;
      fmt::print("seed {}: '{}' differs from 'off'\n", first + seed, settings[i].value);
      failures++;
    }
  }
  fmt::print("{} programs, {} failures\n", count, failures);
  return failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace
}  // namespace freshet::test

int main(int argc, char** argv) {
  using namespace freshet::test;
  const std::array kinds = {
      Kind{"calls", run_random_calls, 60, {kFused, kSwept, kLifted}},
      Kind{"tallies", run_random_tallies, 20, {kFused}},
      Kind{"rows", run_random_rows, 4, {kInRows}},
      Kind{"levels", run_random_levels, 20, {kSwept, kRestricted, kChained}},
      Kind{"turns", run_random_turns, 20, {kReplayed, kRunAhead}},
      Kind{"stencils", run_random_stencils, 30, {kSwept}},
      Kind{"totals", run_random_totals, 20, {kFused, kLifted, kRecomputed}},
      Kind{"lattices", run_random_lattices, 6, {kSwept}},
      Kind{"grids", run_random_grids, 100, {kFused, kSwept, kLifted, kFactored, kInlined}}};
  const std::string_view option = argc == 5 ? argv[4] : "";
  const bool has_oracle = option != "--plans-only";
  const bool is_usual = argc == (has_oracle && option != "--digests" ? 4 : 5);
  const auto* kind = std::ranges::find(kinds, is_usual ? argv[1] : "", &Kind::name);
  if (kind == kinds.end() || std::atoi(argv[3]) < 1) {
    fmt::print(stderr, "usage: property_test KIND FIRST_SEED COUNT [--plans-only | --digests]\n");
    return 2;
  }
  if (option == "--digests") return print_digests(*kind, std::atoi(argv[2]), std::atoi(argv[3]));
  return compare(*kind, std::span(kSettings).first(kSettings.size() - (has_oracle ? 0 : 1)),
                 std::atoi(argv[2]), std::atoi(argv[3]));
}
