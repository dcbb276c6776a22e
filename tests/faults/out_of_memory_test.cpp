// What is given up when a device is full, and what is kept.
#include "child.h"
#include "faults.h"
#include "support/streams.h"

namespace freshet::test {
namespace {

using brook::Stream;

constexpr int kIntsInMiB = 1 << 18;

void within_32_mib(const std::function<void()>& test) {
  for (const char* plan : {"always", "off"}) {
    Child({{"FRESHET_MEMORY_MB", "32"}, {"FRESHET_PLAN", plan}}, test).finish();
  }
}

Stream<int> numbered(int mebibytes) {
  Stream<int> stream = blank<int>(mebibytes * kIntsInMiB);
  zeros_number(stream);
  return stream;
}

bool is_numbered(const Stream<int>& stream) { return holds(stream, counting(stream.size())); }

testing::AssertionResult lacked_memory(const Stream<int>& stream) {
  if (stream.finish()) return testing::AssertionFailure() << "it has no error";
  const std::string log = stream.errorLog();
  return testing::AssertionResult(log.find("no room") != std::string::npos) << log;
}

TEST(OutOfMemory, OnlyTheCallThatDoesNotFitFails) {
  within_32_mib([] {
    const auto a = upload(counting(12 * kIntsInMiB));
    const auto fits = blank<int>(a.size());
    const auto does_not = blank<int>(a.size());
    chain_scale(a, 2, fits);
    chain_scale(a, 3, does_not);  // one launch with the last, if there were room
    const auto later = numbered(1);
    EXPECT_TRUE(lacked_memory(does_not));
    EXPECT_TRUE(holds(fits, [](int i) { return 2 * i; }));
    EXPECT_TRUE(is_numbered(a));
    EXPECT_TRUE(is_numbered(later));
  });
}

TEST(OutOfMemory, AnUploadThatDoesNotFitMarksItsStreamAndCanBeRepeated) {
  within_32_mib([] {
    const std::vector<int> values = counting(20 * kIntsInMiB);
    auto first = upload(values);
    const auto second = upload(values);
    EXPECT_EQ(second.error(), brook::BR_ERROR_READ);
    EXPECT_TRUE(is_numbered(first));
    first = {};
    second.read(values.data());
    EXPECT_TRUE(is_numbered(second));
  });
}

TEST(OutOfMemory, PooledBuffersAndEmptySlabsAreGivenBack) {
  within_32_mib([] {
    {
      const std::vector<Stream<int>> streams = {numbered(7), numbered(9), numbered(11)};
      for (const Stream<int>& stream : streams) EXPECT_TRUE(stream.finish());
    }
    EXPECT_TRUE(is_numbered(numbered(30)));
    {
      std::vector<Stream<int>> streams(400);
      for (Stream<int>& stream : streams) zeros_number(stream = blank<int>(15'000));
      for (const Stream<int>& stream : streams) ASSERT_TRUE(stream.finish());
    }
    EXPECT_TRUE(is_numbered(numbered(30)));
  });
}

TEST(OutOfMemory, AnUploadDoesNotLoseToWhatOnlyTheWindowHolds) {
  within_32_mib([] {
    const auto total = blank<int>(1);
    chain_sum(upload(std::vector(20 * kIntsInMiB, 1)), total);
    EXPECT_TRUE(is_numbered(upload(counting(20 * kIntsInMiB))));
    EXPECT_TRUE(holds(total, std::vector{20 * kIntsInMiB}));
  });
}

TEST(OutOfMemory, RecipesLetGoOfTheirInputsAndSurvive) {
  within_32_mib([] {
    const auto sums = blank<int>(9 * kIntsInMiB);
    const auto total = blank<int>(1);
    chain_add(upload(counting(sums.size())), upload(std::vector(sums.size(), 5)), sums);
    chain_sum(sums, total);
    EXPECT_TRUE(total.finish());
    EXPECT_TRUE(is_numbered(numbered(18)));
    EXPECT_TRUE(holds(sums, counting(sums.size(), 5)));
  });
}

TEST(OutOfMemory, ARecipeThatDoesNotFitCanBeAskedForAgain) {
  Child({{"FRESHET_MEMORY_MB", "32"}, {"FRESHET_PLAN", "always"}}, [] {
    const auto a = upload(counting(9 * kIntsInMiB));
    const auto doubled = blank<int>(a.size());
    const auto tripled = blank<int>(a.size());
    const auto total = blank<int>(1);
    chain_scale(a, 2, doubled);
    chain_add(a, doubled, tripled);
    chain_sum(tripled, total);
    EXPECT_TRUE(total.finish());
    {
      const auto ballast = numbered(18);
      EXPECT_TRUE(ballast.finish());
      std::vector<int> values(a.size());
      tripled.write(values.data());
      EXPECT_EQ(tripled.error(), brook::BR_ERROR_WRITE);
      EXPECT_TRUE(lacked_memory(tripled));
      EXPECT_EQ(tripled.error(), brook::BR_ERROR_KERNEL);
      update_one(3, tripled);
      EXPECT_TRUE(lacked_memory(tripled));
      EXPECT_EQ(tripled.error(), brook::BR_ERROR_KERNEL);
    }
    EXPECT_TRUE(holds(tripled, [](int i) { return 3 * i; }));
    EXPECT_TRUE(holds(doubled, [](int i) { return 2 * i; }));
  }).finish();
}

TEST(OutOfMemory, AStreamThatChangesUnderARecipeIsNotLost) {
  within_32_mib([] {
    const auto a = upload(counting(20 * kIntsInMiB));
    const auto tripled = blank<int>(a.size());
    const auto total = blank<int>(1);
    chain_scale(a, 3, tripled);
    chain_sum(tripled, total);
    if (!total.finish()) total.error();  // unless it is fused, the product does not fit
    update_one(3, a);
    EXPECT_TRUE(holds(a, [](int i) { return i == 3 ? -1 : i; }));
    EXPECT_TRUE(lacked_memory(tripled));
  });
}

// Only on a card that is the test's alone. Host memory is promised beyond what there is.
TEST(OutOfMemory, AFullCardRecovers) {
  if (std::getenv("FRESHET_TEST_FILLS_DEVICE") == nullptr) GTEST_SKIP();
  Child({}, [] {
    const auto first = numbered(1);
    std::vector<Stream<int>> streams;
    while (streams.emplace_back(numbered(1024)).finish()) continue;
    EXPECT_EQ(streams.back().error(), brook::BR_ERROR_KERNEL);
    EXPECT_TRUE(is_numbered(first));
    EXPECT_TRUE(is_numbered(streams.front()));
    streams.resize(streams.size() - 4);
    EXPECT_TRUE(is_numbered(numbered(2048)));
  }).finish();
}

}  // namespace
}  // namespace freshet::test
