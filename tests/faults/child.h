// Runs part of a test in a process of its own, since a device reads its settings when it opens.
#pragma once

#include <sys/types.h>

#include <cstdio>
#include <functional>
#include <map>
#include <string>

namespace freshet::test {

using Settings = std::map<std::string, std::string>;

// The parent must not have used a device.
class Child {
 public:
  Child(const Settings& settings, const std::function<void()>& test);

  // Waits for it, and fails the test if it failed, crashed, hung or left an error unasked. Returns
  // what it printed.
  std::string finish();

 private:
  Settings settings_;
  std::FILE* output_;
  pid_t process_;
};

}  // namespace freshet::test
