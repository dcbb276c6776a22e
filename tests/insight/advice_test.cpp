// How advice is weighed, on records whose times are given.
#include "runtime/profile/advice.h"

#include "subject.h"

namespace freshet::test {
namespace {

using namespace runtime::profile;

constexpr int64_t kMillisecond = 1'000'000;
constexpr uint64_t kMegabyte = 1'000'000;

// A program that is busy for a second, and whose needless uploads take so many milliseconds.
std::string advice_on_uploads(const std::vector<int64_t>& losses) {
  Record record;
  record.work[{"step", Form::Alone, {"step"}}].time = 500 * kMillisecond;
  record.requests[static_cast<size_t>(Request::Read)] = {.time = 500 * kMillisecond,
                                                         .bytes = 500 * kMegabyte};
  for (const int64_t loss : losses) {
    const std::string text = "upload " + std::to_string(loss);
    record.advise(text, loss * kMegabyte,
                  [&] { return Advice{.text = text, .cure = "Keep it.", .loss = Loss::Upload}; });
  }
  return advice_section(record, Detail::LargestLosses);
}

TEST(Advice, ShowsSmallLossesIfTheyAddUp) {
  EXPECT_EQ(advice_on_uploads({30, 5, 40}),
            "\nAdvice\n"
            "upload 40 (once, 40.0 MB)\n    Could save about 40.0 ms (4%). Keep it.\n"
            "upload 30 (once, 30.0 MB)\n    Could save about 30.0 ms (3%). Keep it.\n"
            "`freshet profile --all`, or FRESHET_ADVICE=all, adds 1 lesser remark.\n");
  EXPECT_TRUE(says(advice_on_uploads({20, 15, 9, 8}), "No advice."));
}

TEST(Advice, ChargesAWaitWithTheArithmeticThatItRepeats) {
  Record record;
  record.peak_bytes_per_second = 1e9;
  record.kernel_sizes = {{"stencil", 30}, {"axpy", 10}};
  // Memory delivers 2 GB/s, which leaves 400 ms of arithmetic, and 300 ms of it in the stencil.
  record.work[{"axpy", Form::Alone, {"axpy"}}] = {
      .launches = 100, .time = 100 * kMillisecond, .bytes = 200 * kMegabyte};
  record.work[{"stencil + axpy", Form::Fused, {"stencil", "axpy"}}] = {
      .launches = 200, .time = 500 * kMillisecond, .bytes = 200 * kMegabyte};
  Advice& wait = record.advice["wait"];
  wait = {
      .text = "waits", .cure = "Do not.", .loss = Loss::Wait, .kernels = {"axpy"}, .count = 100};
  EXPECT_TRUE(says(advice_section(record, Detail::LargestLosses), "No advice."));
  wait.reruns["stencil"] = 100;
  EXPECT_EQ(advice_section(record, Detail::LargestLosses),
            "\nAdvice\nwaits, so 'stencil' must run twice (100 times)\n"
            "    Could save about 150 ms (25%). Do not.\n");
}

}  // namespace
}  // namespace freshet::test
