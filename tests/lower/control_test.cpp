// Random control flow, lowered and compared with a direct execution of the same statements.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <array>
#include <functional>
#include <random>

#include "ir/lower/lower.h"
#include "ir/simplify.h"
#include "lower/instance.h"

namespace freshet::ir {
namespace {

enum class Flow : uint8_t { Ends, Breaks, Continues, Returns };

using State = std::array<uint32_t, 3>;  // the components of `o`

struct Statement {
  std::string text;
  std::function<Flow(State&)> run;
};

struct Condition {
  std::string text;
  std::function<bool(State&)> holds;
};

struct Enclosure {
  int depth;
  bool in_loop = false;
  bool in_switch = false;
};

class Generator {
 public:
  explicit Generator(uint32_t seed) : random_(seed) {}

  Statement block(Enclosure where) {
    --where.depth;
    std::vector<Statement> parts(below(4));
    std::string text = "{ ";
    for (Statement& part : parts) text += (part = statement(where)).text;
    return {text + "} ", [=](State& state) {
              for (const Statement& part : parts) {
                if (const Flow flow = part.run(state); flow != Flow::Ends) return flow;
              }
              return Flow::Ends;
            }};
  }

  const std::string& sub_kernels() const { return sub_kernels_; }

 private:
  uint32_t below(uint32_t bound) { return random_() % bound; }

  Statement statement(Enclosure where) {
    switch (below(where.depth > 0 ? 10 : 4)) {
      case 0: return below(3) == 0 ? jump(where) : assignment();
      case 1: return choice(jump(where), {";", [](State&) { return Flow::Ends; }});
      case 2:
      case 3: return assignment();
      case 4:
      case 5: {
        const Statement then = block(where);
        return choice(then, block(where));
      }
      case 6:
      case 7: return loop(where);
      case 8: return selection(where);
      default: return call(where);
    }
  }

  Statement assignment() {
    const uint32_t to = below(3);
    const uint32_t from = below(3);
    const uint32_t salt = below(100);
    return {fmt::format("o[{0}] = o[{0}] * 31 + (o[{1}] >> 3) + {2}; ", to, from, salt),
            [=](State& state) {
              state[to] = state[to] * 31 + (state[from] >> 3) + salt;
              return Flow::Ends;
            }};
  }

  Condition condition() {
    const uint32_t a = below(3);
    const uint32_t b = below(3);
    switch (below(3)) {
      case 0: return {fmt::format("o[{}] % 3 == 0", a), [=](State& s) { return s[a] % 3 == 0; }};
      case 1:
        return {fmt::format("o[{}] % 2 && o[{}]++ % 3", a, b),
                [=](State& s) { return s[a] % 2 != 0 && s[b]++ % 3 != 0; }};
      default:
        return {fmt::format("o[{}] % 3 == 1 || ++o[{}] % 4 == 0", a, b),
                [=](State& s) { return s[a] % 3 == 1 || ++s[b] % 4 == 0; }};
    }
  }

  Statement jump(Enclosure where) {
    const uint32_t pick = below(5);
    if (pick < 2 && (where.in_loop || where.in_switch))
      return {"break; ", [](State&) { return Flow::Breaks; }};
    if (pick < 4 && where.in_loop) return {"continue; ", [](State&) { return Flow::Continues; }};
    return {"return; ", [](State&) { return Flow::Returns; }};
  }

  Statement choice(const Statement& then, const Statement& otherwise) {
    const Condition test = condition();
    return {fmt::format("if ({}) {}else {}", test.text, then.text, otherwise.text),
            [=](State& state) { return (test.holds(state) ? then : otherwise).run(state); }};
  }

  Statement loop(Enclosure where) {
    const Statement body = block({where.depth, true});
    const uint32_t passes = 1 + below(3);
    const std::array forms = {
        fmt::format("for (int i = 0; i < {}; i++) {}", passes, body.text),
        fmt::format("{{ int i = 0; do {} while (++i < {}); }} ", body.text, passes),
        fmt::format("{{ int i = 0; while (1) {{ if (i++ == {}) break; {} }} }} ", passes,
                    body.text)};
    return {forms[below(3)], [=](State& state) {
              for (uint32_t i = 0; i < passes; ++i) {
                const Flow flow = body.run(state);
                if (flow == Flow::Returns) return flow;
                if (flow == Flow::Breaks) break;
              }
              return Flow::Ends;
            }};
  }

