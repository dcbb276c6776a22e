#include <utility>

#include <bit>
#include <cstdio>
#include <cstdlib>

#include "api/kernels.h"
#include "support/streams.h"

namespace freshet::test {
namespace {

class FromAString : public testing::Test {
 protected:
  testing::AssertionResult is_refused(bool accepted, std::string_view reason) const {
    const std::string log = y.errorLog();
    return testing::AssertionResult(!accepted && y.error() != brook::BR_NO_ERROR &&
                                    log.find(reason) != std::string::npos)
           << log;
  }

  const brook::Stream<float> x = upload(counting<float>(4));
  const brook::Stream<float> y{4};
};

TEST_F(FromAString, KernelsRunWithConvertedNumbersAndMerge) {
  const Counters counters;
  float sum = 0;
  EXPECT_TRUE(sample_kernel("scale")(x, 2, y));
  EXPECT_TRUE(sample_kernel("shift")(y, 255.0, y));
  EXPECT_TRUE(sample_kernel("total")(y, sum));
  EXPECT_EQ(sum, 12 + 4 * 255);
  EXPECT_EQ(counters.grown(&Stats::launches), backend_name() == std::string("check") ? 3U : 1U);

  const struct {
    float weight;
    int offset;
  } rule = {2, 10};
  EXPECT_TRUE(sample_kernel("apply")(x, rule, float2(0, 0.5f), y));
  EXPECT_TRUE(holds(y, [](int i) { return 2 * i + 10.5f; }));
}

TEST_F(FromAString, AKernelOutlivesItsModuleAndObeysItsOptions) {
  const auto compile = [](FloatMode mode) {
    return Module("kernel void k(float a, out float r<>) { r = a * a - ONE; }",
                  {.defines = {"ONE=1"}, .float_mode = mode})
        .kernel("k");
  };
  compile(FloatMode::Default)(1 + 0x1p-12f, y);
  EXPECT_EQ(download(y)[0], 0x1.0008p-11f);
  compile(FloatMode::Strict)(1 + 0x1p-12f, y);
  EXPECT_EQ(download(y)[0], 0x1p-11f);
}

TEST_F(FromAString, AVoutReplacesItsHandle) {
  const Kernel above = sample_kernel("above");
  ASSERT_TRUE(above);
  brook::Stream<float> kept;
  EXPECT_TRUE(above(x, 1, kept, y));
  EXPECT_TRUE(holds(kept, {2, 3}));
  EXPECT_TRUE(holds(y, counting<float>(4)));
  brook::stream untyped;
  EXPECT_TRUE(above(kept, 2.5, untyped, blank<float>(2)));
  EXPECT_TRUE(holds(brook::Stream<float>(untyped), std::vector<float>{3}));

  brook::Stream<int> integers;
  brook::Stream<float2> pairs;
  EXPECT_TRUE(
      is_refused(above(x, 1, std::as_const(kept), y), "kernel 'above': argument 'kept' is a vout"));
  EXPECT_TRUE(is_refused(above(x, 1, integers, y), "'kept' holds int, but the kernel wants float"));
  EXPECT_TRUE(is_refused(above(x, 1, pairs, y), "'kept' has elements of 8 bytes"));
  EXPECT_TRUE(is_refused(above(y), "it takes 4 arguments, and was given 1"));
  EXPECT_EQ(x.error(), brook::BR_NO_ERROR);
  EXPECT_EQ(kept.error(), brook::BR_ERROR_INVALID_PARAMATER);
  EXPECT_TRUE(holds(kept, {2, 3}));
  EXPECT_TRUE(is_refused(above(blank<float>(0), 1, kept, y), "'x' is empty"));
  EXPECT_EQ(kept.error(), brook::BR_ERROR_INVALID_PARAMATER);
}

TEST_F(FromAString, DiagnosticsGoToTheCaller) {
  const Module module("kernel void k(float a<>, out float r<>) {\n  a = 1;\n  r = a; }",
                      {.name = "typed in"});
  EXPECT_FALSE(module.ok());
  ASSERT_EQ(module.diagnostics().size(), 1U) << module.log();
  const Diagnostic& found = module.diagnostics().front();
  EXPECT_TRUE(found.is_error);
  EXPECT_EQ(found.name, "assign-to-input");
  EXPECT_EQ(std::tuple(found.file, found.line, found.column), std::tuple("typed in", 2U, 3U));
  EXPECT_TRUE(module.log().starts_with("typed in:2:3: error: " + found.message)) << module.log();
  EXPECT_FALSE(module.kernel("k"));
  EXPECT_TRUE(is_refused(module.kernel("k")(x, y), "its module has errors"));
}

TEST_F(FromAString, UnfitCallsDoNothingButMarkTheirOutputs) {
  const Kernel scale = sample_kernel("scale");
  const Kernel shift = sample_kernel("shift");
  const brook::stream integers = brook::Stream<int>{4};
  EXPECT_TRUE(is_refused(scale(integers, 2, y), "'x' holds int, but the kernel wants float"));
  EXPECT_TRUE(is_refused(scale(brook::Stream<float2>{4}, 2, y), "'x' has elements of 8 bytes"));
  EXPECT_TRUE(is_refused(scale(x, x, y), "'by' must be a plain value"));
  EXPECT_TRUE(is_refused(scale(1.0f, 2, y), "'x' must be a stream"));
  EXPECT_TRUE(is_refused(scale(x, float2(), y), "'by' has 8 bytes"));
  EXPECT_TRUE(is_refused(scale(x, 1e300, y), "which type float cannot hold"));
  EXPECT_TRUE(is_refused(shift(x, 256, y), "'by' is 256, which type uchar cannot hold"));
  EXPECT_TRUE(is_refused(shift(x, -1, y), "'by' is -1"));
  EXPECT_TRUE(is_refused(shift(x, 0.5, y), "'by' is 0.5"));
  EXPECT_TRUE(is_refused(scale(y), "it takes 3 arguments, and was given 1"));
  EXPECT_FALSE(sample_kernel("absent"));
  EXPECT_TRUE(is_refused(sample_kernel("absent")(y), "absent"));
  EXPECT_TRUE(holds(y, std::vector<float>(4)));
}

// Without exceptions there is no asking about these, so they fail the process.
TEST_F(FromAString, UnfitVariablesOfReductionsAreReportedAtOnce) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto run = [] {
    static const float fixed = 5;
    const brook::Stream<float> items{4};
    int other = 5;
    const bool is_taken =
        sample_kernel("total")(items, fixed) || sample_kernel("total")(items, other);
    std::fprintf(stderr, "%d %g\n", is_taken, std::bit_cast<float>(other));
    std::exit(0);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(1), "not const\n.*holds int.*\n0 nan\n");
}

}  // namespace
}  // namespace freshet::test
