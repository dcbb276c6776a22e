// One request of the program, from entering the library to leaving it.
#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "runtime/profile/sites.h"

namespace freshet::runtime::profile {

class Profiler;
struct Record;

enum class Request : uint8_t { Call, Read, Write, Finish };
inline constexpr std::array kRequestNames = {"call", "read", "write", "finish"};

// What can hold a request up, and for how long each did.
enum class Delay : uint8_t { Waiting, Loading, Allocating };
using Delays = std::array<int64_t, 3>;

// With no profiler it does nothing. One that is made within another is part of that.
class Visit {
 public:
  Visit(Profiler* profiler, Request request, const char* subject = "") {
    if (profiler != nullptr) begin(*profiler, request, subject);
  }
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;
  ~Visit() {
    if (state_) end();
  }

  // Of this thread; null on the runtime's own threads. The rest is for this one alone.
  static Visit* current();

  Request request() const { return state_->request; }
  Site site();
  void add(Delay delay, int64_t time) { state_->delays[static_cast<size_t>(delay)] += time; }
  // Leaves out what the profiler itself has taken.
  void excuse(int64_t time) { state_->excused += time; }

 private:
  struct State {
    Record& record;
    Request request;
    std::string_view subject;
    int64_t start;
    int64_t excused;
    Delays delays;
    Site site;
  };

  __attribute__((cold)) void begin(Profiler& profiler, Request request, std::string_view subject);
  __attribute__((cold)) void end();

  std::optional<State> state_;
};

int32_t this_thread();

}  // namespace freshet::runtime::profile
