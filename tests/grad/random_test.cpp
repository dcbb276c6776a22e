// Random kernels and sequences of calls. FRESHET_GRADIENT_TRIALS is how many of each.
#include <fmt/format.h>
#include <freshet/collectives.h>

#include <cstdlib>

#include "grad/checker.h"
#include "random_kernels/dice.h"

namespace freshet::test {
namespace {

uint64_t trials() {
  const char* given = std::getenv("FRESHET_GRADIENT_TRIALS");
  return given != nullptr ? std::strtoull(given, nullptr, 10) : 30;
}

// Its values stay moderate, since each statement squashes what it assigns.
class KernelMaker {
 public:
  explicit KernelMaker(uint64_t seed) : dice_(seed) {}

  std::string source() {
    return "#include <freshet/std/sample.br>\n"
           "kernel void f(double a[][], double b<>, out double r<>) {\n"
           "int x = instance().x, y = instance().y, i0 = 0;\n"
           "double u = b, v = a[y][x], t[3] = {u, v, 0.5};\n" +
           statements(4, 0, 0) + "r += u * v + t[1];\n}\n";
  }

 private:
  std::string counter(int loops) { return fmt::format("i{}", dice_.below(loops + 1)); }

  std::string index(char axis, int loops) {
    const int step = dice_.between(-2, 2);
    const std::string other = counter(loops);
    return dice_.among({fmt::format("{} + {}", axis, step), fmt::format("{} + {}", axis, step),
                        fmt::format("{} + {}", axis, other), fmt::format("2 * {} + {}", axis, step),
                        fmt::format("({} + 2) / 3", axis), fmt::format("{} + 9 * {}", axis, step),
                        fmt::format("{} + (u > 0)", axis), fmt::format("{} + 2", step),
                        std::string(axis == 'x' ? "y" : "x"), std::string("(int)(5 * v + 3)")});
  }

  std::string variable(int loops) {
    const std::string place = counter(loops);
    return dice_.among<std::string>({"u", "v", "r", "t[2]", "t[(x + " + place + ") % 3]"});
  }

  std::string expression(int depth, int loops) {
    if (depth == 0) {
      if (!dice_.one_in(3)) return dice_.one_in(6) ? "b" : variable(loops);
      const std::string column = index('x', loops);
      const std::string row = index('y', loops);
      return fmt::format("sample(a, int2({}, {}), BORDER_{})", column, row,
                         dice_.among({"CLAMP", "CLAMP", "ZERO", "WRAP", "MIRROR", "REFLECT"}));
    }
    const std::string one = expression(depth - 1, loops);
    const std::string other = expression(dice_.below(depth), loops);
    return fmt::format(
        fmt::runtime(dice_.among({"({0} + {1})", "({0} - {1})", "{0} * {1}", "{0} / (2 + sin({1}))",
                                  "max({0}, {1} + 0.01)", "({0} > 0.01 ? sqrt({0}) : {1})",
                                  "abs({0} - 0.01) * {1}", "atan2({0}, 2 + cos({1}))",
                                  "lerp({0}, {1}, 0.3)"})),
        one, other);
  }

  std::string statement(int depth, int loops) {
    const std::string value = expression(dice_.between(1, 2), loops);
    const uint32_t kind = depth < 3 ? dice_.below(9) : 0;
    if (kind < 5) return fmt::format("{} = sin({} + 0.1);\n", variable(loops), value);
    if (kind == 5)
      return fmt::format("if ({} > 0.63) {};\n", value,
                         loops > 0 ? dice_.among({"break", "continue", "return"}) : "return");
    if (kind == 6) {
      const std::string then = statements(2, depth + 1, loops);
      return fmt::format("if ({} > 0.01) {{\n{}}} else {{\n{}}}\n", value, then,
                         statements(1, depth + 1, loops));
    }
    const char* const limit = dice_.among({"3", "2 + 2 * b", "x % 4", "extents(a).y - 4"});
    return fmt::format("for (int i{0} = 0; i{0} < {1}; i{0}++) {{\n{2}}}\n", loops + 1, limit,
                       statements(2, depth + 1, loops + 1));
  }

  std::string statements(int count, int depth, int loops) {
    std::string text;
    for (int i = 0; i < count; i++) text += statement(depth, loops);
    return text;
  }

