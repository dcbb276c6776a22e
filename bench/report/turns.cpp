#include "turns.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <system_error>
#include <thread>

namespace bench {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// A thread pool spins for a while after its work, and must not take a processor from the next.
constexpr auto kPause = 15ms;

std::array<int, 2> make_pipe() {
  std::array<int, 2> ends = {};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    throw std::system_error(errno, std::generic_category(), "pipe");
  }
  return ends;
}

// A program that runs its workload once for each byte that it is sent (harness.h).
class Contestant {
 public:
  Contestant(const Run& run, const std::string& scale) {
    const auto [their_turns, turns] = make_pipe();
    const auto [output, their_output] = make_pipe();
    turns_ = turns;
    output_ = fdopen(output, "r");
    command_ = command_of(run, "cpu", scale);
    process_ = freshet::start_process(in_shell("BENCH_TURNS=0 " + command_),
                                      {.input = their_turns, .output = their_output});
    close(their_turns);
    close(their_output);
    read_time();  // It says that it is ready.
  }
  Contestant(const Contestant&) = delete;
  Contestant& operator=(const Contestant&) = delete;

  void take_turn() {
    std::this_thread::sleep_for(kPause);
    times_.push_back(write(turns_, "\n", 1) == 1 ? read_time() : 0);
  }

  // The median is of the last `timed` turns.
  std::optional<Times> finish(size_t timed) {
    close(turns_);
    const freshet::Printed verdict = {read_line(), freshet::wait_for_process(process_).status == 0};
    std::fclose(output_);
    if (!result_of(verdict, command_)) return std::nullopt;
    std::vector<double> warm(times_.end() - timed, times_.end());
    std::ranges::sort(warm);
    return Times{times_.front(), warm[timed / 2]};
  }

 private:
  std::string read_line() {
    std::array<char, 256> line = {};
    std::ignore = std::fgets(line.data(), line.size(), output_);
    return line.data();
  }

  double read_time() { return std::strtod(read_line().c_str(), nullptr); }

  std::string command_;
  pid_t process_;
  int turns_;
  std::FILE* output_;
  std::vector<double> times_;
};

// Returns how many rounds that took.
size_t take_turns(std::deque<Contestant>& contestants, size_t least, Clock::duration at_least) {
  size_t rounds = 0;
  for (const auto end = Clock::now() + at_least; rounds < least || Clock::now() < end; rounds++) {
    for (Contestant& contestant : contestants) contestant.take_turn();
  }
  return rounds;
}

}  // namespace

std::vector<std::optional<Times>> time_by_turns(const std::vector<Run>& runs,
                                                const std::string& scale) {
  std::signal(SIGPIPE, SIG_IGN);  // A program that has died is reported at the end.
  std::deque<Contestant> contestants;
  for (const Run& run : runs) contestants.emplace_back(run, scale);
  const bool is_brief = scale == "tiny";
  if (!is_brief) take_turns(contestants, 2, 500ms);
  const size_t timed = is_brief ? take_turns(contestants, 1, 0s) : take_turns(contestants, 5, 1s);
  std::vector<std::optional<Times>> times;
  times.reserve(runs.size());
  for (Contestant& contestant : contestants) times.push_back(contestant.finish(timed));
  return times;
}

}  // namespace bench