  Statement selection(Enclosure where) {
    where.in_switch = true;
    std::vector<Statement> arms(3);
    std::array<bool, 3> breaks{};
    const uint32_t fallback = below(4);  // 3 is none
    std::string text = "switch (o.x % 5) { ";
    for (uint32_t i = 0; i < 3; ++i) {
      arms[i] = block(where);
      breaks[i] = below(3) != 0;
      text += fmt::format("case {}: {}{}{}", i, i == fallback ? "default: " : "", arms[i].text,
                          breaks[i] ? "break; " : "");
    }
    return {text + "} ", [=](State& state) {
              for (uint32_t i = state[0] % 5 < 3 ? state[0] % 5 : fallback; i < 3; ++i) {
                const Flow flow = arms[i].run(state);
                if (flow == Flow::Continues || flow == Flow::Returns) return flow;
                if (flow == Flow::Breaks || breaks[i]) break;
              }
              return Flow::Ends;
            }};
  }

  Statement call(Enclosure where) {
    const Statement body = block({where.depth});
    const size_t id = sub_kernels_.size();
    sub_kernels_ += fmt::format("kernel void sub{}(out uint3 o<>) {}\n", id, body.text);
    return {fmt::format("sub{}(o); ", id), [=](State& state) {
              body.run(state);
              return Flow::Ends;
            }};
  }

  std::mt19937 random_;
  std::string sub_kernels_;
};

TEST(Control, RandomProgramsMatchDirectExecution) {
  for (uint32_t seed = 0; seed < 1000; ++seed) {
    Generator generator(seed);
    const Statement body = generator.block({5});
    const std::string source =
        generator.sub_kernels() + "kernel void k(out uint3 o<>) " + body.text;
    const Kernel kernel = lower_source(source);
    const Kernel simplified = simplify(kernel);
    for (uint32_t start = 0; start < 6; ++start) {
      State state{start, 7 * start + 1, seed};
      const Arguments arguments{{"o", {state.begin(), state.end()}}};
      body.run(state);
      const Numbers expected(state.begin(), state.end());
      ASSERT_EQ(run_instance(kernel, arguments).at("o"), expected) << source;
      ASSERT_EQ(run_instance(simplified, arguments).at("o"), expected) << source;
    }
  }
}

TEST(Control, ValueReturnedFromNestedLoops) {
  const std::string source = R"(
    kernel int2 factors(int n) {
      for (int a = 2; a < n; a++)
        for (int b = a; b < n; b++)
          if (a * b == n) return int2(a, b);
      return -1;
    }
    kernel void k(int n, out int2 o<>) { o = factors(n); })";
  EXPECT_EQ(output_of(source, {{"n", {35}}}), (Numbers{5, 7}));
  EXPECT_EQ(output_of(source, {{"n", {13}}}), (Numbers{-1, -1}));
}

TEST(Control, VariableDeclaredInOneCaseIsSeenInTheNext) {
  const std::string source = R"(
    kernel void k(int n, out int o<>) {
      switch (n) { int t; case 0: int u = 5; case 1: t = u + 1; o = t; }
    })";
  EXPECT_EQ(output_of(source, {{"n", {0}}}), Numbers{6});
  EXPECT_EQ(output_of(source, {{"n", {1}}}), Numbers{1});
  EXPECT_EQ(output_of(source, {{"n", {2}}, {"o", {9}}}), Numbers{9});
}

TEST(Control, LocalsInALoopStartAtZeroEachPass) {
  EXPECT_EQ(output_of(R"(kernel void k(out int o<>) {
                           for (int i = 0; i < 3; i++) { int t, a[40]; o += ++t + ++a[i / 4]; }
                         })"),
            Numbers{6});
}

}  // namespace
}  // namespace freshet::ir
