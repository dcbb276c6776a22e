#include <csignal>
#include <future>

#include "sandbox.h"

namespace freshet::test {
namespace {

constexpr const char* kFirstExample = FRESHET_SOURCE_DIR "/examples/first.br";

// Prints VALUE, as a kernel sees it and then as host code does.
constexpr const char* kPrintValue = R"(
kernel void get(out int r<>) { r = VALUE; }
int main() {
  int s<1>, got;
  get(s);
  streamWrite(s, &got);
  printf("%d %d", got, VALUE);
}
)";

using CommandLine = Sandbox;

TEST_F(CommandLine, EveryCommandHasHelp) {
  for (const std::string command : {"run", "build", "check", "devices"}) {
    EXPECT_GT(occurrences(freshet({"--help"}).out, "  " + command + ' '), 0);
    const Outcome help = freshet({command, "--help"});
    EXPECT_EQ(help.status, 0);
    EXPECT_EQ(occurrences(help.out, "Usage: freshet " + command), 1) << help.out;
  }
  EXPECT_TRUE(freshet({"--version"}).out.starts_with("freshet "));
}

TEST_F(CommandLine, MistakesNameTheirCause) {
  write("a.br", "");
  write("other/a.br", "");
  EXPECT_TRUE(failed(freshet({}), 2, "Usage"));
  EXPECT_TRUE(failed(freshet({"rnu"}), 2, "rnu"));
  EXPECT_TRUE(failed(freshet({"run"}), 2, "FILE"));
  EXPECT_TRUE(failed(freshet({"build", "a.br"}), 2, "-o"));
  EXPECT_TRUE(failed(freshet({"check", "a.br", "--", "x"}), 2, "only run"));
  EXPECT_TRUE(failed(freshet({"run", "a.br", "--strict-float", "--fast-math"}), 2, "excludes"));
  EXPECT_TRUE(failed(freshet({"run", "absent.br"}), 1, "cannot read 'absent.br'"));
  EXPECT_TRUE(failed(freshet({"run", "a.br", "100"}), 1, "arguments follow --"));
  EXPECT_TRUE(failed(freshet({"run", "a.br", "other/a.br"}), 1, "both provide a.h"));
  EXPECT_TRUE(failed(freshet({"build", "a.br", "-o", "./a.br"}), 1, "overwrite"));
  set("CXX", "no-such-compiler");
  EXPECT_TRUE(failed(freshet({"run", "a.br"}), 1, "no-such-compiler"));
}

TEST_F(CommandLine, CheckReportsEveryFileOnStandardError) {
  write("good.br", "kernel void k(out int r<>) { r = VALUE; }");
  write("bad.br", "kernel void k(int a<>, out int r<>) {\n  a = 1;\n}");
  EXPECT_TRUE(printed(freshet({"check", "-DVALUE=1", "good.br"}), ""));
  const Outcome outcome = freshet({"check", "bad.br", "absent.br", "good.br"});
  EXPECT_TRUE(failed(outcome, 1, "bad.br:2:3: error: "));
  EXPECT_TRUE(failed(outcome, 1, "absent.br"));
  EXPECT_TRUE(failed(outcome, 1, "good.br:1:34: error: "));
  EXPECT_EQ(outcome.out, "");
  EXPECT_TRUE(failed(freshet({"run", "bad.br"}), 1, "bad.br:2:3: error: "));
}

TEST_F(CommandLine, DevicesAccountsForEveryBackEnd) {
  const Outcome all = freshet({"devices"});
  EXPECT_EQ(all.status, 0);
  EXPECT_EQ(occurrences(all.out, "* check "), 1) << all.out;
  for (const std::string backend : {"cuda", "opencl", "cpu", "check"}) {
    const Outcome one = freshet({"devices", backend});
    EXPECT_TRUE(one.out.starts_with("  " + backend)) << one.out;
    EXPECT_EQ(one.status, occurrences(one.out, "unavailable: "));
    EXPECT_GT(occurrences(all.out, one.out.substr(2, 20)), 0);
  }
  EXPECT_TRUE(failed(freshet({"devices", "metal"}), 1, "cuda, opencl, cpu, check"));
}

using Running = Sandbox;

TEST_F(Running, TheFirstExamplePrintsItsSum) {
  EXPECT_TRUE(printed(freshet({"run", kFirstExample}), "30\n"));
  ASSERT_TRUE(printed(freshet({"build", kFirstExample, "-o", "my program"}), ""));
  EXPECT_TRUE(printed(execute({path("my program")}), "30\n"));
  EXPECT_TRUE(failed(freshet({"build", kFirstExample, "-o", "absent/x"}), 1, "cannot write"));
}

TEST_F(Running, ArgumentsAndExitStatusPassThrough) {
  write("@echo.cpp", R"(
#include <signal.h>
#include <stdio.h>
int main(int argc, char** argv) {
  if (argc == 1) raise(SIGTERM);
  for (int i = 1; i < argc; i++) printf("[%s]", argv[i]);
  return 42;
})");
  const Outcome outcome = freshet({"run", "@echo.cpp", "--", "--help", "a b", "", "--", "$(x)"});
  EXPECT_EQ(outcome.status, 42) << outcome.err;
  EXPECT_EQ(outcome.out, "[--help][a b][][--][$(x)]");
  EXPECT_EQ(freshet({"run", "@echo.cpp"}).status, 128 + SIGTERM);
}

TEST_F(Running, HostErrorsPointIntoTheBrFile) {
  write("k.br", "kernel void k(out int r<>)\n{\n}\nint main() {\n  int s<1,\n2>;\n  oops;\n}");
  EXPECT_TRUE(failed(freshet({"run", "k.br"}), 1, "k.br:7:3: error"));
  write("k.br", "");
  EXPECT_TRUE(failed(freshet({"run", "k.br"}), 1, "did not link"));
}

TEST_F(Running, StrictFloatReachesTheKernels) {
  write("k.br", R"(
kernel void k(float a, out float r<>) { r = a * a - 1; }
int main() {
  float s<1>, got;
  k(1 + 0x1p-12f, s);
  streamWrite(s, &got);
  printf("%a", got);
})");
  EXPECT_TRUE(printed(freshet({"run", "k.br"}), "0x1.0008p-11"));
  EXPECT_TRUE(printed(freshet({"run", "--strict-float", "k.br"}), "0x1p-11"));
}

class ProgramCache : public Sandbox {
 protected:
  ProgramCache() {
    write_script("my compiler", "echo >>compiler.log; c++ \"$@\" && . ./after-compiling");
    write("after-compiling", "");
    set("CXX", path("my compiler"));
  }

