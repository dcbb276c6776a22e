#include "child.h"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>

namespace freshet::test {
namespace {

constexpr unsigned kSecondsToHang = 300;
constexpr int kTestFailed = 2;
constexpr const char* kExiting = "exiting\n";

int failures() {
  const testing::TestResult& result =
      *testing::UnitTest::GetInstance()->current_test_info()->result();
  return result.total_part_count();
}

}  // namespace

Child::Child(const Settings& settings, const std::function<void()>& test)
    : settings_(settings), output_(std::tmpfile()) {
  std::fflush(nullptr);
  process_ = fork();
  if (process_ != 0) return;
  alarm(kSecondsToHang);
  dup2(fileno(output_), STDOUT_FILENO);
  dup2(fileno(output_), STDERR_FILENO);
  for (const auto& [name, value] : settings) setenv(name.c_str(), value.c_str(), 1);
  const int inherited = failures();
  test();
  std::fputs(kExiting, stderr);
  std::exit(failures() > inherited ? kTestFailed : EXIT_SUCCESS);
}

std::string Child::finish() {
  int status = -1;
  waitpid(process_, &status, 0);
  std::string text;
  std::fseek(output_, 0, SEEK_SET);
  for (int character = 0; (character = std::fgetc(output_)) != EOF;) {
    text += static_cast<char>(character);
  }
  std::fclose(output_);
  // Nobody can ask about a fault that strikes while the process exits.
  const bool struck_late = text.find("note: FRESHET_FAULT", text.find(kExiting)) != text.npos;
  EXPECT_EQ(status, W_EXITCODE(struck_late ? EXIT_FAILURE : EXIT_SUCCESS, 0))
      << testing::PrintToString(settings_) << '\n'
      << text;
  return text;
}

}  // namespace freshet::test
