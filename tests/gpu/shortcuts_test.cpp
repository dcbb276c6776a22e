// The short ways of division and square root give the correctly rounded bits.
#include "backend/gpu/schedule/shortcuts.h"

#include <cmath>
#include <utility>

#include "backend/gpu/schedule/map.h"
#include "gpu/devices.h"
#include "gpu/hopper.h"

namespace freshet::test {
namespace {

namespace schedule = backend::gpu::schedule;

// Rounding a double's result again does no harm. Each instance takes 4,096 fractions, with the
// exponent of its row, and the divisors run through all fractions in another order.
constexpr std::string_view kAgainstDoubles = R"(
  kernel int differs(float a, double b) { return a != (float)b && (a == a || b == b) ? 1 : 0; }
  kernel void k(float scales[], int n, int rows, out int wrong<>) {
    int first = instance().x * n, y = instance().y;
    double zero = n - 4096;
    wrong = 0;
    for (int k = first; k < first + n; k++) {
      float a = (float)(0x800000 + k) * 1.1920928955078125e-7f * scales[y], root = sqrt(a);
      wrong += differs(root, sqrt(a + zero)) + differs(1 / root, 1 / (root + zero));
    }
    for (int k = first; k < first + n; k++) {
      float a = (float)(0x800000 + k) * 1.1920928955078125e-7f * scales[y];
      wrong += differs(1 / a, 1 / (a + zero)) + differs(1 / -a, -1 / (a + zero));
    }
    for (int k = first; k < first + n; k++) {
      float a = (float)(0x800000 + k) * 1.1920928955078125e-7f * scales[y];
      float b = (float)(0x800000 + (k * (2 * y + 40503) + y & 0x7fffff)) * scales[y * 37 % rows];
      wrong += differs(a / b, a / (b + zero)) + differs(-b / a, -b / (a + zero));
    }
  })";

TEST(Shortcuts, AreTakenInLoops) {
  const auto count = [](const schedule::Limits& limits) {
    const plan::Variant variant{.strategy = schedule::Strategy{.instances = 1}.bits()};
    const schedule::ThreadKernel threads = with_shortcuts(
        schedule::map_threads(*compile(kAgainstDoubles), variant, plan::LaunchKind::Map, limits),
        limits);
    int shortened = 0;
    ir::walk(threads.code, [&](const ir::Instr& instr) {
      shortened += (instr.op == ir::Op::Div || instr.op == ir::Op::Sqrt) && instr.bits != 0 ? 1 : 0;
    });
    return shortened;
  };
  schedule::Limits other = kHopper;
  other.is_nvidia = false;
  EXPECT_EQ(count(kHopper), 6);
  EXPECT_EQ(count(other), 0);
}

// On NVIDIA's devices, that is every normal float.
TEST_P(OnGpu, ShortcutsRoundCorrectly) {
  if (GetParam().is_cramped) GTEST_SKIP();
  bool is_nvidia = false;
  const auto own =
      open([&](schedule::Limits& limits) { is_nvidia = std::exchange(limits.is_nvidia, true); });
  std::vector<float> scales = {0, INFINITY, NAN, -1};
  for (int exponent = -149; exponent < 128; exponent++)
    scales.push_back(std::ldexp(1.0F, exponent));
  const plan::Shape space = shape({is_nvidia ? 2048U : 1U, static_cast<uint32_t>(scales.size())});
  Problem problem;
  problem.add(compile(kAgainstDoubles), space, {{shape({space.extents[1]})}, {space}},
              {4096, static_cast<int32_t>(scales.size())});
  const size_t bytes = sizeof(int32_t) * space.count();
  EXPECT_TRUE(problem.operand(problem.set(0, scales).run(*own), 0, 1, bytes) == Bytes(bytes));
}

}  // namespace
}  // namespace freshet::test
