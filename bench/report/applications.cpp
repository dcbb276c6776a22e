#include "applications.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <numeric>
#include <optional>
#include <sstream>

#include "run.h"
#include "startup.h"

namespace bench {
namespace {

struct Application {
  const char* name;
  double required_speedup = 0;  // on an H100
  const char* rivals_name = name;
};

constexpr std::array kApplications = {
    Application{"cg", 0.85},       Application{"cg-scalar", 1.15, "cg"},
    Application{"multigrid", 2.2}, Application{"jacobi", 1.9},
    Application{"lbm", 2},         Application{"fdtd", 1.2},
    Application{"srad", 1.3},      Application{"kmeans", 2.2},
    Application{"softmax", 0.95},  Application{"attention", 1.1},
    Application{"harris", 8},      Application{"spmv", 0.7},
    Application{"nbody", 1.4},     Application{"water"},
    Application{"regression"},     Application{"routes"},
    Application{"tomography"}};

constexpr double kRequiredOnCpu = 0.6;
constexpr double kRequiredMeanOnCpu = 2.5;
// Rivals sum in other orders, and some iterations magnify that.
constexpr double kChecksumTolerance = 2e-3;

struct Result {
  double milliseconds;
  double checksum;
};

using Results = std::map<std::string, Result>;

// From its lines of `NAME WHO MILLISECONDS CHECKSUM`.
Results results_of(const std::string& command) {
  Results results;
  const freshet::Printed output = freshet::printed_by(in_shell(command));
  std::istringstream lines(output.text);
  for (std::string line; getline(lines, line);) {
    std::string name;
    std::string who;
    Result result = {};
    if (std::istringstream(line) >> name >> who >> result.milliseconds >> result.checksum)
      results.emplace(name, result);
  }
  if (!output.has_succeeded) fmt::print(stderr, "bench: failed: {}\n", command);
  return results;
}

// Nothing if Python lacks the library, or if it would run on the other kind of device.
Results python_rival(const std::string& library, const std::string& sees_gpu, bool is_gpu,
                     const std::string& arguments) {
  const std::string python = fmt::format("XLA_PYTHON_CLIENT_PREALLOCATE=false {} python3 -B",
                                         is_gpu ? "" : "JAX_PLATFORMS=cpu CUDA_VISIBLE_DEVICES=");
  const std::string probe =
      fmt::format("import {}; assert {}", library, is_gpu ? sees_gpu : "True");
  const std::string command = fmt::format("{} -c {} 2>/dev/null", python, shell_word(probe));
  if (!freshet::printed_by(in_shell(command)).has_succeeded) {
    fmt::print("python3 has no {} for this device.\n", library);
    return {};
  }
  const std::string script = FRESHET_BENCH_APPLICATIONS "/rivals/with_" + library + ".py";
  return results_of(fmt::format("{} {} {}", python, shell_word(script), arguments));
}

using Rivals = std::array<Results, 3>;

Rivals run_rivals(const std::vector<Application>& chosen, const std::string& backend,
                  const std::string& scale) {
  std::string arguments = scale;
  std::string with_targets;  // plain CUDA has only those
  for (const Application& application : chosen) {
    const std::string word = std::string(" ") + application.rivals_name;
    arguments += word;
    if (application.required_speedup > 0 && !with_targets.ends_with(word)) with_targets += word;
  }
  const bool is_gpu = backend == "cuda";
  Rivals rivals;
  if (is_gpu && !with_targets.empty() && is_built("plain-applications"))
    rivals[0] = results_of(command_of({"plain-applications"}, "", scale + with_targets));
  if (!is_gpu && backend != "cpu") return rivals;
  rivals[1] = python_rival("jax", "jax.default_backend() == 'gpu'", is_gpu, arguments);
  rivals[2] = python_rival("torch", "torch.cuda.is_available()", is_gpu, arguments);
  return rivals;
}

std::optional<Result> run_ours(const Run& run, const std::string& backend,
                               const std::string& scale) {
  const Results results = results_of(command_of(run, backend, scale));
  return results.empty() ? std::nullopt : std::optional(results.begin()->second);
}

std::string time_cell(const std::optional<Result>& result) {
  return result ? fmt::format("{:.3f}", result->milliseconds) : "FAILED";
}

std::string against(double required, double speedup) {
  return fmt::format("{:.2f} {:6}", required, speedup >= required ? "met" : "MISSED");
}

void print_cells(std::vector<std::string> cells) {
  cells.resize(8);
  std::string line = fmt::format("{:12} {:>10} {:>13}", cells.front(),
                                 fmt::join(cells.begin() + 1, cells.end() - 1, " "), cells.back());
  fmt::print("{}\n", line.erase(line.find_last_not_of(' ') + 1));
  std::fflush(stdout);
}

}  // namespace

std::vector<std::string> application_rows() {
  std::vector<std::string> names(kApplications.size());
  std::ranges::transform(kApplications, names.begin(), &Application::name);
  return names;
}

bool print_applications(const std::vector<std::string>& names, const std::string& backend,
                        const std::string& scale) {
  std::vector<Application> chosen;
  std::ranges::copy_if(kApplications, std::back_inserter(chosen), [&](const Application& each) {
    return std::ranges::count(names, each.name) > 0;
  });
  if (chosen.empty()) return true;
  fmt::print("Whole applications at the {} scale. Times are the best of three, in milliseconds.\n",
             scale);
  std::fflush(stdout);
  const std::string size = scale == "tiny" ? "test" : scale;
  const Rivals rivals = run_rivals(chosen, backend, size);
  const bool is_on_cpu = scale == "cpu" && backend == "cpu";
  print_cells({"application", "Freshet", "first run", "plain CUDA", "JAX", "PyTorch", "speed-up",
               "required"});

  bool has_succeeded = true;
  std::vector<double> logarithms;
  for (const Application& application : chosen) {
    const Scratch cache;
    const Run run = {application.name, "", cache.as_cache()};
    const std::optional<Result> first = run_ours(run, backend, size);
    const std::optional<Result> ours = run_ours(run, backend, size);
    has_succeeded &= first && ours;

    std::vector<std::string> cells = {application.name, time_cell(ours), time_cell(first)};
    double best = HUGE_VAL;
    for (const Results& results : rivals) {
      const auto found = results.find(application.rivals_name);
      cells.push_back(found != results.end() ? time_cell(found->second) : "");
      if (found == results.end() || !ours) continue;
      best = std::min(best, found->second.milliseconds);
      if (std::abs(found->second.checksum / ours->checksum - 1) <= kChecksumTolerance) continue;
      cells.back() = "DIFFERS";
      has_succeeded = false;
    }
    if (best != HUGE_VAL) {
      const double speedup = best / ours->milliseconds;
      cells.push_back(fmt::format("{:.2f}x", speedup));
      if (application.required_speedup > 0 && (is_on_cpu || scale == "gpu")) {
        cells.push_back(
            against(is_on_cpu ? kRequiredOnCpu : application.required_speedup, speedup));
        if (application.rivals_name == application.name) logarithms.push_back(std::log(speedup));
      }
    }
    print_cells(cells);
  }
  if (logarithms.size() > 1) {
    const double mean =
        std::exp(std::accumulate(logarithms.begin(), logarithms.end(), 0.0) / logarithms.size());
    fmt::print("The geometric mean of the {} with a target is {:.2f}x. {}\n", logarithms.size(),
               mean, is_on_cpu ? "Required: " + against(kRequiredMeanOnCpu, mean) : "");
  }
  fmt::print("\n");
  return has_succeeded;
}

}  // namespace bench
