#include "startup.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <system_error>
#include <vector>

#include "run.h"

namespace bench {
namespace {

constexpr size_t kQuickRuns = 9;
constexpr size_t kSlowRuns = 3;

// Ten lines.
constexpr std::string_view kKernel = R"(kernel void blur{0}(float4 a[][], int n, out float4 b<>) {{
  int2 at = instance().xy;
  float4 sum = float4(0.0f, 0.0f, 0.0f, 0.0f);
  for (int k = -n; k <= n; k++) {{
    float weight = exp(-(float)(k * k) / {0}.5f);
    sum += weight * a[at.y][at.x + k];
  }}
  if (sum.w > 0.0f) sum.xyz /= sum.w;
  b = clamp(sum, 0.0f, 1.0f);
}}
)";

std::string tool_command(const std::string& environment, const std::string& arguments) {
  return fmt::format("FRESHET_BACKEND=cpu {} {} {}", environment, shell_word(FRESHET_BENCH_TOOL),
                     arguments);
}

std::optional<double> time_command(const std::string& command) {
  const auto start = std::chrono::steady_clock::now();
  if (!freshet::printed_by(in_shell(command)).has_succeeded) {
    fmt::print(stderr, "bench: failed: {}\n", command);
    return std::nullopt;
  }
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

template <class Once>
std::optional<double> median_of(size_t runs, const Once& once) {
  std::vector<double> times;
  while (times.size() < runs) {
    const std::optional<double> time = once();
    if (!time) return std::nullopt;
    times.push_back(*time);
  }
  std::ranges::sort(times);
  return times[runs / 2];
}

}  // namespace

Scratch::Scratch() : path_(std::filesystem::temp_directory_path() / "freshet-bench-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) {
    throw std::system_error(errno, std::generic_category(), "cannot make " + path_);
  }
}

Scratch::~Scratch() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string Scratch::as_cache() const { return "FRESHET_CACHE=" + shell_word(path_); }

std::optional<double> time_check() {
  const Scratch scratch;
  const std::string file = scratch.path() + "/long.br";
  std::string text;
  for (int number = 0; number < 200; number++) text += fmt::format(kKernel, number);
  std::ofstream(file) << text;
  return median_of(kQuickRuns,
                   [&] { return time_command(tool_command("", "check " + shell_word(file))); });
}

std::optional<double> time_build() {
  return median_of(kSlowRuns, [] {
    const Scratch scratch;
    const std::string arguments = fmt::format("build {} -o {}", shell_word(FRESHET_BENCH_TEN_LINES),
                                              shell_word(scratch.path() + "/program"));
    return time_command(tool_command(scratch.as_cache(), arguments));
  });
}

std::optional<double> time_start() {
  const Scratch scratch;
  const std::string counters = scratch.path() + "/counters.json";
  const std::string command =
      tool_command(fmt::format("{} FRESHET_STATS={}", scratch.as_cache(), shell_word(counters)),
                   "run " + shell_word(FRESHET_BENCH_TEN_LINES));
  if (!time_command(command)) return std::nullopt;
  return median_of(kQuickRuns, [&]() -> std::optional<double> {
    const std::optional<double> time = time_command(command);
    if (!time || nlohmann::json::parse(std::ifstream(counters)).at("compiles") == 0) return time;
    fmt::print(stderr, "bench: a warm run compiled a kernel: {}\n", command);
    return std::nullopt;
  });
}

}  // namespace bench
