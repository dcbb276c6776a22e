// Runs one of the programs in subjects/.
#pragma once

#include <fstream>

#include "tools/sandbox.h"

namespace freshet::test {

class Subject : public Sandbox {
 protected:
  explicit Subject(std::string name) : name_(std::move(name)) {}

  Outcome run(Words arguments) const {
    arguments.insert(arguments.begin(), FRESHET_SUBJECTS_DIR "/" + name_);
    return execute(arguments);
  }

  // The number of the line that ends with this comment.
  std::string line(const std::string& comment) const {
    std::ifstream source(FRESHET_SOURCE_DIR "/tests/insight/subjects/" + name_ + ".br");
    int number = 1;
    for (std::string text; getline(source, text) && !text.ends_with("// " + comment);) number++;
    return std::to_string(number);
  }
  std::string at(const std::string& comment) const { return name_ + ".br:" + line(comment) + ": "; }

  bool has(const std::string& backend) const { return freshet({"devices", backend}).status == 0; }

 private:
  std::string name_;
};

inline testing::AssertionResult says(const std::string& text, const std::string& part) {
  return testing::AssertionResult(occurrences(text, part) == 1)
         << "expected once: " << part << "\nin:\n"
         << text;
}

}  // namespace freshet::test
