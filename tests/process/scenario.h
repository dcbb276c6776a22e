// Tests of whole processes. Each scenario runs in a new one, with nothing compiled yet, and ends
// it.
#pragma once

#include <brook/Stream.h>
#include <gtest/gtest.h>

#include <functional>
#include <map>
#include <optional>
#include <string>

namespace freshet::test {

class Scenario : public testing::Test {
 protected:
  using Script = std::function<void()>;

  Scenario();
  ~Scenario() override;

  // An environment variable, for this test alone.
  void set(const char* name, const std::string& value);

  // Coming to its end is like returning 0 from main. `errors` must match all of standard error.
  static void expect_exit(const Script& script, int status, const std::string& errors);
  static void expect_death(const Script& script, int signal);

 private:
  std::string cache_;  // empty in the scenario's own process
  std::map<std::string, std::optional<std::string>> replaced_;
};

// Whether the back end is cpu or check, which depend on no driver.
bool runs_on_host();

// Large enough for all threads to take part.
inline constexpr int kLength = 1 << 17;
brook::Stream<int> stream_of(int value);

// Prints the elements' one value on standard error, or else what is wrong.
void report(const brook::Stream<int>& stream);

// A hang ends the process with SIGALRM.
void limit_time();

}  // namespace freshet::test
