// Files whose numbers or records are not just those of the stream.
#include <freshet/measure.h>

#include <cfloat>
#include <cstring>

#include "npy_text.h"
#include "records.h"

namespace freshet::test {
namespace {

using Numbers = NpyFolder;

TEST_F(Numbers, OfEveryTypeLoadAsAnyThatHoldsThem) {
  for (const std::string& file :
       {npy_of<uchar>("|b1", {0, 9}), npy_of<int8_t>("|i1", {0, 1}), npy_of<short>("<i2", {0, 1}),
        npy_of<int>(">i4", {0, 1 << 24}), npy_of<long>("<i8", {0, 1}), npy_of<uchar>("|u1", {0, 1}),
        npy_of<ushort>(">u2", {0, 256}), npy_of<uint>("<u4", {0, 1}), npy_of<ulong>("<u8", {0, 1}),
        npy_of<ushort>("<f2", {0, 0x3c00}), npy_of<float>("<f4", {0, 1}),
        npy_of<double>("<f8", {0, 1}), npy_of<long double>("<f16", {0, 1}),
        npy_of<float2>("<c8", {{0, -0.0F}, {1, 0}}), npy_of<double2>("<c16", {{0, 0}, {1, 0}}),
        header("<c32", "(2,)") + bytes_of<long double>({0, 0, 1, 0})}) {
    EXPECT_TRUE(loads<float>(file, {0, 1})) << file;
    EXPECT_TRUE(loads<double>(file, {0, 1})) << file;
    EXPECT_TRUE(loads<char>(file, {0, 1})) << file;
    EXPECT_TRUE(loads<ulong>(file, {0, 1})) << file;
  }
}

TEST_F(Numbers, RoundToFloatsButDoNotOverflow) {
  EXPECT_TRUE(
      loads<float>(npy_of<double>("<f8", {0.1, -INFINITY, NAN, FLT_MAX * (1 + 1e-9), 1e-60}),
                   {0.1F, -INFINITY, NAN, FLT_MAX, 0}));
  EXPECT_TRUE(loads<float>(npy_of<ushort>("<f2", {0x8001, 0x7bff, 0xfc00, 0x7e00, 0x8000, 0x3555}),
                           {-0x1p-24F, 65504, -INFINITY, NAN, -0.0F, 0x1.554p-2F}));
  EXPECT_TRUE(loads<float>(npy_of<ulong>("<u8", {UINT64_MAX}), {0x1p64F}));
  EXPECT_TRUE(refuses(npy_of<double>("<f8", {1, -1e39}),
                      "element [1] is -1e+39, which does not fit float32"));
  EXPECT_TRUE(refuses<double>(npy_of<long double>("<f16", {1e400L}), "does not fit float64"));
}

TEST_F(Numbers, BecomeIntegersOnlyUnchanged) {
  EXPECT_TRUE(loads<long>(npy_of<double>("<f8", {-0x1p63, -0.0}), {INT64_MIN, 0}));
  EXPECT_TRUE(loads<long>(npy_of<ulong>("<u8", {INT64_MAX}), {INT64_MAX}));
  EXPECT_TRUE(refuses<long>(npy_of<double>("<f8", {0x1p63}), "does not fit int64"));
  EXPECT_TRUE(refuses<long>(npy_of<ulong>("<u8", {1UL << 63}), "does not fit int64"));
  EXPECT_TRUE(refuses<ulong>(npy_of<int8_t>("|i1", {-1}), "is -1, which does not fit uint64"));
  EXPECT_TRUE(refuses<char>(npy_of<uchar>("|u1", {128}), "is 128, which does not fit int8"));
  EXPECT_TRUE(refuses<int>(npy_of<float>("<f4", {NAN}), "is nan, which does not fit int32"));
  EXPECT_TRUE(
      refuses<int>(npy_of<float>("<f4", {2.5}), "2.5, whose fraction would be lost in int32"));
  EXPECT_TRUE(refuses<bool>(npy_of<int>("<i4", {1, 2}), "[1] is 2, which does not fit bool"));
  EXPECT_TRUE(refuses<bool>(npy_of<float>("<f4", {0.5}), "fraction would be lost in bool"));
}

TEST_F(Numbers, KeepTheirImaginaryParts) {
  const std::string file = npy_of<double2>("<c16", {{1, 0}, {0.1, -2}});
  EXPECT_TRUE(loads<float2>(file, {{1, 0}, {0.1F, -2}}));
  EXPECT_TRUE(refuses<double>(file, "element [1] has the imaginary part -2, which would be lost"));
}

TEST_F(Numbers, AreNamedByTheirPlace) {
  std::vector<long> values(50 * 40 * 3);
  values[49 + 50 * (7 + 40 * 2)] = 300;
  const std::string file = header("<i8", "(50, 40, 3)", "True") + bytes_of(values);
  EXPECT_TRUE(refuses<uchar>(file, "element [49][7][2] is 300"));
  EXPECT_TRUE(refuses<uchar3>(file, "element [49][7][2] is 300"));
}

using Records = NpyFolder;

TEST_F(Records, SaveAsNumpyWouldAndLoadAgain) {
  Particle wanted;
  std::memset(static_cast<void*>(&wanted), 0, sizeof wanted);
  Particle dirty;
  std::memset(static_cast<void*>(&dirty), 0xff, sizeof dirty);
  for (Particle* p : {&wanted, &dirty}) {
    p->is_alive = true;
    p->position = {1, 2, 3};
    p->phase = GAS;
    for (short i = 0; i < 2; i++) p->tags[i].id = i, p->tags[i].mass = i + 0.5;
    std::memcpy(p->inner[0].marks, "abcdef", 6);
  }
  const auto particles = blank<Particle>(1);
  particles.read(&dirty);
  save_npy(path(), particles);
  const std::string saved = contents();
  EXPECT_NE(
      saved.find("[('is_alive', '|b1'), ('', '|V3'), ('position', '<f4', (3,)), "
                 "('tags', [('id', '<i2'), ('', '|V6'), ('mass', '<f8')], (2,)), "
                 "('phase', '<u4'), ('inner', [('marks', '|i1', (2, 3))], (1,)), ('', '|V6')], "
                 "'fortran_order': False, 'shape': (1,)"),
      std::string::npos)
      << saved;
  const std::string bytes(reinterpret_cast<const char*>(&wanted), sizeof wanted);
  EXPECT_TRUE(saved.ends_with(bytes));
  EXPECT_EQ(bytes_of(download(load_npy<Particle>(path()))), bytes);
}

TEST_F(Records, LoadByNameFromAnyLayout) {
  const std::string type =
      R"([('it\'s', '<U2'), (('title', 'step'), '>u2'), ('when', '<M8[ns]'), ('', '|V1'), ('amplitude', '<c16')])";
  const auto record = [](char step, double2 amplitude) {
    return std::string(9, '\0') + step + "12345678?" + bytes_of<double2>({amplitude});
  };
  const std::vector<Mode> modes = download(
      load_npy<Mode>(file_of(header(type, "(2,)") + record(3, {1, 2}) + record(4, {5, 6}))));
  ASSERT_EQ(modes.size(), 2);
  EXPECT_EQ(modes[0].step, 3);
  EXPECT_EQ(modes[1].step, 4);
  EXPECT_EQ(modes[1].amplitude, float2(5, 6));
  EXPECT_TRUE(
      refuses<Mode>(header(type, "(1,)") + record(3, {1, 1e99}), "element [0].amplitude is 1e+99"));
}

TEST_F(Records, NameWhatDoesNotMatch) {
  const auto empty = [](const std::string& type) { return header(type, "(0,)"); };
  EXPECT_TRUE(refuses<Tag>(empty("[('id', '<i2'), ('Mass', '<f8')]"),
                           "it has no field 'mass', but has 'id', 'Mass'"));
  EXPECT_TRUE(refuses<Tag>(empty("[('id', '|S4')]"), "its field 'id' holds strings, not numbers"));
  EXPECT_TRUE(refuses<Mode>(empty("[('amplitude', '<f4', (3,))]"),
                            "'amplitude' has shape (3,), but the struct's member has (2,)"));
  EXPECT_TRUE(refuses<Tag>(empty("<f8"), "it holds float64, not records"));
  EXPECT_TRUE(refuses<float3>(empty("[('x', '<f4')]"),
                              "records, not numbers; use a struct with members among 'x'"));
  EXPECT_TRUE(refuses<Tag>(empty("[('id', '|O')]"), "pickled objects"));
  EXPECT_TRUE(refuses<Tag>(empty("[('id', '<f8', (4294967296,))]"), "absurd item"));
  std::string nested;
  for (int depth = 0; depth < 5000; depth++) nested += "[('a', ";
  EXPECT_TRUE(refuses<Tag>(empty(nested), "nests records"));
}

struct HostOnly {
  int first;
  float second;
};

template <class Field>
void freshet_fields(HostOnly& value, Field& field) {
  field("größe", value.second);
  field("first", value.first);
}

TEST_F(Records, MayBeDescribedByHand) {
  save_npy(path(), upload<HostOnly>({{1, 2}}));
  EXPECT_EQ(contents()[6], 3);
  EXPECT_EQ(download(load_npy<HostOnly>(path()))[0].second, 2);
  save_npy(path(), upload<Extremum<float>>({{1, 2}}));
  EXPECT_EQ(download(load_npy<Extremum<double>>(path()))[0].index, 2);
  save_npy(path(), upload<Summary>({{1, 2, 3, 4, 5, 6, 7}}));
  EXPECT_EQ(download(load_npy<Summary>(path()))[0].squared_excess, 7);
}

}  // namespace
}  // namespace freshet::test
