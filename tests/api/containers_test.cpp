#include <array>
#include <span>

#include "support/streams.h"

namespace freshet::test {
namespace {

using brook::Stream;

template <class Handle, class Range>
constexpr bool kReads = requires(Handle handle, Range range) { handle.read(range); };

static_assert(kReads<Stream<float>, std::vector<float>>);
static_assert(kReads<Stream<float4>, std::vector<float>>);
static_assert(kReads<brook::stream, std::vector<int>>);
static_assert(!kReads<Stream<float>, std::vector<int>>);
static_assert(!std::is_convertible_v<Shape, Stream<float>>);

TEST(Shapes, BracesGiveTheSlowestExtentFirst) {
  const size_t height = 2;
  const Stream<float> image{height, 3};
  EXPECT_EQ(image.rank(), 2U);
  EXPECT_EQ(image.extent(0), 3U);
  EXPECT_EQ(image.shape(), (Shape{2, 3}));
  EXPECT_NE(image.shape(), (Shape{3, 2}));
  EXPECT_NE(image.shape(), (Shape{2, 3, 1}));
  EXPECT_EQ(image.shape()[0], 2U);
  EXPECT_EQ(Stream<int>(image.shape()).shape(), image.shape());
  EXPECT_EQ(image.domain(int2(1, 0), int2(3, 1)).shape(), (Shape{1, 2}));

  const unsigned x_first[] = {3, 2};
  EXPECT_EQ((Stream<float>{2, x_first}).shape(), image.shape());
}

TEST(Shapes, BadOnesAreDeclarationErrors) {
  EXPECT_EQ((Stream<float>{1, 2, 3, 4, 5}).error(), brook::BR_ERROR_DECLARATION);
  EXPECT_EQ((Stream<float>{-1}).error(), brook::BR_ERROR_DECLARATION);
}

TEST(Containers, GoInAndOut) {
  const Stream<int> matrix{2, 3};
  matrix.read(counting(6));
  std::array<int, 6> all = {};
  streamWrite(matrix, all);
  EXPECT_EQ(all, (std::array{0, 1, 2, 3, 4, 5}));

  matrix.domain(int2(0, 1), int2(3, 2)).write(std::span(all).first(3), "async");
  matrix.finish();
  EXPECT_EQ(all, (std::array{3, 4, 5, 3, 4, 5}));

  const Stream<int2> pairs{3};
  streamRead(pairs, all);
  EXPECT_TRUE(holds(pairs, std::vector<int2>{{3, 4}, {5, 3}, {4, 5}}));
}

TEST(Containers, OfAnotherSizeAreLeftAloneAndSoIsTheStream) {
  const Stream<int> stream = upload(counting(4));
  for (const size_t size : {0, 3, 5}) {
    std::vector<int> host(size, 7);
    stream.read(host);
    EXPECT_EQ(stream.error(), brook::BR_ERROR_READ);
    stream.errorLog();
    stream.write(host);
    EXPECT_EQ(stream.error(), brook::BR_ERROR_WRITE);
    EXPECT_EQ(stream.errorLog(), "write: the container has " + std::to_string(size) +
                                     " elements (" + std::to_string(4 * size) +
                                     " bytes), but the stream has shape <4> (16 bytes)\n");
    EXPECT_EQ(host, std::vector<int>(size, 7));
  }
  EXPECT_TRUE(holds(stream, counting(4)));
}

TEST(Containers, OneThatConvertsToAPointerIsPassedAsOne) {
  struct OldBuffer {
    int values[3] = {4, 5, 6};
    int* data() { return values; }
    size_t size() const { return 3; }
    operator int*() { return values; }
  } buffer;
  const Stream<int> stream{2};
  stream.read(buffer);
  EXPECT_TRUE(holds(stream, counting(2, 4)));
}

}  // namespace
}  // namespace freshet::test
