#include "runtime/memory/marks.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace freshet::runtime {
namespace {

// A plain pointer, since static streams are used after thread-local objects have gone.
thread_local Marks* raised = nullptr;

Marks& own_raised() { return *(raised != nullptr ? raised : raised = new Marks); }

size_t log_size() {
  static const size_t size = [] {
    const char* setting = std::getenv("BRT_ERROR_LOG_SIZE");
    const size_t asked = setting != nullptr ? std::strtoul(setting, nullptr, 10) : 0;
    return asked > 0 ? asked : 5;
  }();
  return size;
}

}  // namespace

MarkRef make_mark(brook::BRerror code, std::string message, Harm harm) {
  MarkRef mark = std::make_shared<Mark>(code, std::move(message), harm);
  if (uses_exceptions) own_raised().add(mark);
  return mark;
}

MarkRef kernel_failure(std::string_view kernel, std::string_view reason) {
  return make_mark(brook::BR_ERROR_KERNEL, fmt::format("kernel '{}': {}", kernel, reason));
}

Marks take_raised() {
  const std::unique_ptr<Marks> own(std::exchange(raised, nullptr));
  return own != nullptr ? std::move(*own) : Marks();
}

void Marks::add(const MarkRef& mark) {
  if (state_ == nullptr) state_ = std::make_unique<State>();
  auto& [error, log] = *state_;
  if (error == nullptr || (mark->spoils() && !error->spoils())) error = mark;
  if (std::ranges::find(log, mark) != log.end()) return;
  // Nobody could ask about a mark that is not kept, so one that is must answer for it.
  const auto answered = std::ranges::find_if(log, &Mark::was_asked);
  if (log.size() < log_size()) {
    log.push_back(mark);
  } else if (mark->was_asked()) {
    return;
  } else if (answered != log.end()) {
    log.erase(answered);
    log.push_back(mark);
  } else if (mark != error) {
    mark->excuse();
  }
}

void Marks::add_all(const Marks& source) {
  if (&source == this || !source.is_spoiled()) return;
  add(source.state_->error);
  for (const MarkRef& mark : source.state_->log) {
    if (mark->spoils()) add(mark);
  }
}

void Marks::inherit_unasked(const Marks& source) {
  if (!source.is_spoiled()) return;
  if (!source.state_->error->was_asked()) add(source.state_->error);
  for (const MarkRef& mark : source.state_->log) {
    if (mark->spoils() && !mark->was_asked()) add(mark);
  }
}

void Marks::print() const {
  if (!is_spoiled()) return;
  state_->error->print();
  for (const MarkRef& mark : state_->log) mark->print();
}

void Marks::raise() const {
  if (uses_exceptions && is_spoiled()) own_raised().inherit(*this);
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
  if (has_error()) state_->error->note_asked();
  for (const MarkRef& mark : state_->log) {
    mark->note_asked();
    text += mark->message() + "\n";
  }
  state_->log.clear();
  return text;
}

}  // namespace freshet::runtime
