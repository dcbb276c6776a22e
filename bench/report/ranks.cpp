#include "ranks.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <vector>

#include "backend/survey.h"
#include "run.h"
#include "support/plugins.h"

namespace bench {
namespace {

// A square grid, as the program has it at one scale.
struct Size {
  double side;
  double steps;
};

struct Program {
  const char* name;
  const char* source;  // from the folder of the applications
  double element_bytes;
  Size on_cpu;
  Size on_gpu;
  double h100_milliseconds;  // as in docs/benchmarks.md
};

constexpr std::array kPrograms = {
    Program{"heat", "../python/heat.br", 4, {4096, 32}, {8192, 240}, 6.01},
    Program{"cg", "cg.br", 4, {1024, 200}, {2048, 200}, 11.1},
    Program{"lbm", "lbm.br", 36, {512, 50}, {2048, 200}, 8.13}};

constexpr double kAllowedRatio = 1.3;
constexpr int kTurns = 3;

// The model's assumptions.
constexpr double kExchangeMicroseconds = 20;  // for staging, launches and a message
constexpr double kHopMicroseconds = 2;        // for each doubling, since all ranks meet first
constexpr double kBytesPerMicrosecond = 12'500;
constexpr std::array kGpuCounts = {2, 4, 8, 16, 32, 64};

struct Outcome {
  double milliseconds = 0;
  std::string checksum;
  double exchanges = 0;  // these two are rank 0's, in the first run
  double bytes = 0;
};

std::optional<Outcome> run(const Program& program, const std::string& environment,
                           const std::string& options, const std::string& size) {
  const std::string command =
      fmt::format("{} {} run {} {} -- {}", environment, shell_word(FRESHET_BENCH_TOOL), options,
                  shell_word(FRESHET_BENCH_APPLICATIONS "/" + std::string(program.source)), size);
  const freshet::Printed output = freshet::printed_by(in_shell(command));
  Outcome outcome;
  std::istringstream lines(output.text);
  for (std::string line; getline(lines, line);) {
    std::istringstream words(line);
    std::string name;
    std::string kind;
    words >> name >> kind;
    if (kind == "freshet") words >> outcome.milliseconds >> outcome.checksum;
    if (kind == "traffic:") words >> outcome.exchanges >> outcome.bytes;
  }
  if (output.has_succeeded && !outcome.checksum.empty()) return outcome;
  fmt::print(stderr, "bench: failed: {}\n", command);
  return std::nullopt;
}

Outcome median_of(std::vector<Outcome> outcomes) {
  std::ranges::sort(outcomes, {}, &Outcome::milliseconds);
  return outcomes[outcomes.size() / 2];
}

// Two ranks beside one process, on one back end.
struct Contest {
  std::string backend;
  bool is_tiny;

  bool is_on_gpu() const { return backend != "cpu"; }
  Size size_of(const Program& program) const {
    return is_on_gpu() ? program.on_gpu : program.on_cpu;
  }

  std::optional<Outcome> run_on(const Program& program, int ranks) const {
    const char* const split = ranks == 1 ? "off" : is_tiny ? "always" : "auto";
    std::string environment = fmt::format("FRESHET_BACKEND={} FRESHET_SPLIT={}", backend, split);
    if (!is_on_gpu()) environment += fmt::format(" FRESHET_THREADS={}", 2 / ranks);
    const char* const size = is_on_gpu() ? "gpu" : "cpu";
    return run(program, environment, ranks == 1 ? "" : "--ranks 2", is_tiny ? "test" : size);
  }
};

struct Comparison {
  Outcome alone;
  Outcome on_ranks;
};

// Prints a row.
std::optional<Comparison> compare(const Program& program, const Contest& contest) {
  const int turns = contest.is_tiny || contest.is_on_gpu() ? 1 : kTurns;
  std::vector<Outcome> alone;
  std::vector<Outcome> ranks;
  for (int turn = 0; turn < turns; turn++) {
    const auto one = contest.run_on(program, 1);
    const auto two = contest.run_on(program, 2);
    if (!one || !two || one->checksum != two->checksum) {
      fmt::print("{:12} {:>10}\n", program.name, one && two ? "DIFFERS" : "FAILED");
      return std::nullopt;
    }
    alone.push_back(*one);
    ranks.push_back(*two);
  }
  const Outcome ours = median_of(ranks);
  const Outcome rival = median_of(alone);
  const double ratio = ours.milliseconds / rival.milliseconds;
  fmt::print("{:12} {:10.3f} {:10.3f} {:7.2f}", program.name, ours.milliseconds, rival.milliseconds,
             ratio);
  if (!contest.is_tiny) fmt::print(" {:10.0f} {:11.0f}", ours.exchanges, ours.bytes);
  if (!contest.is_tiny && !contest.is_on_gpu())
    fmt::print(" {:6.2f} {}", kAllowedRatio, ratio <= kAllowedRatio ? "met" : "MISSED");
  fmt::print("\n");
  std::fflush(stdout);
  return Comparison{rival, ours};
}

// Leaves out the programs that fail.
std::vector<Comparison> print_table(const Contest& contest) {
  if (contest.is_on_gpu()) {
    fmt::print("Two ranks beside one process, on {}, in milliseconds. They share a lone GPU.\n",
               contest.backend);
  } else {
    fmt::print("Two ranks of one thread beside one process with two, on cpu, in milliseconds.\n");
  }
  fmt::print("{:12} {:>10} {:>10} {:>7}", "program", "ranks",
             contest.is_on_gpu() ? "process" : "threads", "ratio");
  if (!contest.is_tiny)
    fmt::print("  exchanges  bytes sent{}", contest.is_on_gpu() ? "" : "   at most");
  fmt::print("\n");
  std::fflush(stdout);
  std::vector<Comparison> rows;
  for (const Program& program : kPrograms) {
    if (const auto row = compare(program, contest)) rows.push_back(*row);
  }
  fmt::print("\n");
  return rows;
}

// One step of the grid at the gpu scale.
class Model {
 public:
  // Rank 0 of two has one neighbour, and most ranks of many have two.
  Model(const Program& program, const Outcome& counted, Size size, double milliseconds_on_one)
      : side_(program.on_gpu.side),
        alone_(1e3 * milliseconds_on_one / program.on_gpu.steps),
        exchanges_(counted.exchanges / size.steps),
        bytes_(2 * counted.bytes / size.steps * side_ / size.side),
        halo_rows_(bytes_ / exchanges_ / (side_ * program.element_bytes)) {}

