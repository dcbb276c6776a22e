#include "runtime/process/failures.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <ranges>
#include <stdexcept>
#include <unordered_set>

#include "runtime/process/fork.h"
#include "runtime/process/settings.h"
#include "support/numbers.h"
#include "support/source_files.h"

namespace freshet::runtime {

struct Account {
  static constexpr size_t kMaxRememberedMessages = 1024;

  static Account& own() {
    static auto& account = *new Account;  // outlives static streams
    return account;
  }

  // Runs the work under the account's lock.
  template <class Work>
  static auto use(Work&& work) {
    Account& account = own();
    const std::lock_guard lock(account.mutex);
    if (account.process != getpid()) {
      account.process = getpid();
      account.counts = {};
      account.printed.clear();
    }
    return work(account);
  }

  void print(const Mark& mark) {
    if (!mark.series_.empty() && !printed.contains(mark.series_)) {
      for (const Mark* earlier : std::ranges::subrange(marks.begin(), mark.entry_)) {
        const bool is_open = earlier->state_ == Mark::State::Open && earlier->process_ == process;
        if (is_open && !earlier->series_.empty()) print_once(*earlier);
      }
    }
    print_once(mark);
  }

  void print_once(const Mark& mark) {
    if (printed.size() == kMaxRememberedMessages) printed.clear();
    if (!printed.insert(mark.series_.empty() ? mark.message_ : mark.series_).second) return;
    std::fprintf(stderr, "freshet: %s: %s\n", mark.spoils() ? "error" : "warning",
                 mark.message_.c_str());
  }

  void close(const Mark& mark) {
    if (mark.process_ != process) return;
    const Mark::State state = mark.state_;
    if (state == Mark::State::Open) print(mark);
    if (!mark.spoils() || state == Mark::State::Excused) return;
    (state == Mark::State::Open ? counts.unasked : counts.asked)++;
  }

  ForkSafeMutex mutex;
  pid_t process = 0;
  std::list<Mark*> marks;
  std::unordered_set<std::string> printed;
  FailureCounts counts;  // of those that are closed
};

Mark::Mark(brook::BRerror code, std::string message, Harm harm)
    : code_(code), harm_(harm), message_(std::move(message)), process_(getpid()) {
  log_error(message_);
  Account::use([&](Account& account) { entry_ = account.marks.insert(account.marks.end(), this); });
}

Mark::~Mark() {
  Account::use([&](Account& account) {
    account.close(*this);
    account.marks.erase(entry_);
  });
}

void Mark::join_series(std::string name) {
  Account::use([&](Account&) { series_ = std::move(name); });
}

void Mark::excuse() {
  State open = State::Open;
  state_.compare_exchange_strong(open, State::Excused);
}

void Mark::print() {
  State excused = State::Excused;
  state_.compare_exchange_strong(excused, State::Open);
  if (!was_asked()) Account::use([&](Account& account) { account.print(*this); });
}

namespace {

// A program that is not split may still be one of many under a launcher.
std::string rank_in_names() {
  if (own_rank >= 0) return std::to_string(own_rank);
  for (const char* variable : {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID"}) {
    const char* setting = std::getenv(variable);
    if (setting != nullptr && whole_number<uint32_t>(setting)) return setting;
  }
  return "0";
}

// Empty if this process is not the one to write it.
std::string own_path(std::string_view pattern) {
  std::string path;
  bool is_own = own_rank <= 0;
  for (size_t i = 0; i < pattern.size(); i++) {
    const std::string_view pair = pattern.substr(i, 2);
    if (pair == "%r" || pair == "%p") {
      path += pair == "%r" ? rank_in_names() : std::to_string(getpid());
      is_own = true;
    } else {
      path += pattern[i];
    }
    if (pair == "%r" || pair == "%p" || pair == "%%") i++;
  }
  return is_own ? path : std::string();
}

}  // namespace

void write_report(std::string_view variable, const std::string& pattern, const std::string& text) {
  const std::string path = own_path(pattern);
  if (path.empty()) return;
  try {
    save_report(path, text);
  } catch (const std::runtime_error& error) {
    const Mark unasked(brook::BR_ERROR_WRITE,
                       fmt::format("cannot write {} file '{}': {}", variable, path, error.what()),
                       Harm::Spoils);
  }
}

FailureCounts settle_failures() {
  return Account::use([](Account& account) {
    for (const Mark* mark : account.marks) account.close(*mark);
    return account.counts;
  });
}

}  // namespace freshet::runtime
