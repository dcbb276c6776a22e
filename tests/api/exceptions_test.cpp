#include <freshet/exceptions.h>

#include <functional>

#include "api/kernels.h"
#include "support/streams.h"

namespace freshet::test {
namespace {

class Exceptions : public testing::Test {
 protected:
  Exceptions() { EXPECT_FALSE(use_exceptions()); }
  ~Exceptions() override { EXPECT_TRUE(use_exceptions(false)); }

  static testing::AssertionResult throws(brook::BRerror code, std::string_view text,
                                         const std::function<void()>& operation) {
    try {
      operation();
    } catch (const Exception& error) {
      const bool says_so = std::string_view(error.what()).find(text) != std::string_view::npos;
      return testing::AssertionResult(error.code() == code && says_so)
             << error.code() << ' ' << error.what();
    }
    return testing::AssertionFailure() << "nothing was thrown";
  }

  const brook::Stream<float> x = upload(counting<float>(4));
};

TEST_F(Exceptions, EachOperationThrowsItsOwnFailureOnceAndPrintsNothing) {
  using enum brook::BRerror;
  std::vector<float> three(3);
  float sum = 0;
  testing::internal::CaptureStderr();
  EXPECT_TRUE(throws(BR_ERROR_DECLARATION, "is -1", [] { brook::Stream<float>{-1}; }));
  EXPECT_TRUE(throws(BR_ERROR_DECLARATION, "never declared", [&] { brook::stream().read(three); }));
  EXPECT_TRUE(throws(BR_ERROR_READ, "null", [&] { x.read(nullptr); }));
  EXPECT_TRUE(throws(BR_ERROR_WRITE, "3 elements", [&] { x.write(three); }));
  EXPECT_TRUE(throws(BR_ERROR_ASSIGN, "<3>", [&] { x.assign(brook::Stream<float>{3}); }));
  EXPECT_TRUE(throws(BR_ERROR_INVALID_PARAMATER, "bad domain", [&] { x.domain(2, 9); }));
  EXPECT_TRUE(throws(BR_ERROR_INVALID_PARAMATER, "'total'",
                     [&] { sample_kernel("total")(brook::Stream<float>{0}, sum); }));
  EXPECT_TRUE(
      throws(BR_ERROR_KERNEL, "<string>:1:", [] { Module("kernel void k(nothing x) {}"); }));
  EXPECT_TRUE(holds(x, counting<float>(4)));
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

TEST_F(Exceptions, AnEarlierErrorIsThrownByWhatMeetsIt) {
  const brook::Stream<float> y{4};
  use_exceptions(false);
  x.read(nullptr);
  sample_kernel("scale")(x, 2, y);
  use_exceptions();
  EXPECT_TRUE(throws(brook::BR_ERROR_READ, "null", [&] { y.finish(); }));
  EXPECT_TRUE(throws(brook::BR_ERROR_READ, "null", [&] { sample_kernel("scale")(x, 2, y); }));
  EXPECT_TRUE(y.finish());
}

}  // namespace
}  // namespace freshet::test
