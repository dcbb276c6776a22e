// Each .br file here ends with what the compiler says about it, in lines that start with "//> ".
// A file has errors exactly if its name starts with "fail_".
//
// Run with FRESHET_UPDATE_TESTS=1 to rewrite those lines, then review the difference.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>

#include "ir/lower/review.h"
#include "lang/report.h"
#include "lang/translate.h"

namespace freshet::lang {
namespace {

constexpr std::string_view kFolder = FRESHET_SOURCE_DIR "/tests/diagnostics";
constexpr std::string_view kPrefix = "//> ";

std::vector<std::string> test_names() {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(kFolder)) {
    if (entry.path().extension() == ".br") names.push_back(entry.path().stem());
  }
  std::ranges::sort(names);
  return names;
}

std::string source_of(const std::string& text) { return text.substr(0, text.find(kPrefix)); }

Translation translate_test(const std::string& name) {
  std::filesystem::current_path(kFolder);
  Translation translation = translate(source_of(read_file(name + ".br").value()), name + ".br");
  ir::review(translation);
  return translation;
}

std::string with_expectations(const std::string& text, const Translation& translation) {
  std::string result = source_of(text);
  std::istringstream output(render(translation.diagnostics));
  for (std::string line; std::getline(output, line);) result.append(kPrefix).append(line + '\n');
  return result;
}

class DiagnosticFile : public testing::TestWithParam<std::string> {};

TEST_P(DiagnosticFile, SaysWhatIsExpected) {
  const Translation translation = translate_test(GetParam());
  EXPECT_EQ(!translation.ok(), GetParam().starts_with("fail_"));
  const std::string path = GetParam() + ".br";
  const std::string text = read_file(path).value();
  if (std::getenv("FRESHET_UPDATE_TESTS") != nullptr) {
    std::ofstream(path) << with_expectations(text, translation);
  } else {
    EXPECT_EQ(text, with_expectations(text, translation));
  }
}

INSTANTIATE_TEST_SUITE_P(All, DiagnosticFile, testing::ValuesIn(test_names()),
                         [](const auto& test) { return test.param; });

TEST(Diagnostics, EveryKindHasAFile) {
  std::set<std::string_view> seen;
  for (const std::string& name : test_names()) {
    for (const Diagnostic& diagnostic : translate_test(name).diagnostics)
      seen.insert(diagnostic.name);
  }
  // This one's file would be too large to keep.
  seen.insert(translate(std::string(kMaxFileBytes + 1, ';'), "large.br").diagnostics.at(0).name);
  for (const ProblemKind& kind : kProblemKinds) EXPECT_TRUE(seen.contains(kind.name)) << kind.name;
}

TEST(Diagnostics, TheIndexListsEveryKindInOrder) {
  std::istringstream page(read_file(FRESHET_SOURCE_DIR "/docs/diagnostics.md").value());
  std::vector<std::string> listed;
  for (std::string line; std::getline(page, line);) {
    if (line.starts_with("| `")) listed.push_back(line.substr(2, line.find(" |") - 2));
  }
  std::vector<std::string> kinds;
  for (const auto& [name, severity] : kProblemKinds)
    kinds.push_back('`' + std::string(name) +
                    (severity == Severity::Warning ? "` (warning)" : "`"));
  EXPECT_EQ(listed, kinds);
}

}  // namespace
}  // namespace freshet::lang
