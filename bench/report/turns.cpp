#include "turns.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <deque>
#include <system_error>
#include <thread>

namespace bench {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// A thread pool spins for a while after its work, and must not take a processor from the next.
constexpr auto kPause = 15ms;

// A program that runs its workload once for each byte that it is sent (harness.h).
class Contestant {
 public:
  Contestant(const Run& run, const std::string& scale) {
    std::array<int, 2> ends = {};
    if (pipe(ends.data()) != 0) throw std::system_error(errno, std::generic_category(), "pipe");
    turns_ = ends[1];
    fcntl(turns_, F_SETFD, FD_CLOEXEC);
    command_ = command_of(run, "cpu", scale);
    output_ = popen(fmt::format("BENCH_TURNS={} {}", ends[0], command_).c_str(), "r");
    close(ends[0]);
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
    if (!result_of(output_, command_)) return std::nullopt;
    std::vector<double> warm(times_.end() - timed, times_.end());
    std::ranges::sort(warm);
    return Times{times_.front(), warm[timed / 2]};
  }

 private:
  double read_time() {
    std::array<char, 64> line = {};
    if (output_ != nullptr) std::ignore = std::fgets(line.data(), line.size(), output_);
    return std::strtod(line.data(), nullptr);
  }

  std::string command_;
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
