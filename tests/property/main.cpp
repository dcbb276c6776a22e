// Runs seeded random programs under each plan and on the interpreter, and requires the same bits.
//   property_test calls|stencils FIRST_SEED COUNT
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <span>
#include <string_view>

#include "trial.h"

namespace freshet::test {

void Trial::observe(const brook::stream& stream, size_t element_bytes) {
  std::vector<uint8_t> bytes(stream.size() * element_bytes);
  stream.write(bytes.data());
  if (stream.error() != brook::BR_NO_ERROR) {
    fmt::print(stderr, "unexpected error: {}", stream.errorLog());
    std::exit(EXIT_FAILURE);
  }
  observe(bytes.data(), bytes.size());
}

namespace {

struct Setting {
  const char* variable;
  const char* value;
};
constexpr std::array kSettings = {Setting{"FRESHET_PLAN", "off"}, Setting{"FRESHET_PLAN", "auto"},
                                  Setting{"FRESHET_PLAN", "always"},
                                  Setting{"FRESHET_BACKEND", "check"}};

// Settings are read once, so each gets a process. This one never opens a device.
pid_t start(Setting setting, void (*program)(Trial&), uint32_t first, std::span<Digest> digests) {
  const pid_t child = fork();
  if (child != 0) return child;
  setenv(setting.variable, setting.value, 1);
  for (size_t i = 0; i < digests.size(); i++) {
    Trial trial(first + i);
    program(trial);
    digests[i] = trial.digest;
  }
  brook::finish();
  _exit(EXIT_SUCCESS);
}

int compare(void (*program)(Trial&), uint32_t first, uint32_t count) {
  auto* shared =
      static_cast<Digest*>(mmap(nullptr, kSettings.size() * count * sizeof(Digest),
                                PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  const auto digests = [&](size_t setting) { return std::span(shared + setting * count, count); };
  std::array<pid_t, kSettings.size()> children{};
  for (size_t i = 0; i < kSettings.size(); i++) {
    children[i] = start(kSettings[i], program, first, digests(i));
  }
  int failures = 0;
  for (size_t i = 0; i < kSettings.size(); i++) {
    int status = 0;
    if (waitpid(children[i], &status, 0) == children[i] && status == 0) continue;
    fmt::print("the run under '{}' ended with status {}\n", kSettings[i].value, status);
    failures++;
  }
  for (uint32_t seed = 0; seed < count; seed++) {
    const Digest unplanned = digests(0)[seed];
    for (size_t i = 1; i < kSettings.size(); i++) {
      const bool is_other_device = i + 1 == kSettings.size();
      const Digest other = digests(i)[seed];
      if (is_other_device ? other.exact == unplanned.exact : other == unplanned) continue;
      fmt::print("seed {}: '{}' differs from 'off'\n", first + seed, kSettings[i].value);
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
  const std::string_view kind = argc == 4 ? argv[1] : "";
  if ((kind != "calls" && kind != "stencils") || std::atoi(argv[3]) < 1) {
    fmt::print(stderr, "usage: property_test calls|stencils FIRST_SEED COUNT\n");
    return 2;
  }
  return compare(kind == "calls" ? run_random_calls : run_random_stencils, std::atoi(argv[2]),
                 std::atoi(argv[3]));
}
