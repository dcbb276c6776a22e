#include <brook/Device.h>
#include <freshet/measure.h>

#include "support/streams.h"

namespace freshet::test {
namespace {

class Roaming : public testing::Test {
 protected:
  // Makes `there` on a device that this thread does not use.
  void SetUp() override {
    unsigned count = 0;
    const brook::Device* all = brook::getDevices("all", &count);
    const brook::Device* own = brook::useDevices(nullptr, 0, nullptr);
    const bool is_on_check = own->getBackend() == std::string("check");
    const brook::Device* other = is_on_check ? brook::getDevices("cpu", nullptr) : &all[count - 1];
    if (*other == *own) GTEST_SKIP() << "there is one device";
    brook::useDevices(other, 1, nullptr);
    there = upload<int>({1, 2});
    brook::useDevices(own, 1, nullptr);
  }

  brook::Stream<int> there;
};

TEST_F(Roaming, ASeriesGoesToItsItemsAndGrowsThere) {
  constexpr int kSteps = 1030;
  Series<Total<int>> sums;
  const Counters counters;
  for (int step = 0; step < kSteps; step++) sum(there, sums.next());
  EXPECT_EQ(counters.grown(&Stats::bytes_downloaded), 0);
  EXPECT_EQ(counters.grown(&Stats::calls), kSteps);
  EXPECT_EQ(sums.fetch(), std::vector<Total<int>>(kSteps, 3));
}

TEST_F(Roaming, ASeriesTakesItsResultsAlong) {
  const auto here = upload<int>({10, 20});
  Series<Total<int>> sums;
  for (const auto& items : {here, there, here}) sum(items, sums.next());
  EXPECT_EQ(sums.fetch(), (std::vector<Total<int>>{30, 3, 30}));
}

}  // namespace
}  // namespace freshet::test
