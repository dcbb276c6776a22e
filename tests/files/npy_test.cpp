// NumPy files, what a save leaves on disk, and rows with a pitch.
#include <fmt/format.h>
#include <freshet/rows.h>
#include <sys/resource.h>

#include <csignal>

#include "npy_text.h"

namespace freshet::test {
namespace {

using namespace std::string_literals;
using Shape = std::vector<unsigned>;

class Npy : public NpyFolder {
 protected:
  template <class T>
  void expect_round_trip(const char* type, const char* shape, const std::vector<T>& values) {
    save_npy(path(), upload(values));
    const std::string text =
        fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': {}, }}", type, shape);
    EXPECT_EQ(contents(), with_header(fmt::format("{:117}\n", text)) + bytes_of(values));
    EXPECT_TRUE(holds(load_npy<T>(path()), values));
  }
};

TEST_F(Npy, SavesWhatNumpyWould) {
  enum Suit : short { kHearts = -3 };
  expect_round_trip<float>("<f4", "(3,)", {1.5F, -0.0F, NAN});
  expect_round_trip<double3>("<f8", "(2, 3)", {{1, 2, 3}, {4, 5, 6}});
  expect_round_trip<char>("|i1", "(1,)", {-5});
  expect_round_trip<bool2>("|b1", "(1, 2)", {{true, false}});
  expect_round_trip<ulong>("<u8", "(1,)", {UINT64_MAX});
  expect_round_trip<Suit>("<i2", "(1,)", {kHearts});
  expect_round_trip<int>("<i4", "(0,)", {});
}

TEST_F(Npy, KeepsShapesAndSavesDomains) {
  const auto cube = upload(counting(120), 2, 3, 4, 5);
  save_npy(path(), cube);
  EXPECT_EQ(shape_of(load_npy<int>(path())), (Shape{2, 3, 4, 5}));
  save_npy(path(), cube.domain(int4(1, 2, 0, 1), int4(3, 4, 1, 2)));
  EXPECT_EQ(shape_of(load_npy<int2>(path())), (Shape{1, 1, 2}));
  EXPECT_TRUE(holds(load_npy<int>(path()), {71, 72, 76, 77}));
}

TEST_F(Npy, LoadsEveryVersionAndSpelling) {
  const std::string data = bytes_of(counting(6));
  for (const std::string& start :
       {header("<i4", "(2, 3)"), header("<i4", "(2, 3)", "False", 2),
        header("=i4", "(2, 3)", "False", 3), header("<i4", "(2L, 3L)"),
        with_header(R"({"shape":(2,3,),u'fortran_order':False,"descr":"i4"})")}) {
    const auto loaded = load_npy<int>(file_of(start + data + "a second array"));
    EXPECT_EQ(shape_of(loaded), (Shape{2, 3})) << start;
    EXPECT_TRUE(holds(loaded, counting(6))) << start;
  }
  EXPECT_TRUE(holds(load_npy<int>(file_of(header("<i4", "()") + data.substr(20))), {5}));
  EXPECT_TRUE(holds(load_npy<bool2>(file_of(header("|b1", "(2,)") + "\7\0"s)), {{true, false}}));
}

TEST_F(Npy, LoadsFortranOrder) {
  const auto columns = tabulate<int>(37 * 50 * 3, [](int i) {
    const int y = i % 37, x = i / 37 % 50, component = i / 37 / 50;
    return (y * 50 + x) * 3 + component;
  });
  file_of(header("<i4", "(37, 50, 3)", "True") + bytes_of(columns));
  EXPECT_TRUE(holds(load_npy<int>(path()), counting(columns.size())));
  EXPECT_EQ(shape_of(load_npy<int3>(path())), (Shape{37, 50}));
  EXPECT_TRUE(
      holds(load_npy<int3>(path()), [](int i) { return int3(3 * i, 3 * i + 1, 3 * i + 2); }));
}

TEST_F(Npy, LoadsBigEndianAndComplexNumbers) {
  EXPECT_TRUE(holds(load_npy<ushort>(file_of(header(">u2", "(2,)") + "\1\2\3\4")), {0x102, 0x304}));
  const auto complex = load_npy<float2>(file_of(header(">c8", "(1,)") + "\x3f\x80\0\0\xc0\0\0\0"s));
  EXPECT_TRUE(holds(complex, {{1, -2}}));
  file_of(header("<c16", "(2, 2)", "True") + bytes_of(counting<double>(8)));
  EXPECT_TRUE(holds(load_npy<double2>(path()), {{0, 1}, {4, 5}, {2, 3}, {6, 7}}));
}

TEST_F(Npy, NamesAWrongType) {
  EXPECT_TRUE(refuses<float3>(header("<f4", "(3, 4)"), "(3, 4), but vectors of 3"));
  EXPECT_TRUE(refuses(header("|O", "(1,)"), "pickled objects"));
  EXPECT_TRUE(refuses(header("<M8[ns]", "(1,)"), "dates"));
  EXPECT_TRUE(refuses(header("<f\x1b", "(1,)"), "unknown type '<f?'"));
  EXPECT_TRUE(refuses(header("<i16", "(1,)"), "unknown type '<i16'"));
  EXPECT_TRUE(refuses("PK\3\4", ".npz archive, which load_npz loads"));
  EXPECT_TRUE(refuses("1,2,3\n", "not a .npy file"));
}

TEST_F(Npy, NamesAnAbsurdHeader) {
  EXPECT_TRUE(refuses(header("<f4", "(1000000, 1000000)"), "takes 4000000000000 bytes, but 0"));
  EXPECT_TRUE(refuses(header("<f4", "(4294967296, 4294967296)"), "absurd shape"));
  EXPECT_TRUE(refuses(header("<f4", "(0, 4294967296)"), "extents are at most"));
  EXPECT_TRUE(refuses(header("<f4", "(-1,)"), "expected an extent"));
  EXPECT_TRUE(refuses(header("<f4", "(99999999999999999999,)"), "expected an extent"));
  EXPECT_TRUE(refuses(header("<f4", "(1, 1, 1, 1, 1)"), "at most 4 axes"));
  EXPECT_TRUE(refuses(header("<f4", "(1,)", "0"), "expected True or False"));
  EXPECT_TRUE(refuses(header("<f4", "(1,)", "False", 4), "version is 4.0"));
  EXPECT_TRUE(refuses(with_header("{'descr': '<f4', 'shape': ()}"), "lacks the key 'fortran"));
  EXPECT_TRUE(refuses(with_header("{'shape': (), 'shape': ()}"), "stray key 'shape'"));
  EXPECT_TRUE(refuses("\x93NUMPY\2\0\xff\xff\xff\xff"s, "absurd length"));
}

TEST_F(Npy, NamesATruncationAnywhere) {
  const std::string whole = header("<f4", "(2,)") + "12345678";
  EXPECT_TRUE(refuses("", "empty"));
  for (size_t n = 1; n < whole.size(); n++) EXPECT_TRUE(refuses(whole.substr(0, n), "truncated"));
}

TEST_F(Npy, NamesAFileThatCannotBeRead) {
  EXPECT_TRUE(fails_with("cannot load '" + path() + "': No such", [&] { load_npy<int>(path()); }));
  EXPECT_TRUE(fails_with("not a regular file", [&] { load_npy<int>(path("")); }));
}

using Save = Folder;

TEST_F(Save, KeepsTheOldFileIfTheDiskFills) {
  const auto stream = upload(counting(5000));
  download(stream);
  file_of("old");
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  const rlimit tight{1000, limit.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tight);
  const auto outcome = fails_with("File too large", [&] { save_npy(path(), stream); });
  setrlimit(RLIMIT_FSIZE, &limit);
  EXPECT_TRUE(outcome);
  EXPECT_EQ(contents(), "old");
  EXPECT_EQ(file_count(), 1);
}

TEST_F(Save, KeepsTheOldFileIfAnEarlierCallFailed) {
  const auto spoiled = blank<float>(2, 2);
  const auto copy = blank<float>(2, 2);
  spoiled.assign(blank<float>(5));
  copy.assign(spoiled);
  file_of("old");
  EXPECT_TRUE(fails_with("carries an error", [&] { save_png(path(), copy); }));
  EXPECT_TRUE(fails_with("carries an error",
                         [&] { save_npy(path(), copy.domain(int2(0, 0), int2(1, 1))); }));
  EXPECT_EQ(contents(), "old");
  EXPECT_EQ(file_count(), 1);
}

TEST_F(Save, KeepsTheOldFileIfTheStreamIsBad) {
  const auto spoiled = blank<int>(4);
  spoiled.assign(blank<int>(5));
  file_of("old");
  for (int attempt = 0; attempt < 2; attempt++) {
    EXPECT_TRUE(fails_with("carries an error: assign", [&] { save_npy(path(), spoiled); }));
  }
  EXPECT_TRUE(fails_with("never declared", [&] { save_npy(path(), brook::Stream<int>()); }));
  const brook::Stream<char> mistaken = static_cast<brook::stream>(blank<int>(4));
  EXPECT_TRUE(fails_with("elements have 4 bytes", [&] { save_npy(path(), mistaken); }));
  EXPECT_EQ(contents(), "old");
  EXPECT_TRUE(fails_with("No such file", [&] { save_npy(path("no/folder"), blank<int>(1)); }));
}

TEST_F(Save, FollowsLinksAndKeepsPermissions) {
  namespace fs = std::filesystem;
  fs::create_symlink("file", path("link"));
  save_npy(path("link"), blank<int>(1));
  fs::permissions(path(), fs::perms::owner_all);
  save_npy(path("link"), upload<int>({7}));
  EXPECT_TRUE(fs::is_symlink(path("link")));
  EXPECT_EQ(fs::status(path()).permissions(), fs::perms::owner_all);
  EXPECT_TRUE(holds(load_npy<int>(path()), {7}));
}

TEST(Rows, SkipThePaddingInEitherDirection) {
  const auto stream = blank<short>(2, 2, 3);
  const auto padded = counting<short>(20);
  read_rows(stream, padded.data(), 5 * sizeof(short));
  EXPECT_TRUE(holds(stream, {0, 1, 2, 5, 6, 7, 10, 11, 12, 15, 16, 17}));
  std::vector<short> upside_down(12, -1);
  write_rows(stream.domain(int3(1, 0, 0), int3(3, 2, 2)), &upside_down[9], -6);
  EXPECT_EQ(upside_down, (std::vector<short>{16, 17, -1, 11, 12, -1, 6, 7, -1, 1, 2, -1}));
}

TEST(Rows, MayNotOverlap) {
  const auto stream = upload(counting(6), 2, 3);
  std::vector<int> host(6, -1);
  read_rows(stream, host.data(), 3);
  EXPECT_EQ(stream.error(), brook::BR_ERROR_READ);
  EXPECT_STREQ(stream.errorLog(), "read_rows: the pitch is 3 bytes, but a row has 12\n");
  write_rows(stream, host.data(), 0);
  EXPECT_EQ(stream.error(), brook::BR_ERROR_WRITE);
  write_rows(stream, nullptr, 16);
  EXPECT_EQ(stream.error(), brook::BR_ERROR_WRITE);
  EXPECT_EQ(host, std::vector(6, -1));
  EXPECT_TRUE(holds(stream, counting(6)));
}

}  // namespace
}  // namespace freshet::test