  size_t compiler_runs() const { return read("compiler.log").size(); }
};

TEST_F(ProgramCache, AWarmRunStartsNoCompiler) {
  write("k.br", kPrintValue);
  EXPECT_TRUE(printed(freshet({"run", "-D", "VALUE=1", "k.br"}), "1 1"));
  EXPECT_TRUE(printed(freshet({"run", "k.br", "-DVALUE=2"}), "2 2"));
  const size_t cold = compiler_runs();
  EXPECT_GT(cold, 0);
  write("k.br", kPrintValue);
  EXPECT_TRUE(printed(freshet({"run", "-DVALUE=1", "k.br", "--", "new argument"}), "1 1"));
  EXPECT_TRUE(printed(freshet({"run", "-DVALUE=2", "k.br"}), "2 2"));
  EXPECT_EQ(compiler_runs(), cold);
}

TEST_F(ProgramCache, NoticesChangedAndNewlyHiddenHeaders) {
  const Words command = {"run", "-I", "near", "-I", "far away", "k.br"};
  write("k.br", std::string("#include \"value.h\"\n") + kPrintValue);
  write("far away/value.h", "#define VALUE 1");
  EXPECT_TRUE(printed(freshet(command), "1 1"));
  write("far away/value.h", "#define VALUE 2");
  EXPECT_TRUE(printed(freshet(command), "2 2"));
  write("near/value.h", "#define VALUE 3");
  EXPECT_TRUE(printed(freshet(command), "3 3"));
}

TEST_F(ProgramCache, NoticesHostHeadersLibrariesAndFlags) {
  const Words command = {"run", "main.cpp", "-L", "my libs", "-lanswer"};
  const auto make_library = [&](const std::string& value) {
    write("my libs/a.cpp", "int answer() { return " + value + "; }");
    execute({"c++", "-c", "my libs/a.cpp", "-o", "a.o"});
    execute({"ar", "rcs", "my libs/libanswer.a", "a.o"});
  };
  write("main.cpp", "#include \"a #1.h\"\nint answer();\nint main() { return answer() + MORE; }");
  write("a #1.h", "#define MORE 1");
  make_library("10");
  EXPECT_EQ(freshet(command).status, 11);
  make_library("20");
  EXPECT_EQ(freshet(command).status, 21);
  write("a #1.h", "#ifndef MORE\n#define MORE 2\n#endif");
  EXPECT_EQ(freshet(command).status, 22);
  set("CXXFLAGS", "-g -DMORE=3");
  EXPECT_EQ(freshet(command).status, 23);
  set("CXXFLAGS", "-L 'my libs' -lanswer");
  EXPECT_EQ(freshet({"run", "main.cpp"}).status, 22);
  make_library("30");
  EXPECT_EQ(freshet({"run", "main.cpp"}).status, 32);
}

TEST_F(ProgramCache, KeepsNothingThatWasEditedDuringTheBuild) {
  write("main.cpp", "int main() { return 1; }");
  write("after-compiling", "echo 'int main() { return 2; }' >main.cpp; : >after-compiling");
  EXPECT_EQ(freshet({"run", "main.cpp"}).status, 1);
  EXPECT_EQ(freshet({"run", "main.cpp"}).status, 2);
}

TEST_F(ProgramCache, RebuildsWhatIsDamaged) {
  write("main.cpp", "int main() { return 7; }");
  EXPECT_EQ(freshet({"run", "main.cpp"}).status, 7);
  for (const char* name : {"*.program", "????????????????????????????????*[0-9a-f]"}) {
    const size_t before = compiler_runs();
    execute({"find", "the cache", "-name", name, "-exec", "truncate", "-s", "99", "{}", "+"});
    EXPECT_EQ(freshet({"run", "main.cpp"}).status, 7);
    EXPECT_GT(compiler_runs(), before) << name;
  }
}

TEST_F(ProgramCache, IsSafeToShareAndOptional) {
  write("main.cpp", "int main() { return 7; }");
  const auto status = [&] { return freshet({"run", "main.cpp"}).status; };
  std::future<int> runs[4];
  for (auto& run : runs) run = std::async(std::launch::async, status);
  for (auto& run : runs) EXPECT_EQ(run.get(), 7);
  EXPECT_TRUE(printed(execute({"find", "the cache/programs", "-mindepth", "1", "-type", "d"}), ""));
  set("FRESHET_CACHE", path("main.cpp/not a folder"));
  EXPECT_EQ(status(), 7);
}

}  // namespace
}  // namespace freshet::test
