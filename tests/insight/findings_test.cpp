// The NaN finder, failed assertions and like devices, from outside.
#include "subject.h"

namespace freshet::test {
namespace {

class Findings : public Subject {
 protected:
  Findings() : Subject("habits") {}
};

TEST_F(Findings, ANanFailsAProgramThatNeverLooksAtIt) {
  EXPECT_TRUE(printed(run({"nan"}), "0"));
  set("FRESHET_FIND_NANS", "1");
  const Outcome outcome = run({"nan"});
  EXPECT_TRUE(failed(outcome, 1,
                     at("root") +
                         "call 7 made the first NaN, in instance (0, 0): sqrt(-0.5) = nan\n"
                         "  That was call 3 of 'root', with a = -0.5. It went to 'r'."));
  EXPECT_EQ(outcome.out, "0");
  set("FRESHET_FIND_NANS", "yes");
  EXPECT_TRUE(failed(run({"nan"}), 1, "FRESHET_FIND_NANS is 'yes'; use 1, only or 0"));
}

TEST_F(Findings, AssertionsComeEarliestFirstAndOnceEach) {
  const Outcome outcome = run({"asserts"});
  const size_t first =
      outcome.err.find("assert(a >= 0) failed in instance (0, 0), and 4096 times in all (call 2)");
  const size_t second =
      outcome.err.find("assert(a != -1) failed in instance (0, 0), and 4096 times in all (call 3)");
  EXPECT_TRUE(first < second && second != std::string::npos) << outcome.err;
  EXPECT_EQ(occurrences(outcome.err, "\n"), 2) << outcome.err;
  EXPECT_EQ(outcome.status, 1);
}

TEST_F(Findings, LikeDevicesHaveNamesAndIdsOfTheirOwn) {
  set("POCL_DEVICES", "pthread pthread");
  const std::string list = freshet({"devices", "opencl"}).out;
  if (occurrences(list, "pthread") != 2 || occurrences(list, "\n") != 2)
    GTEST_SKIP() << "PoCL is not the one platform";
  for (const std::string part : {" opencl:0 ", " opencl:1 ", " #0: ", " #1: "})
    EXPECT_TRUE(says(list, part));
  set("FRESHET_BACKEND", "opencl:1");
  EXPECT_TRUE(says(freshet({"devices"}).out, "* opencl:1 "));
  const Outcome mixed = run({"mixed"});
  EXPECT_TRUE(says(mixed.err, " #0 (opencl), but the call runs on "));
  EXPECT_TRUE(says(mixed.err, " #1 (opencl); assign()"));
  EXPECT_TRUE(mixed.out.starts_with("1 0 "));
  set("FRESHET_BACKEND", "opencl:2");
  EXPECT_TRUE(failed(run({"mixed"}), 1, "'opencl:2', but there is only opencl:0, opencl:1"));
}

}  // namespace
}  // namespace freshet::test
