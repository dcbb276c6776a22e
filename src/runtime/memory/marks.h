// Errors, which are marks on the values that they spoiled.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "brook/detail/runtime.h"

namespace freshet::runtime {

// One failure, shared by all that it reached. If nobody asks about it before the last of those is
// gone or the program ends, it is printed on standard error, once for each different message.
class Mark;
using MarkRef = std::shared_ptr<Mark>;

// A failure that spoiled no element does not travel to what is computed from its stream.
enum class Reach : bool { Travels, Stays };

MarkRef make_mark(brook::BRerror code, std::string message, Reach reach = Reach::Travels);
MarkRef kernel_failure(std::string_view kernel, std::string_view reason);
void print_unasked_marks();

// The marks on one value. Null, as it nearly always is, when there are none.
class Marks {
 public:
  bool is_empty() const { return state_ == nullptr; }
  bool has_error() const { return state_ != nullptr && state_->error != nullptr; }

  void add(const MarkRef& mark);
  // Takes on the errors of a value that this one is computed from.
  void inherit(const Marks& source) {
    if (source.has_error()) add_all(source);
  }
  // For the next value of the same stream, which keeps the log even if the error has been taken.
  void continue_from(const Marks& earlier) {
    if (earlier.state_ != nullptr) state_ = std::make_unique<State>(*earlier.state_);
  }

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

}  // namespace freshet::runtime
