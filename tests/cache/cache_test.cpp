#include "backend/cache.h"

#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <thread>
#include <vector>

#include "backend/store.h"

namespace freshet::backend::cache {
namespace {

namespace fs = std::filesystem;

class InScratchFolder : public testing::Test {
 protected:
  void SetUp() override {
    std::string pattern = testing::TempDir() + "freshet-cache-XXXXXX";
    ASSERT_NE(mkdtemp(pattern.data()), nullptr);
    root = pattern;
  }
  void TearDown() override { fs::remove_all(root); }

  fs::path root;
};

TEST(Digest, MatchesThePublishedVectors) {
  EXPECT_EQ(digest(""), "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855");
  EXPECT_EQ(digest("abc"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  EXPECT_EQ(digest("abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq"),
            "248d6a61d20638b8e5c026930c3e6039a33ce45964ff2167f6ecedd419db06c1");
  EXPECT_EQ(digest(std::string(1000000, 'a')),
            "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0");
}

using StoreTest = InScratchFolder;

TEST_F(StoreTest, ReturnsTheBytesThatWerePut) {
  Store store(root / "new" / "folder", 1 << 20);
  const std::string binary("a\0\xff\n", 4);
  EXPECT_EQ(store.get(digest("a")), std::nullopt);
  EXPECT_EQ(store.put(digest("a"), binary), std::nullopt);
  EXPECT_EQ(store.put(digest("b"), ""), std::nullopt);
  EXPECT_EQ(store.get(digest("a")), binary);
  EXPECT_EQ(store.get(digest("b")), "");
  EXPECT_EQ(fs::status(root / "new" / "folder").permissions(), fs::perms::owner_all);
}

TEST_F(StoreTest, RefusesDamagedEntries) {
  Store store(root, 1 << 20);
  const std::string key = digest("key");
  const fs::path entry = root / key;
  const std::function<void()> damages[] = {
      [&] { fs::resize_file(entry, 0); },
      [&] { fs::resize_file(entry, fs::file_size(entry) - 1); },
      [&] { std::ofstream(entry, std::ios::app) << 'x'; },
      [&] { std::fstream(entry).seekp(-1, std::ios::end) << 'x'; },
      [&] { fs::permissions(entry, fs::perms::others_write, fs::perm_options::add); },
      [&] { fs::resize_file(entry, uint64_t{1} << 31); },
      [&] { fs::remove(entry), mkfifo(entry.c_str(), S_IRWXU); },
      [&] {
        store.put(digest("other"), "code");
        fs::rename(root / digest("other"), entry);
      },
  };
  for (const auto& damage : damages) {
    store.put(key, "code");
    ASSERT_EQ(store.get(key), "code");
    damage();
    EXPECT_EQ(store.get(key), std::nullopt) << "damage " << &damage - damages;
  }
}

TEST_F(StoreTest, DropsTheLeastRecentlyUsedToStayWithinItsCapacity) {
  constexpr uint64_t kCapacity = 64 << 10;
  Store store(root, kCapacity);
  const std::string contents(900, 'x');
  std::ofstream(root / "notes.txt") << "not an entry";
  fs::last_write_time(root / "notes.txt", fs::file_time_type::clock::now() - std::chrono::days(9));
  store.put(digest("favourite"), contents);
  for (int i = 0; i < 60; i++) {
    const std::string key = digest(std::to_string(i));
    store.put(key, contents);
    fs::last_write_time(root / key, fs::file_time_type::clock::now() - std::chrono::hours(60 - i));
    ASSERT_EQ(store.get(digest("favourite")), contents);
    uint64_t total = 0;
    for (const auto& file : fs::directory_iterator(root)) {
      struct stat status = {};
      stat(file.path().c_str(), &status);
      if (file.path().filename() != "notes.txt") total += status.st_blocks * 512;
    }
    ASSERT_LE(total, kCapacity);
  }
  EXPECT_EQ(store.get(digest("0")), std::nullopt);
  EXPECT_EQ(store.get(digest("55")), contents);
  EXPECT_TRUE(fs::exists(root / "notes.txt"));
}

TEST_F(StoreTest, DropsAProgramWithItsEntryAndKeepsNothingThatCannotFit) {
  Store store(root, 800000);
  const auto add = [&](const std::string& name, size_t bytes, int hours_ago) {
    const std::string key = digest(name);
    EXPECT_EQ(store.put_program(key, std::string(bytes, 'x')), std::nullopt);
    EXPECT_EQ(store.put(key, "manifest"), std::nullopt);
    for (const fs::path& path : {root / key, fs::path(store.program_path(key))}) {
      std::error_code is_gone;
      fs::last_write_time(path, fs::file_time_type::clock::now() - std::chrono::hours(hours_ago),
                          is_gone);
    }
  };
  add("old but used", 300000, 9);
  add("newer", 300000, 5);
  ASSERT_EQ(store.get(digest("old but used")), "manifest");
  add("huge", 900000, 2);
  EXPECT_FALSE(fs::exists(store.program_path(digest("huge"))));
  EXPECT_EQ(access(store.program_path(digest("newer")).c_str(), X_OK), 0);
  add("newest", 300000, 1);
  EXPECT_TRUE(fs::exists(store.program_path(digest("old but used"))));
  EXPECT_FALSE(fs::exists(store.program_path(digest("newer"))));
  EXPECT_FALSE(fs::exists(root / digest("newer")));
}

TEST_F(StoreTest, ReadersNeverSeeAnEntryHalfWritten) {
  Store store(root, 1 << 30);
  const std::string key = digest("key");
  const std::string contents(20000, 'x');
  store.put(key, contents);
  const std::jthread writer([&] {
    for (int i = 0; i < 50; i++) store.put(key, contents);
  });
  for (int i = 0; i < 50; i++) ASSERT_EQ(store.get(key), contents);
}

// A process chooses its folder once, so each of these runs in a process of its own.
class CacheDeathTest : public InScratchFolder {
 protected:
  using Variables = std::vector<std::pair<const char*, std::string>>;

  static void run(const Variables& variables, const std::function<void()>& body) {
    clearenv();
    for (const auto& [name, value] : variables) setenv(name, value.c_str(), 1);
    body();
    std::fflush(stdout);
    _exit(HasFailure() ? 1 : 0);
  }

  static void expect(const Variables& variables, const std::function<void()>& body,
                     const char* errors = "^$") {
    EXPECT_EXIT(run(variables, body), testing::ExitedWithCode(0), errors);
  }

  static std::optional<std::string> fetch(const std::string& toolchain, const std::string& source,
                                          Effort effort = Effort::Compile) {
    return obtain(toolchain, source, effort, [&] { return toolchain + '|' + source; });
  }

  static constexpr uid_t kNobody = 65534;

  // Permissions do not bind root, so a test that runs as root gives that up.
  static void become_an_ordinary_user() { ASSERT_TRUE(geteuid() != 0 || setuid(kNobody) == 0); }

  void set_permissions(fs::perms folders, fs::perms files) const {
    for (const auto& entry : fs::recursive_directory_iterator(root)) {
      fs::permissions(entry, entry.is_directory() ? folders : files);
    }
    fs::permissions(root, folders);
  }

  static void limit_file_size() {
    constexpr rlimit kLimit = {1000, 1000};  // Enough for a warning, which goes to a file.
    constexpr rlimit kNoCore = {0, 0};
    setrlimit(RLIMIT_FSIZE, &kLimit);
    setrlimit(RLIMIT_CORE, &kNoCore);
  }

  static void compiles_every_time() {
    EXPECT_EQ(fetch("cc", "a"), "cc|a");
    EXPECT_EQ(fetch("cc", "a"), "cc|a");
    EXPECT_EQ(misses(), 2U);
  }
};

TEST_F(CacheDeathTest, CompilesOnceForEachToolchainAndSource) {
  expect({{"FRESHET_CACHE", root}}, [] {
    EXPECT_EQ(fetch("ab", "c", Effort::CacheOnly), std::nullopt);
    EXPECT_EQ(fetch("ab", "c"), "ab|c");
    EXPECT_EQ(fetch("a", "bc"), "a|bc");
    EXPECT_EQ(fetch("ab", "c"), "ab|c");
    EXPECT_EQ(misses(), 2U);
  });
  expect({{"FRESHET_CACHE", root}}, [] {
    EXPECT_EQ(fetch("ab", "c", Effort::CacheOnly), "ab|c");
    EXPECT_EQ(misses(), 0U);
  });
}

TEST_F(CacheDeathTest, PrefersTheStandardFoldersInOrder) {
  const std::string xdg = root / "xdg";
  const std::string home = root / "home";
  const std::string temporary = root / ("freshet-" + std::to_string(geteuid()));
  expect({{"XDG_CACHE_HOME", xdg}, {"HOME", home}}, [&] { EXPECT_EQ(folder(), xdg + "/freshet"); });
  expect({{"XDG_CACHE_HOME", "relative"}, {"HOME", home}},
         [&] { EXPECT_EQ(folder(), home + "/.cache/freshet"); });
  expect({{"TMPDIR", root}}, [&] { EXPECT_EQ(folder(), temporary); });
  std::ofstream(root / "file") << "so nothing can be made under it";
  expect({{"HOME", root / "file"}, {"TMPDIR", root}}, [&] { EXPECT_EQ(folder(), temporary); });
}

TEST_F(CacheDeathTest, NeverLoadsFromAFolderThatOthersCanWrite) {
  expect({{"FRESHET_CACHE", root}}, [] { fetch("cc", "a"); });
  for (const fs::path& open : {root, root / "kernels"}) {
    for (const fs::perms bit : {fs::perms::group_write, fs::perms::others_write}) {
      fs::permissions(open, fs::perms::owner_all | bit);
      expect({{"FRESHET_CACHE", root}, {"FRESHET_SHIPPED_CACHE", root}}, compiles_every_time,
             "^freshet: warning: [^\n]*others can write[^\n]*\n$");
    }
    fs::permissions(open, fs::perms::owner_all);
  }
}

TEST_F(CacheDeathTest, NeverLoadsFromAnotherUsersFolder) {
  expect({{"FRESHET_CACHE", root}}, [] { fetch("cc", "a"); });
  if (chown(root.c_str(), kNobody, kNobody) != 0) GTEST_SKIP() << "only root can give it away";
  expect({{"FRESHET_CACHE", root}}, compiles_every_time,
         "^freshet: warning: [^\n]*another user[^\n]*\n$");
}

TEST_F(CacheDeathTest, IsPrivateWhateverTheUmask) {
  expect({{"HOME", root}}, [] { umask(0), fetch("cc", "a"); });
  size_t count = 0;
  for (const auto& entry : fs::recursive_directory_iterator(root)) {
    EXPECT_EQ(entry.status().permissions() & ~fs::perms::owner_all, fs::perms::none) << entry;
    count++;
  }
  EXPECT_EQ(count, 4U);
}

TEST_F(CacheDeathTest, AReadOnlyFolderServesWhatItHasAndWarnsOnceOfTheRest) {
  expect({{"FRESHET_CACHE", root}}, [] { fetch("cc", "old"); });
  set_permissions(fs::perms(0555), fs::perms(0444));
  const auto only_old = [] {
    become_an_ordinary_user();
    EXPECT_EQ(fetch("cc", "old", Effort::CacheOnly), "cc|old");
  };
  expect({{"FRESHET_CACHE", root}}, only_old);
  expect(
      {{"FRESHET_CACHE", root}}, [&] { only_old(), compiles_every_time(); },
      "^freshet: warning: [^\n]*Permission denied[^\n]*\n$");
  expect({{"FRESHET_SHIPPED_CACHE", root}, {"FRESHET_CACHE", root / "cannot be made"}}, only_old);
  set_permissions(fs::perms::owner_all, fs::perms::owner_all);
}

TEST_F(CacheDeathTest, AShippedCacheIsReadAndTheUsersOwnIsWritten) {
  expect({{"FRESHET_CACHE", root / "made"}}, [] { fetch("cc", "old"); });
  fs::rename(root / "made", root / "shipped");
  expect({{"FRESHET_SHIPPED_CACHE", root / "shipped"}, {"FRESHET_CACHE", root / "own"}}, [] {
    for (const std::string source : {"old", "new", "new"}) {
      EXPECT_EQ(fetch("cc", source), "cc|" + source);
    }
    EXPECT_EQ(misses(), 1U);
  });
  expect({{"FRESHET_CACHE", root / "shipped"}},
         [] { EXPECT_EQ(fetch("cc", "new", Effort::CacheOnly), std::nullopt); });
}

TEST_F(CacheDeathTest, AWriterThatIsKilledLeavesNothingForGood) {
  const std::string source(2000, 'x');
  EXPECT_EXIT(run({{"FRESHET_CACHE", root}}, [&] { limit_file_size(), fetch("cc", source); }),
              testing::KilledBySignal(SIGXFSZ), "");
  expect({{"FRESHET_CACHE", root}}, [&] {
    EXPECT_EQ(fetch("cc", source), "cc|" + source);
    EXPECT_EQ(fetch("cc", source), "cc|" + source);
    EXPECT_EQ(misses(), 1U);
  });
  EXPECT_EQ(std::distance(fs::directory_iterator(root / "kernels"), {}), 1);
}

TEST_F(CacheDeathTest, TheSizeLimitCanBeChanged) {
  expect({{"FRESHET_CACHE", root}, {"FRESHET_CACHE_MB", "1"}}, [] {
    for (int i = 0; i < 12; i++) fetch(std::to_string(i), std::string(100000, 'x'));
  });
  uint64_t total = 0;
  for (const auto& file : fs::directory_iterator(root / "kernels")) total += file.file_size();
  EXPECT_GT(total, 300000U);
  EXPECT_LE(total, 1U << 19);
  expect(
      {{"FRESHET_CACHE", root}, {"FRESHET_CACHE_MB", "1G"}}, [] { fetch("cc", "a"); },
      "^freshet: warning: FRESHET_CACHE_MB is '1G'[^\n]*\n$");
}

TEST_F(CacheDeathTest, WarnsOnceIfEntriesCannotBeWritten) {
  const auto on_a_full_disk = [&] {
    std::signal(SIGXFSZ, SIG_IGN);
    limit_file_size();
    const std::string source(2000, 'x');
    EXPECT_EQ(fetch("a", source), "a|" + source);
    EXPECT_EQ(fetch("b", source), "b|" + source);
    EXPECT_TRUE(fs::is_empty(root / "kernels"));
  };
  expect({{"FRESHET_CACHE", root}}, on_a_full_disk, "^freshet: warning: [^\n]*\n$");
}

}  // namespace
}  // namespace freshet::backend::cache
