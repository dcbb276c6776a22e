#include "process/scenario.h"

#include <stdio_ext.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <vector>

namespace freshet::test {
namespace {

constexpr const char* kInScenario = "FRESHET_TEST_SCENARIO";

[[noreturn]] void play(const std::function<void()>& script) {
  __fpurge(stdout);  // GoogleTest's greeting
  limit_time();
  script();
  std::exit(0);
}

}  // namespace

Scenario::Scenario() {
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // runs the program anew, and this again
  if (std::getenv(kInScenario) != nullptr) return;
  cache_ = std::filesystem::temp_directory_path() / "freshet-scenario-XXXXXX";
  if (mkdtemp(cache_.data()) == nullptr) throw std::runtime_error("cannot make " + cache_);
  set(kInScenario, "1");
  set("FRESHET_CACHE", cache_);
  set("MALLOC_PERTURB_", "165");  // so that a library notices when its memory was freed
}

Scenario::~Scenario() {
  for (const auto& [name, value] : replaced_) {
    value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str());
  }
  std::filesystem::remove_all(cache_);
}

void Scenario::set(const char* name, const std::string& value) {
  const char* earlier = std::getenv(name);
  replaced_.emplace(name, earlier != nullptr ? std::optional<std::string>(earlier) : std::nullopt);
  setenv(name, value.c_str(), 1);
}

void Scenario::expect_exit(const Script& script, int status, const std::string& errors) {
  EXPECT_EXIT(play(script), testing::ExitedWithCode(status), "^(" + errors + ")$");
}

void Scenario::expect_death(const Script& script, int signal) {
  EXPECT_EXIT(play(script), testing::KilledBySignal(signal), "^$");
}

bool runs_on_host() {
  const char* setting = std::getenv("FRESHET_BACKEND");
  const std::string backend = setting != nullptr ? setting : "";
  return backend == "cpu" || backend == "check";
}

brook::Stream<int> stream_of(int value) {
  brook::Stream<int> stream{kLength};
  stream.read(std::vector(kLength, value));
  return stream;
}

void report(const brook::Stream<int>& stream) {
  std::vector<int> values(stream.size());
  stream.write(values);
  if (stream.error() != brook::BR_NO_ERROR) {
    std::fputs(stream.errorLog(), stderr);
  } else if (std::ranges::count(values, values[0]) == std::ssize(values)) {
    std::fprintf(stderr, "%d\n", values[0]);
  } else {
    std::fputs("uneven\n", stderr);
  }
}

void limit_time() {
  constexpr unsigned kSecondsToHang = 150;
  alarm(kSecondsToHang);
}

}  // namespace freshet::test
