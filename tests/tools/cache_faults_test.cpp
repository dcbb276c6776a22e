// Real programs on a cache that is shared, damaged, full or unusable: the result is always right.
#include <filesystem>
#include <fstream>
#include <future>
#include <nlohmann/json.hpp>

#include "sandbox.h"

namespace freshet::test {
namespace {

namespace fs = std::filesystem;

constexpr const char* kSquares = R"(#include "step.h"
kernel float outer(float a) { return inner(a) - 1; }
kernel void k(float a, out float r<>) { r = outer(a); }
int main() {
  float s<1>, got;
  k(3, s);
  streamWrite(s, &got);
  printf("%g", got);
})";

// On the first back end that compiles its kernels.
class KernelCache : public Sandbox {
 protected:
  void SetUp() override {
    write("k.br", kSquares);
    write("step.h", "kernel float inner(float a) { return a * a; }");
    set("FRESHET_STATS", "stats.json");
    for (const char* backend : {"cpu", "cuda", "opencl"}) {
      if (freshet({"devices", backend}).status == 0) return set("FRESHET_BACKEND", backend);
    }
    GTEST_SKIP() << "no back end here compiles";
  }

  Outcome run() const { return freshet({"run", "k.br"}); }
  int compiles() const { return nlohmann::json::parse(read("stats.json")).at("compiles"); }

  static testing::AssertionResult warned_once(const Outcome& outcome, std::string_view reason) {
    const bool is_one_warning = outcome.err.starts_with("freshet: warning: ") &&
                                occurrences(outcome.err, "\n") == 1 && outcome.out == "8";
    return is_one_warning ? failed(outcome, 0, reason)
                          : testing::AssertionFailure() << outcome.out << '\n'
                                                        << outcome.err;
  }
};

TEST_F(KernelCache, SixteenProcessesShareAColdOneAndThenItCanBeShipped) {
  ASSERT_TRUE(printed(freshet({"build", "k.br", "-o", "program"}), ""));
  fs::remove_all(path("the cache"));
  set("FRESHET_STATS", "");
  std::future<Outcome> runs[16];
  for (auto& one : runs)
    one = std::async(std::launch::async, [&] { return execute({"./program"}); });
  for (auto& one : runs) EXPECT_TRUE(printed(one.get(), "8"));
  EXPECT_EQ(std::distance(fs::directory_iterator(path("the cache/kernels")), {}), 1);

  fs::rename(path("the cache"), path("shipped"));
  fs::rename(path("program"), path("shipped/program"));
  set("FRESHET_SHIPPED_CACHE", "shipped");
  set("FRESHET_STATS", "stats.json");
  EXPECT_TRUE(printed(execute({"shipped/program"}), "8"));
  EXPECT_EQ(compiles(), 0);
}

TEST_F(KernelCache, TruncatedAndAlteredFilesAreMadeAgain) {
  ASSERT_TRUE(printed(run(), "8"));
  for (const bool truncates : {true, false}) {
    for (const auto& file : fs::recursive_directory_iterator(path("the cache"))) {
      if (!file.is_regular_file()) continue;
      const uintmax_t middle = file.file_size() / 2;
      if (truncates) {
        fs::resize_file(file, middle);
      } else {
        std::fstream(file.path()).seekp(middle) << "altered";
      }
    }
    EXPECT_TRUE(printed(run(), "8"));
    EXPECT_EQ(compiles(), 1);
  }
  EXPECT_TRUE(printed(run(), "8"));
  EXPECT_EQ(compiles(), 0);
}

TEST_F(KernelCache, AChangedSubKernelHeaderOrFloatModeIsNeverServedStale) {
  EXPECT_TRUE(printed(run(), "8"));
  // The same size and date, which is all that some tools look at.
  const auto date = fs::last_write_time(path("step.h"));
  write("step.h", "kernel float inner(float a) { return a + a; }");
  fs::last_write_time(path("step.h"), date);
  EXPECT_TRUE(printed(run(), "5"));

  std::string source = kSquares;
  source.replace(source.find("inner(a) - 1"), 12, "(a + 0x1p-12f - 2) * (a + 0x1p-12f - 2) - 1");
  write("k.br", source.replace(source.find("%g"), 2, "%a"));
  EXPECT_TRUE(printed(run(), "0x1.0008p-11"));
  EXPECT_TRUE(printed(freshet({"run", "--strict-float", "k.br"}), "0x1p-11"));
}

TEST_F(KernelCache, AnUnusableOneCostsOneWarning) {
  ASSERT_TRUE(printed(run(), "8"));
  fs::permissions(path("the cache"), fs::perms::all);
  EXPECT_TRUE(warned_once(run(), "others can write"));
  EXPECT_EQ(compiles(), 1);

  set("FRESHET_CACHE", path("blocked"));
  write("blocked/programs", "");
  write("blocked/kernels", "");
  fs::permissions(path("blocked"), fs::perms::owner_all);
  EXPECT_TRUE(warned_once(run(), "not a folder"));
}

TEST_F(KernelCache, WithoutAHomeItIsAmongTheTemporaryFiles) {
  for (const char* name : {"FRESHET_CACHE", "XDG_CACHE_HOME", "HOME"}) set(name, "");
  set("TMPDIR", path(""));
  for (const int expected : {1, 0}) {
    EXPECT_TRUE(printed(run(), "8"));
    EXPECT_EQ(compiles(), expected);
  }
}

TEST_F(KernelCache, OddPathsNeverReachAShell) {
  const std::string odd = "a 'b' \"c\" $(touch ran) `touch ran`; touch ran";
  fs::create_directory(path(odd));
  fs::rename(path("step.h"), path(odd + "/step.h"));
  write(odd + ".br", kSquares);
  set("FRESHET_CACHE", path(odd + "/cache"));
  set("TMPDIR", path(odd));
  EXPECT_TRUE(printed(freshet({"build", odd + ".br", "-I", odd, "-L", odd, "-o", odd + "!"}), ""));
  EXPECT_TRUE(printed(execute({path(odd + "!")}), "8"));
  EXPECT_TRUE(printed(execute({"find", ".", "-name", "ran"}), ""));
}

using BuiltPrograms = Sandbox;

TEST_F(BuiltPrograms, AreDroppedToKeepTheCacheWithinItsLimit) {
  write("main.cpp", "char ballast[200000] = {VALUE}; int main() { return ballast[0]; }");
  set("FRESHET_CACHE_MB", "1");
  for (const int value : {1, 2, 3, 1}) {
    EXPECT_EQ(freshet({"run", "main.cpp", "-DVALUE=" + std::to_string(value)}).status, value);
  }
  uintmax_t total = 0;
  for (const auto& file : fs::directory_iterator(path("the cache/programs"))) {
    total += file.file_size();
  }
  EXPECT_GT(total, 400000U);
  EXPECT_LE(total, 1U << 19);
}

}  // namespace
}  // namespace freshet::test
