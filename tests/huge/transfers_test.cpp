#include <freshet/files.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <memory>

#include "huge/fixture.h"

namespace freshet::test {
namespace {

constexpr uint64_t kPlaneBytes = uint64_t{kHeight} * kWidth;

// Each row of the plane is a piece of this one, a byte further on than the row before.
const std::vector<uchar>& master_row() {
  static const auto row = tabulate<uchar>(kWidth + kHeight, [](int x) { return pattern(x); });
  return row;
}

TEST(Transfers, CarryAWholePlaneBothWays) {
  REQUIRE_ROOM(1, 1);
  const auto host = std::make_unique_for_overwrite<uchar[]>(kPlaneBytes);
  for (uint64_t y = 0; y < kHeight; y++) std::memcpy(&host[y * kWidth], &master_row()[y], kWidth);
  const auto plane = blank<uchar>(kHeight, kWidth);
  plane.read(host.get());
  EXPECT_TRUE(agrees(plane, [](uint32_t x, uint32_t y) { return pattern(x + y); }));

  add_to(plane, 1, plane);
  const auto raised = tabulate<uchar>(master_row().size(), [](int x) { return pattern(x) + 1; });
  plane.write(host.get(), "async");
  ASSERT_TRUE(plane.finish()) << plane.errorLog();
  for (uint64_t y = 0; y < kHeight; y++) {
    ASSERT_EQ(std::memcmp(&host[y * kWidth], &raised[y], kWidth), 0) << "row " << y;
  }
}

TEST(Transfers, ClearMemoryThatWasUsedBefore) {
  REQUIRE_ROOM(1);
  numbered(kHeight, kWidth);
  EXPECT_TRUE(agrees(blank<uchar>(kHeight, kWidth), [](uint32_t, uint32_t) { return 0; }));
}

TEST(Copies, OfAWholePlane) {
  REQUIRE_ROOM(2);
  const auto plane = numbered(kHeight, kWidth);
  const auto copy = blank<uchar>(kHeight, kWidth);
  copy.assign(plane);
  EXPECT_TRUE(agrees(copy, pattern));
}

// Rows of ordinary length, rows further apart than a GPU's widest pitch, and very many rows.
TEST(Copies, OfBoxes) {
  for (const auto& [height, width] : {std::pair(kHeight, kWidth), {2U, kLength}, {kLength, 2U}}) {
    REQUIRE_ROOM(2);
    const auto copy = blank<uchar>(height, width - 1);
    copy.assign(numbered(height, width).domain(uint2(1, 0), uint2(width, height)));
    EXPECT_TRUE(agrees(copy, [](uint32_t x, uint32_t y) { return pattern(x + 1, y); })) << height;
  }
}

TEST(Files, HoldAPlane) {
  REQUIRE_ROOM(1, 1);
  const std::filesystem::path folder = testing::TempDir();
  if (std::filesystem::space(folder).available < 2 * kPlaneBytes)
    GTEST_SKIP() << "the disk is small";
  const std::string path = folder / ("freshet-huge-" + std::to_string(getpid()) + ".npy");
  save_npy(path, numbered(kHeight, kWidth));
  EXPECT_GT(std::filesystem::file_size(path), kPlaneBytes);
  EXPECT_NO_THROW(EXPECT_TRUE(agrees(load_npy<uchar>(path), pattern)));
  std::filesystem::remove(path);
}

}  // namespace
}  // namespace freshet::test
