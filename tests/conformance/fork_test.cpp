// What a forked child can do with the streams that it inherits.
#include <unistd.h>

#include "common.h"
#include "support/streams.h"

namespace freshet::test {
namespace {

constexpr unsigned kSecondsToHang = 20;

TEST(Fork, AChildThatUsesAStreamIsToldWhyNot) {
  const auto stream = upload(counting(100'000));
  increase(1, stream);
  const auto expect_refusal = [](const auto& use) {
    EXPECT_EXIT((alarm(kSecondsToHang), use()), testing::ExitedWithCode(1), "was forked after");
  };
  expect_refusal([&] { increase(1, stream); });
  expect_refusal([&] { download(stream); });
  expect_refusal([] { blank<int>(4); });
  expect_refusal([] { brook::finish(); });
  EXPECT_TRUE(holds(stream, [](int i) { return i + 1; }));
}

TEST(Fork, AChildMayDestroyItsStreams) {
  auto stream = upload(counting(10));
  increase(1, stream);
  EXPECT_EXIT((alarm(kSecondsToHang), stream = {}, _exit(7)), testing::ExitedWithCode(7), "");
  EXPECT_TRUE(holds(stream, [](int i) { return i + 1; }));
}

}  // namespace
}  // namespace freshet::test