  Dice dice_;
};

using Random = testing::TestWithParam<uint64_t>;
INSTANTIATE_TEST_SUITE_P(, Random, testing::Range(uint64_t{1}, trials() + 1),
                         testing::PrintToStringParamName());

TEST_P(Random, Kernels) {
  const uint64_t seed = GetParam();
  const Shape gathered = seed % 3 == 0 ? Shape{5, 23} : Shape{6, 11};
  EXPECT_TRUE(kernel_has_derivatives(KernelMaker(seed).source(), {gathered, {6, 11}}, {6, 11},
                                     {.seed = seed, .may_be_rough = true}));
}

constexpr int kRows = 6;
constexpr int kColumns = 8;

// None of them amplifies a change much, or a long sequence would be too steep for differences.
const Module& call_kernels() {
  static const Module module = module_of(R"(
    kernel void mix(double a<>, double b<>, double k, out double r<>) { r = sin(a * b + k) / 2 + a / 3; }
    kernel void nudge(double a<>, out double r<>) { if (a > 0.01) r = cos(r) * sin(a); }
    kernel void split(double a<>, out double p<>, out double q<>) { p = sin(a + q) / 2; q = 0.5 * a; }
    kernel void blur(double a[][], out double r<>) {
      int x = instance().x, y = instance().y;
      r = tanh(a[y][x - 1] + a[y][x + 1] - a[y + 1][x] * a[y][x]) / 3;
    }
    kernel void deposit(double a<>, out double s[][]) { atomicAdd(s[0][instance().x / 2], sin(a * a) / 40); }
    kernel void mirror(double a<>, out double s[][]) {
      s[instance().y][extents(s).x - 1 - instance().x] = 0.9 * a;
    }
    kernel void squash(out double r<>) { r = sin(r / 40); }
    reduce void total(double a<>, reduce double t<>) { t += a / 50; })");
  return module;
}

// Each call is on whole streams or on boxes of one shape, of streams that may well be the same.
class CallMaker {
 public:
  CallMaker(uint64_t seed, Streams streams)
      : dice_(seed), streams_(std::move(streams)), k_(streams_[2].domain(int2(0, 0), int2(1, 1))) {}

  Streams run() {
    const uint64_t period = dice_.between(2, 9);
    const uint64_t turns = dice_.among({1, 3, 30});
    const uint64_t first = dice_.bits();
    for (uint64_t call = 0; call < turns * period; call++) {
      dice_ = Dice(first + call % period);
      add_call();
    }
    streams_.emplace_back(k_.stream());
    return streams_;
  }

 private:
  Doubles box_of(const Doubles& stream, int2 size) {
    const int x = dice_.between(0, kColumns - size.x);
    const int y = dice_.between(0, kRows - size.y);
    return stream.domain(int2(x, y), int2(x + size.x, y + size.y));
  }

  void add_call() {
    const auto call = [](const char* name, auto&&... values) {
      call_kernels().kernel(name)(values...);
    };
    const int2 size =
        dice_.among({int2(kColumns, kRows), int2(kColumns, kRows), int2(7, 5), int2(2, 3)});
    const uint32_t written = dice_.below(3);
    const Doubles a = box_of(dice_.among(streams_), size);
    const Doubles b = box_of(dice_.among(streams_), size);
    const Doubles r = box_of(streams_[written], size);
    switch (dice_.below(13)) {
      case 0: return call("mix", a, b, 0.3, r);
      case 1: return call("mix", a, box_of(streams_[0], int2(size.x, 1)), k_, r);
      case 2: return call("nudge", a, r);
      case 3: return call("split", a, r, box_of(streams_[(written + 1) % 3], size));
      case 4: return call("blur", a, r);
      case 5: return call("blur", streams_[0], r);
      case 6: return call("deposit", a, r);
      case 7: return call("mirror", a, r);
      case 8: return call("total", a, box_of(streams_[written], int2(1, size.y)));
      case 9:
        call("total", a, k_);
        k_ = sin(k_) / 2 + 0.5 * k_ * cos(k_);
        return;
      case 10: return r.assign(a);
      case 11: inclusive_sum(a, r); return call("squash", r);
      default: return streamSwap(streams_[written], streams_[(written + 1) % 3]);
    }
  }

  Dice dice_;
  Streams streams_;
  Scalar<double> k_;
};

TEST_P(Random, Calls) {
  const Shape shape{kRows, kColumns};
  const uint64_t seed = GetParam();
  const size_t budget = seed % 2 * (seed % 16) * kRows * kColumns * sizeof(double);
  const auto program = [&](const Streams& sources) { return CallMaker(seed, sources).run(); };
  EXPECT_TRUE(has_derivatives({shape, shape, shape}, program,
                              {.seed = seed, .budget = budget, .may_be_rough = true}));
}

}  // namespace
}  // namespace freshet::test
