// How the tools fail.
#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace freshet::tools {

// A request that cannot be met, in words for the user.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Throws an Error that ends with what `errno` says.
[[noreturn]] void fail_with_errno(const std::string& attempt);

// The status that `body` returns, or a failing one after printing what it threw.
int report_errors(std::string_view tool, const std::function<int()>& body);

}  // namespace freshet::tools
