// Runs seeded random kernels on the default device and on the interpreter, and compares them.
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <fstream>
#include <sstream>

#include "shrink.h"
#include "trial.h"

namespace freshet::test {
namespace {

constexpr const char* kUsage =
    R"(usage: random_kernels_test FIRST COUNT       runs these seeds, and prints each kernel that fails
       random_kernels_test print SEED
       random_kernels_test shrink SEED       removes lines for as long as the kernel fails
       random_kernels_test replay SEED FILE  runs an edited kernel on the seed's arguments
)";

constexpr unsigned kSecondsForOneKernel = 300;

// Made beforehand, since a signal handler cannot format.
char last_words[64];

void die_aloud(int signal) {
  [[maybe_unused]] const ssize_t written = write(STDOUT_FILENO, last_words, strlen(last_words));
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

unsigned find_interpreter() {
  unsigned numbers[64];
  const unsigned count = brook::detail::find_devices("all", numbers, std::size(numbers));
  return *std::find_if(numbers, numbers + count, [](unsigned number) {
    return std::string_view(brook::detail::device_info(number).backend) == "check";
  });
}

class Runner {
 public:
  int run_range(uint64_t first, uint64_t count) const {
    for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGABRT, SIGALRM}) {
      std::signal(signal, die_aloud);
    }
    uint64_t failures = 0;
    for (uint64_t seed = first; seed < first + count; seed++) {
      *fmt::format_to(last_words, "seed {} crashed or hung\n", seed) = '\0';
      alarm(kSecondsForOneKernel);
      const Trial trial(seed);
      failures += replay(seed, trial, trial.source());
    }
    fmt::print("{} kernels on {}, {} failures\n", count,
               brook::detail::device_info(device_).backend, failures);
    return failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
  }

  int run_shrunk(uint64_t seed) const {
    const Trial trial(seed);
    const auto kind_of = [&](const std::string& source) {
      return trial.run(source, device_, interpreter_).kind;
    };
    const Outcome::Kind kind = kind_of(trial.source());
    if (kind == Outcome::Kind::Same) return EXIT_SUCCESS;
    const auto still_fails = [&](const std::string& source) { return kind_of(source) == kind; };
    return replay(seed, trial, shrink(trial.source(), still_fails));
  }

  int replay(uint64_t seed, const Trial& trial, const std::string& source) const {
    const Outcome outcome = trial.run(source, device_, interpreter_);
    if (outcome.kind == Outcome::Kind::Same) return EXIT_SUCCESS;
    fmt::print("seed {}: {}\n{}\n", seed, outcome.report, source);
    std::fflush(stdout);
    return EXIT_FAILURE;
  }

 private:
  unsigned device_ = brook::detail::current_device();
  unsigned interpreter_ = find_interpreter();
};

int run_command(const std::vector<std::string>& words) {
  const uint64_t number = words.size() >= 2 ? std::strtoull(words[1].c_str(), nullptr, 10) : 0;
  if (words.size() == 2 && std::isdigit(words[0][0]) != 0 && number > 0) {
    return Runner().run_range(std::stoull(words[0]), number);
  }
  if (words.size() == 2 && words[0] == "shrink") return Runner().run_shrunk(number);
  if (words.size() == 2 && words[0] == "print") {
    fmt::print("{}", Trial(number).source());
    return EXIT_SUCCESS;
  }
  if (words.size() == 3 && words[0] == "replay") {
    std::ostringstream source;
    if (source << std::ifstream(words[2]).rdbuf()) {
      return Runner().replay(number, Trial(number), source.str());
    }
    fmt::print(stderr, "cannot read '{}'\n", words[2]);
  }
  fmt::print(stderr, "{}", kUsage);
  return 2;
}

}  // namespace
}  // namespace freshet::test

int main(int argc, char** argv) { return freshet::test::run_command({argv + 1, argv + argc}); }
