// A scratch folder in which tests run the real tools, as a user would.
#pragma once

#include <gtest/gtest.h>

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace freshet::test {

struct Outcome {
  int status;  // 128 plus the signal, if one ended the process
  std::string out;
  std::string err;
};

testing::AssertionResult printed(const Outcome& outcome, std::string_view out);
testing::AssertionResult failed(const Outcome& outcome, int status, std::string_view err_part);
size_t occurrences(std::string_view text, std::string_view part);

// The folder's name would trouble a shell or a Makefile. Commands run inside it, with a cache of
// their own and the check back end.
class Sandbox : public testing::Test {
 protected:
  using Words = std::vector<std::string>;

  Sandbox();
  ~Sandbox() override;

  std::string path(const std::string& name) const { return folder_ + '/' + name; }
  void write(const std::string& name, std::string_view text) const;
  void write_script(const std::string& name, const std::string& text) const;
  std::string read(const std::string& name) const;

  // An empty value removes the variable.
  void set(const std::string& variable, const std::string& value) { changes_[variable] = value; }
  Outcome execute(const Words& command) const;
  Outcome freshet(Words arguments) const;
  Outcome brcc(Words arguments) const;

 private:
  std::string folder_;
  std::map<std::string, std::string> changes_;
};

}  // namespace freshet::test
