// Failures, and the account of which of them the program has asked about. One that it has not is
// printed on standard error, once for each different message, and counts against the exit status.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <list>
#include <string>
#include <string_view>

#include "brook/detail/runtime.h"

namespace freshet::runtime {

// Whether the program takes its failures as exceptions.
inline std::atomic<bool> uses_exceptions = false;

// What spoils no element is only a warning, and does not travel from its stream to others.
enum class Harm : bool { Spoils, None };

// One failure, shared by all that it reached. If nobody has asked by the time the last of those is
// gone, nobody can. Thread-safe.
class Mark {
 public:
  Mark(brook::BRerror code, std::string message, Harm harm);
  Mark(const Mark&) = delete;
  Mark& operator=(const Mark&) = delete;
  ~Mark();

  brook::BRerror code() const { return code_; }
  bool spoils() const { return harm_ == Harm::Spoils; }
  const std::string& message() const { return message_; }

  // For the failures of one assertion, whose messages differ by their calls. Only the earliest
  // that is open is printed, and before any later one of another series.
  void join_series(std::string name);

  bool was_asked() const { return state_ == State::Asked; }
  void note_asked() { state_ = State::Asked; }
  // Another failure answers for this one, unless data that this one spoiled reaches the host.
  void excuse();
  // Unless it was asked about, which the program may still do.
  void print();

 private:
  enum class State : uint8_t { Open, Excused, Asked };
  friend struct Account;

  brook::BRerror code_;
  Harm harm_;
  std::string message_;
  std::string series_;
  int process_;  // a forked child does not answer for its parent
  std::atomic<State> state_ = State::Open;
  std::list<Mark*>::iterator entry_;
};

// Once the process has joined other ranks.
inline std::atomic<int> own_rank = -1;

// To the file that an environment variable named. If that fails, so does the process. In the name,
// %r is the rank, %p the process and %% a percent sign. With neither, only rank 0 writes.
void write_report(std::string_view variable, const std::string& pattern, const std::string& text);

struct FailureCounts {
  size_t asked = 0;
  size_t unasked = 0;
};

// At the end of the process: prints what is left, and counts all of its failures.
FailureCounts settle_failures();

}  // namespace freshet::runtime
