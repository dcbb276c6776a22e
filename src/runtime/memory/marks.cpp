#include "runtime/memory/marks.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <list>
#include <mutex>
#include <unordered_set>

#include "api/exceptions.h"
#include "runtime/process/fork.h"
#include "runtime/process/settings.h"

namespace freshet::runtime {
namespace {

constexpr size_t kMaxRememberedMessages = 1024;

struct Unasked {
  ForkSafeMutex mutex;
  std::list<const std::string*> messages;
  std::unordered_set<std::string> printed;

  void print(const std::string& message) {
    if (printed.size() == kMaxRememberedMessages) printed.clear();
    if (printed.insert(message).second)
      std::fprintf(stderr, "freshet: error: %s\n", message.c_str());
  }
};

Unasked& unasked() {
  static auto& all = *new Unasked;  // outlives static streams
  return all;
}

size_t log_size() {
  static const size_t size = [] {
    const char* setting = std::getenv("BRT_ERROR_LOG_SIZE");
    const size_t asked = setting != nullptr ? std::strtoul(setting, nullptr, 10) : 0;
    return asked > 0 ? asked : 5;
  }();
  return size;
}

}  // namespace

class Mark {
 public:
  Mark(brook::BRerror code, std::string message, Reach reach)
      : code_(code), reach_(reach), message_(std::move(message)) {
    const std::lock_guard lock(unasked().mutex);
    entry_ = unasked().messages.insert(unasked().messages.end(), &message_);
  }
  Mark(const Mark&) = delete;
  Mark& operator=(const Mark&) = delete;

  ~Mark() {
    const std::lock_guard lock(unasked().mutex);
    if (*entry_ != nullptr) unasked().print(message_);
    unasked().messages.erase(entry_);
  }

  brook::BRerror code() const { return code_; }
  bool travels() const { return reach_ == Reach::Travels; }
  const std::string& message() const { return message_; }

  void note_asked() {
    const std::lock_guard lock(unasked().mutex);
    *entry_ = nullptr;
  }

 private:
  brook::BRerror code_;
  Reach reach_;
  std::string message_;
  std::list<const std::string*>::iterator entry_;
};

MarkRef make_mark(brook::BRerror code, std::string message, Reach reach) {
  log_error(message);
  MarkRef mark = std::make_shared<Mark>(code, std::move(message), reach);
  note_failure(mark);
  return mark;
}

MarkRef kernel_failure(std::string_view kernel, std::string_view reason) {
  return make_mark(brook::BR_ERROR_KERNEL, fmt::format("kernel '{}': {}", kernel, reason));
}

void print_unasked_marks() {
  const std::lock_guard lock(unasked().mutex);
  for (const std::string*& message : unasked().messages) {
    if (message != nullptr) unasked().print(*message);
    message = nullptr;
  }
}

void Marks::add(const MarkRef& mark) {
  if (state_ == nullptr) state_ = std::make_unique<State>();
  if (!has_error() || (mark->travels() && !state_->error->travels())) state_->error = mark;
  std::vector<MarkRef>& log = state_->log;
  if (log.size() < log_size() && std::ranges::find(log, mark) == log.end()) log.push_back(mark);
}

void Marks::add_all(const Marks& source) {
  if (&source == this || !source.state_->error->travels()) return;
  add(source.state_->error);
  for (const MarkRef& mark : source.state_->log) {
    if (mark->travels()) add(mark);
  }
}

brook::BRerror Marks::take_error() {
  if (!has_error()) return brook::BR_NO_ERROR;
  const MarkRef error = std::move(state_->error);
  error->note_asked();
  for (const MarkRef& mark : state_->log) mark->note_asked();
  return error->code();
}

std::string Marks::take_log() {
  std::string text;
  if (state_ == nullptr) return text;
  for (const MarkRef& mark : state_->log) {
    mark->note_asked();
    text += mark->message() + "\n";
  }
  state_->log.clear();
  return text;
}

}  // namespace freshet::runtime
