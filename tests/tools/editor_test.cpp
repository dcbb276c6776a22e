#include <filesystem>
#include <nlohmann/json.hpp>

#include "sandbox.h"

namespace freshet::test {
namespace {

using nlohmann::json;

class Editor : public Sandbox {
 protected:
  Editor() {
    write("src/k.br", "kernel void fill_in(ELEMENT v, out ELEMENT r<>) { r = v; }");
    write("src/main.cpp", "#include \"k.h\"\nvoid f(Stream<ELEMENT> s) { fill_in(1, s); }");
  }

  Outcome prepare(const Words& more = {}) const {
    Words arguments = {"editor", "-DELEMENT=int", "src/k.br", "src/main.cpp"};
    arguments.insert(arguments.end(), more.begin(), more.end());
    return freshet(arguments);
  }

  json database(const std::string& folder = ".") const {
    return json::parse(read(folder + "/compile_commands.json"));
  }

  Outcome compile(const json& entry) const {
    Words command = entry.at("arguments");
    command.emplace_back("-fsyntax-only");
    return execute(command);
  }
};

TEST_F(Editor, GetsEntriesThatCompileEachProgramWithItsOwnKernels) {
  write("other/k.br", "kernel void other(out float r<>) { r = 1; }");
  write("other/main.cpp", "#include \"k.h\"\nvoid f(Stream<float> s) { other(s); }");
  ASSERT_EQ(prepare().status, 0);
  ASSERT_EQ(freshet({"editor", "other/k.br", "other/main.cpp"}).status, 0);
  ASSERT_EQ(database().size(), 2);
  EXPECT_EQ(database()[0].at("file"), path("src/main.cpp"));
  for (const json& entry : database()) EXPECT_TRUE(printed(compile(entry), ""));
  EXPECT_FALSE(std::filesystem::exists(path("src/k.h")));
  EXPECT_EQ(read(".freshet/.gitignore"), "*\n");
}

TEST_F(Editor, ReplacesOnlyEntriesThatAreStillItsOwn) {
  const json theirs = {{"directory", path("src")}, {"file", "theirs.cpp"}, {"command", "c++ -c"}};
  write("src/theirs.cpp", "");
  write("compile_commands.json", json::array({theirs}).dump());
  ASSERT_EQ(prepare().status, 0);
  EXPECT_TRUE(failed(prepare({"-DAGAIN", "src/theirs.cpp"}), 0, "theirs.cpp' keeps its own entry"));
  json entries = database();
  ASSERT_EQ(entries.size(), 2);
  EXPECT_EQ(entries[0], theirs);
  EXPECT_EQ(occurrences(entries[1].dump(), "-DAGAIN"), 1);

  entries[1]["arguments"].push_back("-Wall");
  write("compile_commands.json", entries.dump());
  EXPECT_TRUE(failed(prepare(), 0, "main.cpp' keeps its own entry"));
  EXPECT_EQ(read("compile_commands.json"), entries.dump());
}

TEST_F(Editor, LeavesAloneADatabaseThatItCannotRead) {
  for (const char* text : {"[{\"file\": ", "{}", "[1]", "[{\"file\": 2, \"directory\": \"\"}]"}) {
    write("compile_commands.json", text);
    EXPECT_TRUE(failed(prepare(), 1, "is not a compile database"));
    EXPECT_EQ(read("compile_commands.json"), text);
  }
  write("compile_commands.json", "[]");
  EXPECT_TRUE(failed(prepare({"-DWORD=\xff"}), 1, "UTF-8"));
  EXPECT_EQ(read("compile_commands.json"), "[]");
}

TEST_F(Editor, DoesNotHideTheDatabaseOfABuild) {
  write("build/compile_commands.json", "[]");
  EXPECT_TRUE(failed(prepare(), 1, "would hide '" + path("build/compile_commands.json")));
  EXPECT_EQ(prepare({"-o", "build"}).status, 0);
  EXPECT_EQ(database("build").size(), 1);
  EXPECT_FALSE(std::filesystem::exists(path("compile_commands.json")));
}

TEST_F(Editor, KeepsTheLastHeaderOfAFileWithErrors) {
  ASSERT_EQ(prepare().status, 0);
  write("src/k.br", "kernel void fill_in(out int r<>) { r = oops; }");
  EXPECT_TRUE(failed(prepare(), 1, "src/k.br:1:40: error"));
  EXPECT_TRUE(printed(compile(database().at(0)), ""));
}

}  // namespace
}  // namespace freshet::test
