#include "cpu_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "backend/host/threads.h"
#include "rows.h"
#include "startup.h"
#include "turns.h"

namespace bench {
namespace {

struct Race {
  const char* name;
  double required_speedup;  // over ISPC, at the `cpu` scale
};

constexpr std::array kRaces = {Race{"triad", 1.0}, Race{"sum", 0.9},     Race{"flow", 0.9},
                               Race{"potts", 0.9}, Race{"options", 0.9}, Race{"mandelbrot", 0.9},
                               Race{"chain", 6},   Race{"heat", 2},      Race{"matmul", 6}};

std::optional<double> time_small_call() {
  constexpr double kCalls = 30'000;
  const std::optional<double> milliseconds = time_of({"workloads", "small"}, "cpu", "cpu");
  return milliseconds ? std::optional(*milliseconds * 1e6 / kCalls) : std::nullopt;
}

struct Limit {
  const char* name;
  std::optional<double> (*measure)();
  double most;
  const char* unit;
  const char* job;
};

constexpr std::array kLimits = {
    Limit{"small", time_small_call, 200, "ns", "one call on 10 to 100 doubles"},
    Limit{"check", time_check, 50, "ms", "freshet check on 2,000 lines"},
    Limit{"build", time_build, 2000, "ms", "freshet build on ten lines, with an empty cache"},
    Limit{"start", time_start, 60, "ms", "freshet run on them, compiling nothing"}};

using Result = std::optional<Times>;

std::string cell(const Result& times, double Times::* which = &Times::median_ms) {
  return times ? fmt::format("{:.2f}", (*times).*which) : "FAILED";
}

std::string speedup(const Result& ours, const Result& rival,
                    double Times::* which = &Times::median_ms) {
  return ours && rival ? fmt::format("{:.2f}x", (*rival).*which / (*ours).*which) : "";
}

std::string verdict(double target, bool is_met) {
  return fmt::format("{:g} {}", target, is_met ? "met" : "MISSED");
}

void print_line(const std::vector<std::string>& cells) {
  std::string line = fmt::format("{:14}", cells[0]);
  for (size_t i = 1; i < cells.size(); i++) line += fmt::format(" {:>10}", cells[i]);
  fmt::print("{}\n", line.erase(line.find_last_not_of(' ') + 1));
  std::fflush(stdout);
}

bool all_succeeded(const std::vector<Result>& results) {
  return std::ranges::all_of(results, &Result::has_value);
}

}  // namespace

std::vector<std::string> cpu_rows() {
  std::vector<std::string> names;
  names.reserve(kRaces.size() + kLimits.size());
  for (const Race& race : kRaces) names.emplace_back(race.name);
  for (const Limit& limit : kLimits) names.emplace_back(limit.name);
  return names;
}

bool print_cpu_rivals(const Wanted& is_wanted, const std::string& scale) {
  if (std::ranges::none_of(kRaces, is_wanted, &Race::name)) return true;
  const uint32_t threads = freshet::backend::host::thread_count();
  fmt::print(
      "Freshet on cpu with {} thread{}, at the {} scale. Times are medians in milliseconds.\n",
      threads, threads == 1 ? "" : "s", scale);
  std::vector<std::string> rivals;
  std::vector<std::string> heading = {"workload", "Freshet"};
  if (is_built("plain")) {
    rivals.emplace_back("plain");
    heading.insert(heading.end(), {"C++", "speed-up"});
  } else {
    fmt::print("No C++ column: it needs a compiler with OpenMP.\n");
  }
  if (is_built("ispc")) {
    rivals.emplace_back("ispc");
    heading.insert(heading.end(), {"ISPC", "speed-up", "required"});
  } else {
    fmt::print("No ISPC column: it needs ispc, on PATH or named by FRESHET_ISPC, and OpenMP.\n");
  }
  fmt::print("\n");
  print_line(heading);

  bool succeeded = true;
  for (const Race& race : kRaces) {
    if (!is_wanted(race.name)) continue;
    std::vector<Run> runs = {{"workloads", race.name}};
    for (const std::string& rival : rivals) {
      runs.push_back({rival, race.name, fmt::format("OMP_NUM_THREADS={}", threads)});
    }
    const std::vector<Result> results = time_by_turns(runs, scale);
    const Result& ours = results.front();
    std::vector<std::string> cells = {race.name, cell(ours)};
    for (size_t i = 1; i < results.size(); i++) {
      cells.insert(cells.end(), {cell(results[i]), speedup(ours, results[i])});
    }
    if (const Result& last = results.back();
        runs.back().program == "ispc" && scale == "cpu" && ours && last) {
      cells.push_back(verdict(race.required_speedup,
                              last->median_ms >= race.required_speedup * ours->median_ms));
    }
    print_line(cells);
    succeeded &= all_succeeded(results);
  }
  fmt::print("\n");
  return succeeded;
}

bool print_cpu_limits(const Wanted& is_wanted) {
  if (std::ranges::none_of(kLimits, is_wanted, &Limit::name)) return true;
  print_line({"waiting for", "Freshet", "limit"});
  bool succeeded = true;
  for (const Limit& limit : kLimits) {
    if (!is_wanted(limit.name)) continue;
    const std::optional<double> time = limit.measure();
    print_line({limit.name, time ? fmt::format("{:.0f} {}", *time, limit.unit) : "FAILED",
                time ? verdict(limit.most, *time < limit.most) : "",
                fmt::format(" {}", limit.job)});
    succeeded &= time.has_value();
  }
  fmt::print("\n");
  return succeeded;
}

bool print_cpu_plans(const std::vector<std::string>& workloads, const std::string& scale) {
  fmt::print("FRESHET_PLAN on cpu, at the {} scale, in milliseconds. First runs compile.\n\n",
             scale);
  print_line(
      {"workload", "first auto", "first off", "speed-up", "warm auto", "warm off", "speed-up"});
  bool succeeded = true;
  for (const std::string& name : workloads) {
    const std::array<Scratch, 2> caches;
    const std::vector<Result> results =
        time_by_turns({{"workloads", name, caches[0].as_cache() + " FRESHET_PLAN=auto"},
                       {"workloads", name, caches[1].as_cache() + ' ' + kUnplanned}},
                      scale);
    std::vector<std::string> cells = {name};
    for (const auto which : {&Times::first_ms, &Times::median_ms}) {
      cells.insert(cells.end(), {cell(results[0], which), cell(results[1], which),
                                 speedup(results[0], results[1], which)});
    }
    print_line(cells);
    succeeded &= all_succeeded(results);
  }
  return succeeded;
}

}  // namespace bench
