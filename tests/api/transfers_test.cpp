// What read and write check, and what they deliver after a failure.
#include <freshet/exceptions.h>
#include <freshet/files.h>
#include <freshet/interop.h>
#include <freshet/rows.h>

#include <algorithm>
#include <array>
#include <climits>
#include <complex>

#include "api/kernels.h"
#include "support/streams.h"

namespace freshet::test {
namespace {

using brook::Stream;
using enum brook::BRerror;

struct Record {
  float weight;
  int count;
  double mean;
};

template <class A, class B>
constexpr bool kSwaps = requires(A a, B b) { streamSwap(a, b); };
template <class A, class B>
constexpr bool kSwapsAsMember = requires(A a, B b) { a.swap(b); };

static_assert(kSwaps<Stream<int>, Stream<int>> && kSwaps<Stream<int>, brook::stream>);
static_assert(!kSwaps<Stream<int>, Stream<float>> && !kSwapsAsMember<Stream<int>, Stream<float>>);

testing::AssertionResult says(const brook::stream& stream, brook::BRerror code,
                              std::string_view text) {
  const brook::BRerror error = stream.error();
  const std::string log = stream.errorLog();
  return testing::AssertionResult(error == code && log.find(text) != std::string::npos)
         << error << ' ' << log;
}

template <class T>
Stream<T> spoiled(int length) {
  const Stream<T> stream{length};
  stream.read(nullptr);
  return stream;
}

template <class T>
T delivered() {
  std::array<T, 3> values = {};
  const Stream<T> stream = spoiled<T>(3);
  stream.write(values);
  EXPECT_EQ(stream.error(), BR_ERROR_READ);
  return values[2];
}

TEST(Arrays, ThatAreTooSmallAreLeftAloneAndSoIsTheStream) {
  const Stream<int> stream = upload(counting(8), 2, 4);
  int rows[3][4] = {};
  int small[2][3] = {};
  streamWrite(stream, rows[0]);
  EXPECT_TRUE(says(stream, BR_ERROR_WRITE, "the array has 4 elements (16 bytes), but the stream"));
  EXPECT_EQ(rows[0][1] + rows[1][0], 0);
  streamRead(brook::stream(stream), small);
  EXPECT_TRUE(says(stream, BR_ERROR_READ, "the array has 6 elements"));

  streamWrite(stream, rows);
  EXPECT_EQ(rows[1][3], 7);
  EXPECT_EQ(rows[2][0], 0);
  stream.read(&rows[0][1]);
  EXPECT_TRUE(holds(stream, {1, 2, 3, 4, 5, 6, 7, 0}));
}

TEST(HostTypes, OthersAreRefused) {
  const Stream<float> stream = upload(counting<float>(4));
  const brook::stream& untyped = stream;
  const double doubles[2][2] = {};
  int ints[4] = {};
  uchar bytes[16] = {};
  streamRead(stream, doubles);
  EXPECT_TRUE(says(stream, BR_ERROR_READ, "memory holds double, but the stream holds float"));
  stream.write(&ints[0]);
  EXPECT_TRUE(says(stream, BR_ERROR_WRITE, "memory holds int,"));
  streamWrite(stream, bytes);
  EXPECT_TRUE(says(stream, BR_ERROR_WRITE, "memory holds unsigned char,"));
  untyped.read(std::vector<int>(4));
  EXPECT_TRUE(says(stream, BR_ERROR_READ, "memory holds int,"));
  EXPECT_EQ(ints[3], 0);
  EXPECT_TRUE(holds(stream, counting<float>(4)));

  const Stream<float4> quads{3};
  const float3 triples[4];
  quads.read(triples);
  EXPECT_TRUE(says(quads, BR_ERROR_READ, "memory holds float3, but the stream holds float4"));
}

TEST(HostTypes, MayBeFlatPackedOrBytes) {
  const Stream<float2> pairs{2};
  const std::vector<float2> want = {{1, 2}, {3, 4}};
  const float flat[] = {1, 2, 3, 4};
  const std::complex<float> numbers[] = {{1, 2}, {3, 4}};
  struct Unknown;
  const auto reads = [&](const auto& from) {
    pairs.read(std::vector<float2>(2));
    streamRead(pairs, from);
    return holds(pairs, want);
  };
  EXPECT_TRUE(reads(flat));
  EXPECT_TRUE(reads(numbers));
  EXPECT_TRUE(reads(reinterpret_cast<const char*>(flat)));
  EXPECT_TRUE(reads(reinterpret_cast<const std::byte*>(flat)));
  EXPECT_TRUE(reads(reinterpret_cast<const Unknown*>(flat)));

  std::vector<uchar> bytes(sizeof flat);
  brook::stream(pairs).write(bytes);
  EXPECT_TRUE(reads(static_cast<const void*>(bytes.data())));

  const Stream<uchar4> pixel{1};
  const unsigned packed = 0x04030201;
  pixel.read(&packed);
  EXPECT_TRUE(holds(pixel, std::vector{uchar4(1, 2, 3, 4)}));
}

TEST(Handles, OfAnotherTypeAreRefusedWhenUsed) {
  const Stream<int> ints = upload(counting(4));
  const Stream<float> floats = brook::stream(ints);
  std::vector<float> values(4);
  floats.write(values);
  EXPECT_TRUE(says(ints, BR_ERROR_WRITE, "the handle is for float, but its stream holds int"));
  floats.read(static_cast<const void*>(values.data()));
  EXPECT_TRUE(says(ints, BR_ERROR_READ, "the handle is for float"));
  EXPECT_EQ(Loan<float>(floats).data(), nullptr);
  EXPECT_TRUE(says(ints, BR_ERROR_INVALID_PARAMATER, "Loan: the handle is for float"));
  EXPECT_THROW(save_npy(testing::TempDir() + "mistyped.npy", floats), FileError);
  floats.assign(Stream<float>{4});
  EXPECT_TRUE(says(ints, BR_ERROR_ASSIGN, "the source holds float, but the destination holds int"));
  EXPECT_TRUE(holds(ints, counting(4)));
}

TEST(Flags, MustBeSpeltRight) {
  const Stream<int> stream = upload(counting(2));
  std::vector<int> values(2);
  for (const std::string word : {"asynch", "asnyc", "Async"}) {
    stream.write(values, ("nocopy " + word).c_str());
    EXPECT_TRUE(says(stream, BR_ERROR_WRITE, "'" + word + "' is not a flag"));
  }
  stream.read(values, "no copy");
  EXPECT_TRUE(says(stream, BR_ERROR_READ, "'no' is not a flag"));
  stream.write(values, " nocopy, async|");
  EXPECT_TRUE(stream.finish());
  EXPECT_EQ(values, counting(2));
}

TEST(Extents, MustBeWholeNumbersInRange) {
  for (const double extent : {3.7, 1e30, double{NAN}}) {
    EXPECT_TRUE(says(blank<int>(2, extent), BR_ERROR_DECLARATION, "x is not a whole number"));
  }
  EXPECT_TRUE(says(blank<int>(-1), BR_ERROR_DECLARATION, "is -1"));
  EXPECT_TRUE(says(blank<int>((1L << 32) + 4), BR_ERROR_DECLARATION, "is 4294967300"));
  const Stream<int> line = blank<int>(4.0F);
  EXPECT_EQ(line.domain(1.0, 3.0).size(), 2);
  line.domain(0, 2.5);
  EXPECT_TRUE(says(line, BR_ERROR_INVALID_PARAMATER, "not a whole number"));
}

TEST(AFailedStream, DeliversNothingThatLooksLikeData) {
  EXPECT_TRUE(std::isnan(delivered<float>()));
  EXPECT_TRUE(std::isnan(delivered<double2>().y));
  EXPECT_EQ(delivered<int>(), INT_MIN);
  EXPECT_EQ(delivered<short3>().z, SHRT_MIN);
  EXPECT_EQ(delivered<ulong>(), ULONG_MAX);
  const auto record = delivered<Record>();
  EXPECT_TRUE(std::isnan(record.weight) && std::isnan(record.mean));
  EXPECT_EQ(record.count, INT_MAX);

  const Stream<int> grid{2, 2};
  int rows[2][3] = {};
  grid.read(nullptr);
  write_rows(grid, rows, sizeof rows[0]);
  EXPECT_EQ(rows[1][1], INT_MIN);
  EXPECT_EQ(rows[0][2], 0);
  EXPECT_EQ(grid.error(), BR_ERROR_READ);
  EXPECT_TRUE(holds(grid, {0, 0, 0, 0}));
}

TEST(AFailedStream, ReducesToNoPlausibleNumber) {
  const Kernel merge = Module(R"(
      typedef struct { float weight; int count; double mean; } Record;
      reduce void merge(Record a<>, reduce Record r<>) {
        r.weight += a.weight;
        r.count += a.count;
        r.mean += a.mean;
      })")
                           .kernel("merge");
  // The second call is refused before it is recorded.
  for (const Stream<Record>& records : {spoiled<Record>(4), Stream<Record>{0}}) {
    Record sum = {};
    use_exceptions();
    EXPECT_THROW(merge(records, sum), Exception);
    use_exceptions(false);
    EXPECT_TRUE(std::isnan(sum.weight) && std::isnan(sum.mean));
    EXPECT_EQ(sum.count, INT_MIN);
  }
}

}  // namespace
}  // namespace freshet::test
