#include "run.h"

#include <fmt/format.h>
#include <unistd.h>

#include <sstream>

namespace bench {
namespace {

std::string path_of(const std::string& program) { return FRESHET_BENCH_PROGRAMS "/" + program; }

}  // namespace

std::string shell_word(const std::string& text) {
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? "'\\''" : std::string(1, letter);
  return word + "'";
}

freshet::Command in_shell(const std::string& command) { return {"sh", "-c", command}; }

bool is_built(const std::string& program) { return access(path_of(program).c_str(), X_OK) == 0; }

std::string command_of(const Run& run, const std::string& backend, const std::string& scale) {
  const std::string choice = backend.empty() ? "" : "FRESHET_BACKEND=" + shell_word(backend);
  return fmt::format("{} {} {} {} {}", choice, run.environment, shell_word(path_of(run.program)),
                     scale, run.workload);
}

std::optional<double> result_of(const freshet::Printed& line, const std::string& command) {
  std::string name;
  double milliseconds = 0;
  std::string unit;
  std::string verdict;
  std::istringstream(line.text) >> name >> milliseconds >> unit >> verdict;
  if (line.has_succeeded && verdict == "ok") return milliseconds;
  fmt::print(stderr, "bench: {}: {}\n", verdict == "WRONG" ? "wrong result" : "failed", command);
  return std::nullopt;
}

std::optional<double> time_of(const Run& run, const std::string& backend,
                              const std::string& scale) {
  const std::string command = command_of(run, backend, scale);
  return result_of(freshet::printed_by(in_shell(command)), command);
}

}  // namespace bench