  double microseconds_alone() const { return alone_; }
  double strong_speedup(int gpus) const { return alone_ / microseconds(gpus, side_ / gpus); }
  double weak_speedup(int gpus) const { return gpus * alone_ / microseconds(gpus, side_); }

 private:
  double microseconds(int gpus, double own_rows) const {
    return alone_ * (own_rows + halo_rows_) / side_ +
           exchanges_ * (kExchangeMicroseconds + kHopMicroseconds * std::log2(gpus)) +
           bytes_ / kBytesPerMicrosecond;
  }

  double side_;
  double alone_;
  double exchanges_;
  double bytes_;
  double halo_rows_;
};

void print_model(const Contest& contest, const std::vector<Comparison>& rows) {
  fmt::print(
      "A MODEL, not a measurement, of the speed-up over one GPU. It takes the counts above, and "
      "step times\n{}. It assumes that time is in proportion to rows, halos\nincluded; that an "
      "exchange takes {} us, {} more for each doubling, and moves {} GB/s; and that\nnothing "
      "overlaps. A strong row shares out the gpu scale's grid, and a weak one gives that to "
      "each.\n",
      contest.is_on_gpu() ? "measured on this GPU" : "recorded on an H100", kExchangeMicroseconds,
      kHopMicroseconds, kBytesPerMicrosecond / 1e3);
  fmt::print("{:12} {:>10}", "GPUs", "us a step");
  for (const int gpus : kGpuCounts) fmt::print(" {:6}", gpus);
  for (size_t i = 0; i < kPrograms.size(); i++) {
    const Program& program = kPrograms[i];
    const Model model(program, rows[i].on_ranks, contest.size_of(program),
                      contest.is_on_gpu() ? rows[i].alone.milliseconds : program.h100_milliseconds);
    fmt::print("\n{:5} strong {:10.1f}", program.name, model.microseconds_alone());
    for (const int gpus : kGpuCounts) fmt::print(" {:6.1f}", model.strong_speedup(gpus));
    fmt::print("\n{:5} weak   {:10}", program.name, "");
    for (const int gpus : kGpuCounts) fmt::print(" {:6.1f}", model.weak_speedup(gpus));
  }
  fmt::print("\n\n");
}

}  // namespace

bool print_ranks(const std::string& gpu_backend, const std::string& scale) {
  try {
    freshet::mpi_family();
  } catch (const std::runtime_error& error) {
    fmt::print("No rows for ranks: {}.\n\n", error.what());
    return true;
  }
  std::vector<Contest> contests;
  if (!freshet::backend::survey_cpu().devices.empty()) contests.push_back({"cpu", scale == "tiny"});
  if (!gpu_backend.empty()) contests.push_back({gpu_backend, scale == "tiny"});
  bool has_succeeded = true;
  for (const Contest& contest : contests) {
    const std::vector<Comparison> rows = print_table(contest);
    has_succeeded &= rows.size() == kPrograms.size();
    if (has_succeeded && !contest.is_tiny && &contest == &contests.back())
      print_model(contest, rows);
  }
  return has_succeeded;
}

}  // namespace bench
