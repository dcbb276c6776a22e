// A device's failure reaches the program, wherever no stream's mark would show it.
#include <freshet/exceptions.h>

#include <climits>

#include "child.h"
#include "faults.h"
#include "support/streams.h"

namespace freshet::test {
namespace {

constexpr int kLarge = 100'000;

// The first copy is the upload, and the second the download.
brook::Stream<int> start_failing_write(std::vector<int>& values) {
  const auto stream = blank<int>(kLarge);
  stream.read(values);
  stream.write(values, "async");
  return stream;
}

TEST(AFailedAsyncWrite, IsThrownOnceByTheGlobalFinish) {
  for (const bool is_kept : {true, false}) {
    Child({{"FRESHET_FAULT", "copy:2"}}, [&] {
      std::vector<int> values(kLarge);
      brook::Stream<int> stream = start_failing_write(values);
      if (!is_kept) stream = {};
      use_exceptions();
      EXPECT_THROW(brook::finish(), Exception);
      EXPECT_NO_THROW(brook::finish());
      EXPECT_EQ(values.back(), INT_MIN);
    }).finish();
  }
}

TEST(AFailedAsyncWrite, IsNotForgottenWhenItsStreamIsOverwritten) {
  Child({{"FRESHET_FAULT", "copy:2"}}, [] {
    std::vector<int> values(kLarge);
    const auto stream = start_failing_write(values);
    stream.write(values);  // comes after it
    stream.read(values);
    EXPECT_FALSE(stream.finish());
    EXPECT_EQ(stream.error(), brook::BR_ERROR_WRITE);
  }).finish();
}

TEST(AFailedReduction, GivesNoNumberAndFailsTheProcess) {
  const auto run = [] {
    setenv("FRESHET_FAULT", "launch:1-9", 1);
    int total = 0;
    chain_sum(upload(counting(4)), total);
    std::fprintf(stderr, "got %d\n", total);
    std::exit(0);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(1), "error: kernel 'chain_sum'.*got -2147483648");
}

}  // namespace
}  // namespace freshet::test
