// What the tools write costs the user nothing, and what they abandon does not stay.
#include <csignal>
#include <filesystem>

#include "sandbox.h"

namespace freshet::test {
namespace {

namespace fs = std::filesystem;

using Outputs = Sandbox;

TEST_F(Outputs, NeverReplaceSourceCode) {
  const std::map<std::string, std::string> sources = {
      {"main.cpp", "int main() { return\n#include \"value.txt\"\n; }"},
      {"k.br", "const int kValue =\n#include \"value.txt\"\n;"},
      {"value.txt", "0"},
      {"unrelated.H", "int f();"},
      {"settings", "#define N 1"}};
  for (const auto& [name, text] : sources) write(name, text);
  fs::create_symlink("unrelated.H", path("link"));
  fs::create_hard_link(path("value.txt"), path("twin"));
  for (const std::string name : {"value.txt", "twin", "./main.cpp", "k.br", "link", "settings"}) {
    EXPECT_TRUE(failed(freshet({"build", "main.cpp", "-o", name}), 1, "would overwrite")) << name;
    EXPECT_TRUE(failed(brcc({"k.br", "--depfile", name}), 1, "would overwrite")) << name;
    for (const char* option : {"--report", "--trace"})
      EXPECT_TRUE(failed(freshet({"profile", "main.cpp", option, name}), 1, "would overwrite"));
    set("FRESHET_STATS", name);
    EXPECT_TRUE(failed(freshet({"run", "main.cpp"}), 1, "would overwrite")) << name;
    set("FRESHET_STATS", "");
  }
  EXPECT_TRUE(failed(brcc({"k.br", "-o", "new", "--depfile", "new.cpp"}), 1, "would overwrite"));
  fs::create_symlink("settings", path("linked.h"));
  EXPECT_TRUE(failed(brcc({"k.br", "-o", "linked"}), 1, "would be lost"));
  for (const auto& [name, text] : sources) EXPECT_EQ(read(name), text);

  write("old program", "anything else");
  ASSERT_TRUE(printed(freshet({"build", "main.cpp", "-o", "old program"}), ""));
  EXPECT_TRUE(printed(execute({path("old program")}), ""));
}

TEST_F(Outputs, ThatCannotBeWrittenFailTheCommand) {
  write("k.br", "kernel void k(out int r<>) { r = 1; }");
  write_script("explain", "\"$1\" explain --show ir k.br >/dev/full");
  EXPECT_TRUE(failed(execute({path("explain"), FRESHET_BIN_DIR "/freshet"}), 1, "standard output"));
}

TEST_F(Outputs, AKilledBuildIsClearedUpByTheNext) {
  write("main.cpp", "int main() {}");
  fs::create_directory(path("tmp"));
  set("TMPDIR", path("tmp"));
  write_script("killer", ": >\"$TMPDIR/the compiler's\"; kill -KILL $PPID");
  set("CXX", path("killer"));
  EXPECT_EQ(freshet({"run", "main.cpp"}).status, 128 + SIGKILL);
  EXPECT_FALSE(fs::is_empty(path("tmp")));
  set("CXX", "false");
  EXPECT_EQ(freshet({"run", "main.cpp"}).status, 1);
  EXPECT_TRUE(fs::is_empty(path("tmp")));
}

}  // namespace
}  // namespace freshet::test
