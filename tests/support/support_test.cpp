#include <gtest/gtest.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "support/draft.h"
#include "support/leftovers.h"
#include "support/numbers.h"
#include "support/source_files.h"

namespace freshet {
namespace {

namespace fs = std::filesystem;

TEST(Numbers, RoundUpWithoutOverflow) {
  EXPECT_EQ(divide_up(0, 4), 0);
  EXPECT_EQ(divide_up(9, 4), 3);
  EXPECT_EQ(divide_up(UINT32_MAX, 2U), 1U << 31);
  EXPECT_EQ(round_up(uint64_t{8}, 4U), 8U);
}

TEST(Numbers, AreReadOnlyIfWhole) {
  EXPECT_EQ(whole_number<uint8_t>("255"), 255);
  for (const char* text : {"", "256", "-1", "1G", " 1", "1.0"})
    EXPECT_EQ(whole_number<uint8_t>(text), std::nullopt) << text;
}

class Drafts : public testing::Test {
 protected:
  void SetUp() override {
    std::string pattern = testing::TempDir() + "freshet-drafts-XXXXXX";
    ASSERT_NE(mkdtemp(pattern.data()), nullptr);
    root = pattern;
  }
  void TearDown() override { fs::remove_all(root); }

  std::string read(const char* name) const {
    std::ostringstream text;
    text << std::ifstream(root / name).rdbuf();
    return text.str();
  }
  ptrdiff_t files() const { return std::distance(fs::directory_iterator(root), {}); }

  fs::path root;
};

TEST_F(Drafts, ShowOnlyOnceCommitted) {
  replace_file(root / "file", "old", {.permissions = 0600});
  fs::create_symlink("file", root / "link");
  Draft(root / "file").write("abandoned");
  Draft draft(root / "link");
  draft.write("new");
  EXPECT_EQ(read("file"), "old");
  draft.commit();
  EXPECT_EQ(read("file"), "new");
  EXPECT_EQ(fs::status(root / "file").permissions(), fs::perms(0600));
  EXPECT_EQ(files(), 2);
}

TEST_F(Drafts, JoinWhatADescriptorHasBeenGiven) {
  std::FILE* log = std::fopen((root / "log").c_str(), "w");
  std::fputs("first ", log);
  std::fflush(log);
  replace_file("/dev/fd/" + std::to_string(fileno(log)), "second");
  std::fclose(log);
  EXPECT_EQ(read("log"), "first second");
}

TEST_F(Drafts, OfReportsSpareSourceCode) {
  std::ofstream(root / "k.br") << "kernel";
  EXPECT_THROW(save_report(root / "k.br", "{}"), std::runtime_error);
  EXPECT_EQ(read("k.br"), "kernel");
  for (const char* text : {"{}", "[]"}) save_report(root / "stats.json", text);
  EXPECT_EQ(read("stats.json"), "[]");
}

using DraftsDeathTest = Drafts;

TEST_F(DraftsDeathTest, OfAKilledProcessDoNotStay) {
  const auto die_writing = [&] {
    Draft draft(root / "file");
    draft.write("half");
    std::raise(SIGKILL);
  };
  EXPECT_EXIT(die_writing(), testing::KilledBySignal(SIGKILL), "");
  replace_file(root / "other", "whole");
  EXPECT_EQ(files(), 1);
}

TEST_F(DraftsDeathTest, AreSweptOnlyIfTheirOwnerIsGone) {
  const auto leave = [&] { std::ofstream(root / temporary_name("left-")) << "x"; };
  EXPECT_EXIT((leave(), _exit(0)), testing::ExitedWithCode(0), "");
  leave();
  for (const char* name : {"left-elsewhere-1", "left-elsewhere-2"})
    std::ofstream(root / name) << "x";
  fs::last_write_time(root / "left-elsewhere-2",
                      fs::file_time_type::clock::now() - std::chrono::days(2));
  sweep_leftovers(root, "left-");
  EXPECT_EQ(files(), 2);
  EXPECT_EQ(read("left-elsewhere-1"), "x");
}

}  // namespace
}  // namespace freshet
