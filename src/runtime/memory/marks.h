// Errors, which are marks on the values that they spoiled.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/process/failures.h"

namespace freshet::runtime {

using MarkRef = std::shared_ptr<Mark>;

// With exceptions on, it is also raised.
MarkRef make_mark(brook::BRerror code, std::string message, Harm harm = Harm::Spoils);
MarkRef kernel_failure(std::string_view kernel, std::string_view reason);

// The marks on one value. Null, as it nearly always is, when there are none.
class Marks {
 public:
  bool is_empty() const { return state_ == nullptr; }
  bool has_error() const { return state_ != nullptr && state_->error != nullptr; }
  bool is_spoiled() const { return has_error() && state_->error->spoils(); }

  void add(const MarkRef& mark);
  // Takes on the errors of a value that this one is computed from.
  void inherit(const Marks& source) {
    if (source.has_error()) add_all(source);
  }
  // The same, for those that the program has not asked about.
  void inherit_unasked(const Marks& source);
  // For the next value of the same stream, which keeps the log even if the error has been taken.
  void continue_from(const Marks& earlier) {
    if (earlier.state_ != nullptr) state_ = std::make_unique<State>(*earlier.state_);
  }

  // These three act on a spoiled value. Raised errors are thrown when this thread leaves the
  // library, if exceptions are on.
  void print() const;
  void raise() const;
  // As its data reaches the host: raises or prints.
  void report() const { uses_exceptions ? raise() : print(); }

  brook::BRerror take_error();
  std::string take_log();

 private:
  struct State {
    MarkRef error;  // the first since the last take_error
    std::vector<MarkRef> log;
  };

  void add_all(const Marks& source);

  std::unique_ptr<State> state_;
};

// What this thread has raised since it last took them.
Marks take_raised();

}  // namespace freshet::runtime
