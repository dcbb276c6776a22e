#include "printing.h"

#include <array>
#include <cstdlib>

#include "support/streams.h"

namespace freshet::test {
namespace {

template <class Work>
std::string output_of(const Work& work) {
  testing::internal::CaptureStdout();
  work();
  return testing::internal::GetCapturedStdout();
}

std::string announcement(int count) {
  std::string text;
  for (int a = 0; a < count; a++) {
    for (int i = 0; i < a % 3; i++) text += "[" + std::to_string(10 * a + i) + "]";
  }
  return text;
}

TEST(Printing, ComesInTheOrderOfTheInstances) {
  const auto a = upload(counting(20000));
  const auto r = blank<int>(20000);
  EXPECT_TRUE(output_of([&] { announce(a, r); }) == announcement(20000));
  EXPECT_TRUE(holds(r, [](int i) { return std::array{2 * i, 12 * i, 22 * i + 1}[i % 3]; }));
}

TEST(Printing, HappensOnceWhetherOrNotTheResultIsUsed) {
  const auto a = upload(counting(3));
  const auto r = blank<int>(3);
  EXPECT_EQ(output_of([&] { announce(a, blank<int>(3)); }), "[10][20][21]");
  EXPECT_EQ(output_of([&] {
              announce(a, r);
              download(r);
              download(r);
            }),
            "[10][20][21]");
}

TEST(Printing, FormatsEveryKindAndNeedsNoOutput) {
  EXPECT_EQ(output_of([] { show_kinds(upload(counting(2, 1)), 1e100); }),
            " -1|1   |0xff|B|-1099511627776|0.25|1.000e+100|100%\n"
            " -2|2   |0xff|C|-2199023255552|0.50|1.000e+100|100%\n");
}

TEST(Printing, SaysHowMuchDidNotFit) {
  constexpr int kRecordBytes = 12;
  setenv("FRESHET_PRINTF_BYTES", std::to_string(4 * kRecordBytes + 8).c_str(), 1);
  testing::internal::CaptureStderr();
  const std::string text = output_of([] { announce(upload(std::vector(9, 1)), blank<int>(9)); });
  const std::string warning = testing::internal::GetCapturedStderr();
  unsetenv("FRESHET_PRINTF_BYTES");
  EXPECT_EQ(text, "[10][10][10][10]");
  EXPECT_NE(warning.find("'announce': no room for 5 of its printf messages"), std::string::npos);
}

TEST(Printing, AnAssertionNamesItsFirstInstanceAndMarksTheOutput) {
  const auto r = blank<int>(6, 5);
  insist(upload(counting(30), 6, 5), r);
  EXPECT_EQ(r.error(), brook::BR_ERROR_KERNEL);
  const std::string log = r.errorLog();
  EXPECT_NE(log.find("printing.br:18: assert(a != 7 && a != 23) failed in instance (2, 1), and 2 "
                     "times in all (call "),
            std::string::npos)
      << log;
  EXPECT_TRUE(holds(r, counting(30)));

  insist(upload(counting(30, 100), 6, 5), r);
  EXPECT_TRUE(holds(r, counting(30, 100)));
}

}  // namespace
}  // namespace freshet::test
