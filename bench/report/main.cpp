// Runs each benchmark beside its rival and prints the table.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdlib>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "applications.h"
#include "backend/survey.h"
#include "cpu_report.h"
#include "ranks.h"
#include "rows.h"
#include "run.h"

namespace bench {
namespace {

struct Machine {
  std::string backend;           // empty if the default is the interpreter
  std::string gpu;               // empty if the back end runs on none
  bool has_opencl_twin = false;  // OpenCL's first device is the one that cuda uses
};

std::string first_gpu(const freshet::backend::Survey& survey) {
  return !survey.devices.empty() && survey.devices[0].is_gpu ? survey.devices[0].name : "";
}

Machine find_machine() {
  const char* chosen = std::getenv("FRESHET_BACKEND");
  const std::string backend = chosen != nullptr ? chosen : "";
  const std::string cuda = first_gpu(freshet::backend::survey_cuda());
  const std::string opencl = first_gpu(freshet::backend::survey_opencl());
  if (!cuda.empty() && (backend.empty() || backend == "cuda"))
    return {"cuda", cuda, opencl == cuda};
  if (!opencl.empty() && (backend.empty() || backend == "opencl")) return {"opencl", opencl};
  const bool has_cpu = !freshet::backend::survey_cpu().devices.empty();
  return {backend.empty() && has_cpu ? "cpu" : backend};
}

std::vector<std::string> yardsticks(const std::vector<Row>& rows) {
  std::vector<std::string> names;
  for (const Row& row : rows) {
    if (row.ours.program == "workloads" && !row.needs_opencl_gpu) names.push_back(row.name);
  }
  return names;
}

class Report {
 public:
  Report(Machine machine, std::string scale, bool shows_unplanned)
      : machine_(std::move(machine)),
        scale_(std::move(scale)),
        shows_unplanned_(shows_unplanned),
        has_baselines_(machine_.backend == "cuda" && scale_ != "tiny" && is_built("baselines")) {}

  bool all_succeeded() const {
    return std::ranges::all_of(times_, [](const auto& entry) { return entry.second.has_value(); });
  }

  void print_heading() {
    fmt::print("Freshet on {}{}, at the {} scale. Times are medians in milliseconds.\n",
               machine_.backend.empty() ? "the CPU" : machine_.backend,
               machine_.gpu.empty() ? "" : fmt::format(" ({})", machine_.gpu), scale_);
    if (!has_baselines_) {
      fmt::print("No CUDA baselines: they need nvcc, the cuda back end and a scale above tiny.\n");
    } else if (const auto copy = scale_ == "gpu" ? time(kCopy) : std::nullopt) {
      copy_gib_per_ms_ = kCopyTrafficGib / *copy;
      fmt::print("A copy moves {:.0f} GB/s. The required speed-ups are those for an H100.\n",
                 copy_gib_per_ms_ * (1 << 30) / 1e6);
    }
    fmt::print("\n");
    print_line("workload", "Freshet", "unplanned", "rival", "", "speed-up", "required", "of copy");
  }

  void print(const Row& row) {
    if (row.needs_opencl_gpu && !machine_.has_opencl_twin) return;
    const bool has_rival = row.rival.program != "baselines" || has_baselines_;
    const auto ours = time(row.ours);
    const auto rival = has_rival ? time(row.rival) : std::nullopt;

    std::string unplanned;
    if (shows_unplanned_ && row.ours.environment.empty()) {
      unplanned = cell(time({row.ours.program, row.ours.workload, kUnplanned}));
    }
    std::string speedup;
    std::string verdict;
    if (ours && rival) {
      const double ratio = row.work * *rival / *ours;
      const bool is_on_cpu = scale_ == "cpu" && machine_.backend == "cpu";
      const double required = scale_ == "gpu" ? row.required_speedup
                              : is_on_cpu     ? row.required_on_cpu
                                              : 0;
      speedup = fmt::format("{:.2f}x", ratio);
      if (required > 0)
        verdict = fmt::format("{:.2f} {:6}", required, ratio >= required ? "met" : "MISSED");
    }
    std::string share;
    if (ours && row.traffic_gib > 0 && copy_gib_per_ms_ > 0) {
      share = fmt::format("{:.0f}%", 100 * row.traffic_gib / *ours / copy_gib_per_ms_);
    }
    print_line(row.name, cell(ours), unplanned, has_rival ? cell(rival) : "",
               has_rival ? row.rival_name : "", speedup, verdict, share);
  }

 private:
  static std::string cell(std::optional<double> milliseconds) {
    return milliseconds ? fmt::format("{:.3f}", *milliseconds) : "FAILED";
  }

