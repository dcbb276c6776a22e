#include "tools/generate/error.h"

#include <fmt/core.h>

#include <cerrno>
#include <cstdio>
#include <cstring>

#include "lang/diagnostic.h"

namespace freshet::tools {

void fail_with_errno(const std::string& attempt) {
  throw Error(attempt + ": " + std::strerror(errno));
}

int report_errors(std::string_view tool, const std::function<int()>& body) {
  try {
    const int status = body();
    if (std::fflush(stdout) != 0) fail_with_errno("cannot write the standard output");
    if (std::ferror(stdout) != 0) throw Error("some of the standard output was not written");
    return status;
  } catch (const lang::CompileError& error) {
    const std::string_view text = error.what();
    fmt::print(stderr, "{}{}", text, text.ends_with('\n') ? "" : "\n");
  } catch (const std::runtime_error& error) {
    fmt::print(stderr, "{}: error: {}\n", tool, error.what());
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}: internal error, please report it: {}\n", tool, error.what());
  }
  return 1;
}

}  // namespace freshet::tools
