// That an output under a guard of positions is stored without comparing, and gets the same bits.
#include "backend/cpu/emit/module.h"
#include "cpu/harness.h"

namespace freshet::test {
namespace {

using Guards = CpuTest;

std::string kernel_with(const std::string& update) {
  return "kernel void k(float a<>, int n, out float2 b<>) {"
         "int x = instance().x, y = instance().y;" +
         update + "}";
}

// Only that comparison takes floats as their bits, and then tests for a difference.
bool compares_with_old(const std::string& update) {
  const KernelPtr kernel = simplified(kernel_with(update));
  const backend::cpu::InstructionSet& instructions = kAvx2.instruction_set();
  const std::string code = backend::cpu::emit_module(
      *kernel, {*kernel, instructions}, {instructions, [](const std::string&) { return true; }});
  for (size_t at = code.find("icmp ne <"); at != std::string::npos;
       at = code.find("icmp ne <", at + 1)) {
    if (code[code.find(", ", at) + 2] == '%') return true;
  }
  return false;
}

TEST_F(Guards, FollowPositionsAndScalars) {
  std::vector<Scene> scenes = boxes();
  for (Scene& scene : scenes) scene.contents["n"] = every(2);
  for (const char* update :
       {"if (x > 0 && y > 0 && x < 17 + n) b += a / 3;",
        "if (y < n) b.x *= a; if (x == 17) b.x = a; if (x < 9) {} else b.y--;"}) {
    EXPECT_FALSE(compares_with_old(update)) << update;
    expect_agreement(kernel_with(update), scenes);
  }
}

TEST_F(Guards, LeaveToAComparisonWhatDataDecide) {
  for (const char* update : {"if (a > 0) b += a;", "if (x > 0) b = max(b, a);"})
    EXPECT_TRUE(compares_with_old(update)) << update;
  const std::string mixed = "if (x > 20) b.x += a; if (x < 20 && a > 0) b.y = a;";
  EXPECT_TRUE(compares_with_old(mixed));
  expect_agreement(kernel_with(mixed), boxes());
}

}  // namespace
}  // namespace freshet::test