  void print_line(std::string_view name, std::string_view ours, std::string_view unplanned,
                  std::string_view rival, std::string_view rival_name, std::string_view speedup,
                  std::string_view verdict, std::string_view share) const {
    std::string line = fmt::format("{:20} {:>9}", name, ours);
    if (shows_unplanned_) line += fmt::format(" {:>10}", unplanned);
    line +=
        fmt::format(" {:>10} {:10} {:>8} {:>13} {:>7}", rival, rival_name, speedup, verdict, share);
    fmt::print("{}\n", line.erase(line.find_last_not_of(' ') + 1));
    std::fflush(stdout);
  }

  // Rows that share a run share its time.
  std::optional<double> time(const Run& run) {
    const auto [entry, is_new] =
        times_.try_emplace(fmt::format("{} {} {}", run.environment, run.program, run.workload));
    if (is_new) entry->second = time_of(run, machine_.backend, scale_);
    return entry->second;
  }

  Machine machine_;
  std::string scale_;
  bool shows_unplanned_;
  bool has_baselines_;
  double copy_gib_per_ms_ = 0;
  std::map<std::string, std::optional<double>> times_;
};

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  std::vector<bench::Row> rows = bench::all_rows();
  std::vector<std::string> known(rows.size());
  std::ranges::transform(rows, known.begin(), &bench::Row::name);
  const std::vector<std::string> cpu_rows = bench::cpu_rows();
  std::ranges::copy_if(cpu_rows, std::back_inserter(known), [&](const std::string& name) {
    return std::ranges::count(rows, name, &bench::Row::name) == 0;
  });
  const std::vector<std::string> applications = bench::application_rows();
  known.insert(known.end(), applications.begin(), applications.end());
  const std::vector<std::string> scripts = {"python", "gradients"};
  known.insert(known.end(), scripts.begin(), scripts.end());
  known.emplace_back("ranks");

  std::vector<std::string> names;
  std::string scale;
  bool only_applications = false;
  bool shows_unplanned = false;
  bool only_cpu_targets = false;
  bool compares_plans = false;
  CLI::App app("Times each workload beside its rival. FRESHET_BACKEND chooses the back end.");
  app.add_option("rows", names, "The rows to run; all by default")->check(CLI::IsMember(known));
  app.add_option("--scale", scale, "The problem sizes; by default, those that suit the device")
      ->check(CLI::IsMember({"tiny", "cpu", "gpu"}));
  app.add_flag("--applications", only_applications, "Only the whole applications");
  app.add_flag("--unplanned", shows_unplanned, "Add a column of times under FRESHET_PLAN=off");
  app.add_flag("--cpu-targets", only_cpu_targets, "On cpu, only the rows that have a target there");
  app.add_flag("--cpu-plans", compares_plans,
               "On cpu, only FRESHET_PLAN=auto against off, first runs included");
  CLI11_PARSE(app, argc, argv);

  const bench::Machine machine =
      only_cpu_targets || compares_plans ? bench::Machine{"cpu"} : bench::find_machine();
  if (scale.empty()) scale = machine.gpu.empty() ? "cpu" : "gpu";
  const auto is_wanted = [&](const std::string& name) {
    return names.empty() || std::ranges::count(names, name) > 0;
  };
  std::erase_if(rows, [&](const bench::Row& row) { return !is_wanted(row.name); });
  if (compares_plans) return bench::print_cpu_plans(bench::yardsticks(rows), scale) ? 0 : 1;

  bool succeeded =
      only_cpu_targets ||
      bench::print_applications(names.empty() ? applications : names, machine.backend, scale);
  if (only_applications) return succeeded ? 0 : 1;
  for (const std::string& script : scripts) {
    if (only_cpu_targets || !is_wanted(script) || !bench::is_built(script)) continue;
    const std::string size = scale == "tiny" ? "test" : scale;
    const freshet::Command python =
        bench::in_shell(bench::command_of({script}, machine.backend, size));
    succeeded &= freshet::wait_for_process(freshet::start_process(python)).status == 0;
  }
  if (is_wanted("ranks"))
    succeeded &= bench::print_ranks(machine.gpu.empty() ? "" : machine.backend, scale);
  if (machine.backend == "cpu" && !shows_unplanned) {
    succeeded &= bench::print_cpu_rivals(is_wanted, scale);
    succeeded &= bench::print_cpu_limits(is_wanted);
    std::erase_if(
        rows, [&](const bench::Row& row) { return std::ranges::count(cpu_rows, row.name) > 0; });
  }
  if (!only_cpu_targets && !rows.empty()) {
    bench::Report report(machine, scale, shows_unplanned);
    report.print_heading();
    for (const bench::Row& row : rows) report.print(row);
    succeeded &= report.all_succeeded();
  }
  return succeeded ? 0 : 1;
}
