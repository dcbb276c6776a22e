// An async write never outlasts what the program could expect to wait for it.
#include <freshet/exceptions.h>

#include <array>
#include <stdexcept>

#include "api/kernels.h"
#include "support/streams.h"

namespace freshet::test {
namespace {

using Floats = brook::Stream<float>;

class AsyncWrite : public testing::TestWithParam<int> {
 protected:
  // Its value is still to be computed.
  Floats doubled() const {
    const Floats result{GetParam()};
    sample_kernel("scale")(upload(counting<float>(GetParam())), 2, result);
    return result;
  }

  bool has_arrived() {
    const bool is_right = got == tabulate<float>(got.size(), [](int i) { return 2 * i; });
    got.assign(got.size(), -1);
    return is_right;
  }

  std::vector<float> got = std::vector<float>(GetParam());
};

TEST_P(AsyncWrite, IsAwaitedByTheLastHandle) {
  doubled().write(got, "async");
  EXPECT_TRUE(has_arrived());

  doubled().domain(0, GetParam()).write(got, "async");
  EXPECT_TRUE(has_arrived());

  Floats first = doubled();
  Floats second{1};
  first.write(got, "async");
  streamSwap(first, second);
  second = first;
  EXPECT_TRUE(has_arrived());

  try {
    const Floats stream = doubled();
    stream.write(got, "async");
    throw std::runtime_error("the program's own");
  } catch (const std::runtime_error&) {
    EXPECT_TRUE(has_arrived());
  }
}

TEST_P(AsyncWrite, IsAwaitedBeforeAnythingIsThrown) {
  const Floats stream = doubled();
  use_exceptions();
  stream.write(got, "async");
  EXPECT_THROW(Floats{-1}, Exception);
  use_exceptions(false);
  EXPECT_TRUE(has_arrived());
}

TEST_P(AsyncWrite, IntoATemporaryWaits) {
  struct Temporary {
    ~Temporary() { *heir = values; }
    float* data() { return values.data(); }
    size_t size() const { return values.size(); }

    std::vector<float> values;
    std::vector<float>* heir;
  };
  const Floats stream = doubled();
  stream.write(Temporary{got, &got}, "async");
  EXPECT_TRUE(has_arrived());
}

INSTANTIATE_TEST_SUITE_P(SmallAndLarge, AsyncWrite, testing::Values(10, 300'000));

}  // namespace
}  // namespace freshet::test
