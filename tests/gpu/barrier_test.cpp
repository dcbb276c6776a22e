// Random nests of branches and loops around barriers, which is where drivers for CPUs go wrong.
// Each repeat takes new seeds, so `--gtest_repeat` makes a longer run.
#include <fmt/format.h>

#include <random>

#include "gpu/devices.h"

namespace freshet::test {
namespace {

// Its conditions are alike for the whole group wherever they decide on a barrier.
class RandomNest {
 public:
  explicit RandomNest(uint32_t seed) : dice_(seed) {}

  std::string kernel() {
    return fmt::format(R"(
      Attribute[GroupSize(16, 1, 1)]
      kernel void k(uint a<>, out uint to[]) {{
        shared uint posted[16];
        int id = instanceInGroup().x, x = instance().x, group = x / 16;
        uint sum = a;
        {}
        to[x] += sum;
      }})",
                       block(2));
  }

 private:
  uint32_t roll(uint32_t sides) { return dice_() % sides; }

  std::string block(int depth) {
    std::string text;
    for (uint32_t count = 1 + roll(3); count > 0; count--) text += statement(depth) + "\n";
    return text;
  }

  std::string statement(int depth) {
    const uint32_t n = roll(4);
    const uint32_t kind = roll(depth > 0 ? 9 : 5);
    const std::string first = kind >= 5 ? block(depth - 1) : "";
    const std::string second = kind >= 7 ? block(depth - 1) : "";
    switch (kind) {
      case 0: return "syncGroup();";
      case 1: return fmt::format("if (id > {}) to[x] = to[x] * 3 + sum;", n);
      case 2: return fmt::format("for (int i = {}; i < id; i++) sum = sum * 5 + to[x];", n);
      case 3: return fmt::format("sum += shuffleXor(sum, {});", n + 1);
      case 4:
        return fmt::format("posted[id] = sum; syncGroup(); sum ^= posted[id ^ {}]; syncGroup();",
                           n + 1);
      case 5: return fmt::format("if (group != {}) {{ {} }}", n, first);
      case 6: return fmt::format("for (int t = {}; t < group; t++) {{ {} }}", n, first);
      case 7: return fmt::format("if (group < {}) {{ {} }} else {{ {} }}", n, first, second);
      default:
        return fmt::format("for (int t = 0; t < group; t++) {{ {} if (t == {}) break; {} }}", first,
                           n, second);
    }
  }

  std::mt19937 dice_;
};

TEST_P(OnGpu, RandomNestsOfBarriers) {
  static uint32_t next_seed = 1;
  for (int count = 0; count < 2; count++) {
    const std::string source = RandomNest(next_seed++).kernel();
    SCOPED_TRACE(source);
    // A short last group has idle threads, which follow the others. No member reads their slots.
    const uint32_t length = GetParam().is_cramped ? 72 : 80;
    expect_as_interpreted(Problem().add(compile(source), shape({length})), plan::LaunchKind::Group);
  }
}

// The first branch and the loop begin with the same test.
TEST_P(OnGpu, ABarrierInABranchBetweenTwoThatAreAlike) {
  const char* source = R"(
    Attribute[GroupSize(16, 1, 1)]
    kernel void k(uint a<>, out uint to[]) {
      shared uint posted[16];
      int id = instanceInGroup().x, x = instance().x, group = x / 16;
      uint sum = a;
      if (group < 2) {
        if (id > 0) to[x] = to[x] * 3 + sum;
        if (group < 1) {
          for (int i = 0; i < id; i++) sum = sum * 5 + to[x];
          posted[id] = sum;
          syncGroup();
          sum ^= posted[id ^ 1];
          syncGroup();
        }
      }
      to[x] += sum;
    })";
  expect_as_interpreted(Problem().add(compile(source), shape({80})), plan::LaunchKind::Group);
}

// The counters start and step alike in all threads, but stop apart. Many groups run at once.
TEST_P(OnGpu, EachThreadKeepsItsOwnCountOfTripsAcrossABarrier) {
  const char* source = R"(
    Attribute[GroupSize(16, 1, 1)]
    kernel void k(uint a<>, out uint r<>) {
      shared uint posted[16];
      int id = instanceInGroup().x;
      posted[id] = a;
      syncGroup();
      int place = 0;
      while (place < 15 && posted[place] != a) place++;
      uint trips = 0;
      float half_trips = 0.0f;
      while (half_trips * half_trips < a % 1000) half_trips = ++trips * 0.5f;
      syncGroup();
      posted[id] = place + trips;
      syncGroup();
      r = posted[id ^ 1] + 100 * place + 10000 * (uint)half_trips;
    })";
  expect_as_interpreted(Problem().add(compile(source), shape({1 << 14})), plan::LaunchKind::Group);
}

// PoCL keeps them on a stack, which it would overrun.
TEST_P(OnGpu, ValuesThatOutliveABarrierCountAsLocalArraysOnPocl) {
  const auto tight = open([](auto& limits) {
    limits.is_pocl = true;
    limits.private_bytes = 16 * sizeof(float);
  });
  const char* source = R"(
    Attribute[GroupSize(16, 1, 1)]
    kernel void k(uint a<>, out uint r<>) {
      shared uint posted[16];
      int id = instanceInGroup().x;
      posted[id] = a;
      syncGroup();
      r = a + posted[id ^ 1];
    })";
  EXPECT_THROW(Problem().add(compile(source), shape({16})).run(*tight, plan::LaunchKind::Group),
               backend::Error);
}

}  // namespace
}  // namespace freshet::test
