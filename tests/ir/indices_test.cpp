// What the analyses of index expressions say, against what the expressions come to.
#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <map>
#include <random>

#include "ir/analysis/affine.h"
#include "ir/analysis/bounds.h"
#include "ir/analysis/strides.h"
#include "ir/evaluate.h"
#include "ir/lower/lower.h"
#include "ir/simplify.h"

namespace freshet::ir {
namespace {

// What the leaves of an expression are. Every scalar is `n`, and every carried value `k`.
struct Leaves {
  std::array<int64_t, 2> position = {};
  int64_t n = 1000;
  int64_t k = 0;
};

// The bits of each value that is arithmetic on those.
std::vector<uint64_t> evaluate_all(const Kernel& kernel, const Leaves& leaves) {
  std::vector<uint64_t> bits(kernel.value_count);
  walk(kernel, [&](const Instr& instr) {
    if (instr.op == Op::Loop) {
      for (Value param : instr.blocks[0].params)
        bits[param.id] = integer_bits(param.type, leaves.k);
    }
    if (!is_pure(instr.op)) return;
    const Type type = instr.result().type;
    const auto arg = [&](size_t i) { return i < instr.args.size() ? bits[instr.args[i].id] : 0; };
    uint64_t& result = bits[instr.result().id];
    if (instr.op == Op::Const) {
      result = instr.bits;
    } else if (info(instr.op).effect == Effect::None) {
      result = evaluate(instr.op, type, instr.args[0].type, arg(0), arg(1), arg(2));
    } else {
      result =
          integer_bits(type, instr.op == Op::Position ? leaves.position[instr.field] : leaves.n);
    }
  });
  return bits;
}

// Integer arithmetic of several types on two positions, an extent and constants.
Kernel random_arithmetic(std::mt19937& random) {
  constexpr Op kOps[] = {Op::Add, Op::Add, Op::Sub, Op::Mul, Op::Mul, Op::Shl, Op::Shr, Op::Div,
                         Op::Rem, Op::And, Op::Or,  Op::Xor, Op::Min, Op::Max, Op::Neg, Op::Not};
  constexpr Type kTypes[] = {Type::I32, Type::I32, Type::I32, Type::U32,
                             Type::U32, Type::U8,  Type::I16, Type::I64};
  constexpr int64_t kNumbers[] = {0, 1, -1, 2, 3, 4, 8, 12, 31, 33, 255, -256, 1 << 30, INT32_MIN};
  const auto pick = [&](const auto& list) { return list[random() % std::size(list)]; };
  Kernel kernel;
  Builder builder(kernel);
  Values made = {builder.position(0), builder.position(1), builder.space_extent(0)};
  while (made.size() < 24) {
    const Type type = pick(kTypes);
    const auto operand = [&] {
      return random() % 3 == 0 ? builder.integer(type, pick(kNumbers))
                               : builder.convert(type, pick(made));
    };
    const Op op = pick(kOps);
    Values args = {operand()};
    if (info(op).arity == 2) args.push_back(operand());
    made.push_back(builder.apply(op, args));
  }
  return kernel;
}

// A position in a space, which is as often small or huge as not.
Leaves random_leaves(std::mt19937& random) {
  const int64_t extent = 1 + (random() >> (2 + random() % 30));
  const auto index = [&] {
    return random() % 4 == 0 ? extent - 1 : static_cast<int64_t>(random()) % extent;
  };
  return {{index(), index()}, extent};
}

// A loop over `k`, which gathers at this index.
Kernel gathering_at(const std::string& index, const std::string& head = "int k = 0; k < n; k++") {
  return simplify(
      lower_source("kernel void f(float a[], int t[], int n, out float c<>) {"
                   "int x = instance().x, y = instance().y; c = 0; for (" +
                   head + ") c += a[" + index + "]; }"));
}

const Instr& last_of(const Kernel& kernel, Op op) {
  const Instr* found = nullptr;
  walk(kernel, [&](const Instr& instr) { found = instr.op == op ? &instr : found; });
  if (found == nullptr) throw std::logic_error("the kernel has no such instruction");
  return *found;
}

TEST(Affine, FormsEqualTheirValues) {
  std::mt19937 random(1);
  int sums = 0;
  int aligned = 0;
  for (int round = 0; round < 400; round++) {
    const Kernel kernel = random_arithmetic(random);
    const AffineForms forms(kernel);
    const std::vector<uint64_t> bits = evaluate_all(kernel, random_leaves(random));
    for (const Instr& instr : kernel.body.instrs) {
      if (size_of(instr.result().type) != 4) continue;
      const Affine form = forms[instr.result()];
      uint32_t terms = 0;
      for (const auto [value, factor] : form.terms) terms += factor * bits[value.id];
      ASSERT_EQ(terms + form.constant, bits[instr.result().id]) << round;
      ASSERT_GE(std::countr_zero(terms), forms.zero_bits_of_terms(form)) << round;
      sums += form.terms.size() > 1 ? 1 : 0;
      aligned += terms != 0 && forms.zero_bits_of_terms(form) > 0 ? 1 : 0;
    }
  }
  EXPECT_GT(sums, 100);
  EXPECT_GT(aligned, 100);
}

TEST(Affine, SpellingsOfOneSumHaveOneForm) {
  const auto form = [](const std::string& index) {
    const Kernel kernel = gathering_at(index);
    const Affine found = AffineForms(kernel)[last_of(kernel, Op::Gather).args[0]];
    std::vector<int> factors;
    for (const Affine::Term& term : found.terms) factors.push_back(static_cast<int>(term.factor));
    std::ranges::sort(factors);
    factors.push_back(static_cast<int>(found.constant));
    return factors;
  };
  EXPECT_EQ(form("(y + 1) * 4 + k - 3"), (std::vector{1, 4, 1}));
  EXPECT_EQ(form("k - ~(y << 2)"), (std::vector{1, 4, 1}));
  EXPECT_EQ(form("(uint)(x << 2) - x"), (std::vector{3, 0}));
  EXPECT_EQ(form("x + n - 2 - x - n"), (std::vector{-2}));
  EXPECT_EQ(form("min(x + 1, n) - y * n"), (std::vector{-1, 1, 0}));
  EXPECT_EQ(form("(short)(x + 1)"), (std::vector{1, 0}));
}

TEST(Bounds, HoldEveryValue) {
  std::mt19937 random(2);
  int ceilings = 0;
  int idle = 0;
  for (int round = 0; round < 1000; round++) {
    const Kernel kernel = random_arithmetic(random);
    const Bounds bounds(kernel, true);
    const Leaves leaves = random_leaves(random);
    const std::vector<uint64_t> bits = evaluate_all(kernel, leaves);
    for (const Instr& instr : kernel.body.instrs) {
      const Bounds::Range& range = bounds[instr.result()];
      const int64_t value = as_integer(instr.result().type, bits[instr.result().id]);
      ASSERT_TRUE(range.contains(value)) << round;
      if (range.ceiling) {
        ASSERT_LE(value, leaves.n - 1 + range.ceiling->excess) << round;
        ceilings += instr.args.size() == 2 ? 1 : 0;
      }
      if (const Value same = bounds.idle_result(instr)) {
        ASSERT_EQ(bits[same.id], bits[instr.result().id]) << round;
        idle++;
      }
    }
  }
  EXPECT_GT(ceilings, 100);
  EXPECT_GT(idle, 100);
}

TEST(Bounds, SayWhichClampsAreIdle) {
  const auto clamp = [](const std::string& index, const std::string& head, bool narrow = true) {
    const Kernel kernel = gathering_at(index, "int k = 0; " + head + "; k++");
    const Clamp found = Bounds(kernel, narrow).clamp_of(last_of(kernel, Op::Gather), 0);
    return std::string(found.below ? "below " : "") + (found.above ? "above " : "") +
           (found.is_idle_in_space ? "space " : "") +
           (found.idle_from_extent ? std::to_string(*found.idle_from_extent) : "");
  };
  EXPECT_EQ(clamp("k", "k < extents(a).x"), "");
  EXPECT_EQ(clamp("k", "k < n"), "above ");
  EXPECT_EQ(clamp("x - 1", "k < n"), "below above space ");
  EXPECT_EQ(clamp("x + 1", "k < n"), "above ");
  EXPECT_EQ(clamp("x", "k < n", false), "below above ");
  EXPECT_EQ(clamp("t[k] & 255", "k < n"), "above 256");
}

// Along x, along y, and over the trips.
std::array<Stride, 3> strides_of(const Kernel& kernel) {
  const Value index = last_of(kernel, Op::Gather).args[0];
  const std::vector<const Instr*> origins = definitions(kernel);
  return {Strides::along(kernel, 0)[index], Strides::along(kernel, 1)[index],
          Strides::over_trips(CountedLoop::of(last_of(kernel, Op::Loop), origins).value())[index]};
}

TEST(Strides, AreTheCommonestDifferences) {
  for (const char* index :
       {"x", "n - 1 - x + 2 * y", "(x + k + n) % n", "(y << 3) - 4 * k", "clamp(x + k, 0, n - 1)",
        "abs(x - 3) + ~y", "x == 0 ? n - 1 : x - 1", "(x - k) & 1023", "(uint)x * 3u | 0u",
        "indexof(c).x + 2.0f * k", "x / n * n + x % n", "x / 64 * 64 + x % 64 + (k >> 8)"}) {
    const Kernel kernel = gathering_at(index);
    const Value value = last_of(kernel, Op::Gather).args[0];
    const auto at = [&](int64_t x, int64_t y, int64_t k) {
      return as_integer(value.type, evaluate_all(kernel, {{x, y}, 1000, k})[value.id]);
    };
    std::array<std::map<int64_t, int>, 3> counts;
    for (int i = 0; i < 100; i++) {
      const int x = i * 37 % 900;
      const int y = i * 11 % 50;
      const int k = i * 7 % 60;
      counts[0][at(x + 1, y, k) - at(x, y, k)]++;
      counts[1][at(x, y + 1, k) - at(x, y, k)]++;
      counts[2][at(x, y, k + 1) - at(x, y, k)]++;
    }
    for (size_t i = 0; const Stride stride : strides_of(kernel)) {
      EXPECT_EQ(stride.kind, Stride::Kind::Even) << index;
      EXPECT_GT(counts[i++][static_cast<int64_t>(stride.step)], 85) << index;
    }
  }
}

TEST(Strides, SayWhatIsNotKnown) {
  using enum Stride::Kind;
  using Three = std::array<Stride, 3>;
  EXPECT_EQ(strides_of(gathering_at("y * n + 4 * k")), (Three{{{}, {Scaled}, {Even, 4}}}));
  EXPECT_EQ(strides_of(gathering_at("t[x] + y")), (Three{{{Irregular}, {Even, 1}, {}}}));
  EXPECT_EQ(strides_of(gathering_at("x / 2 + (y ^ 1) + k * k")),
            (Three{{{Rough, 0.5}, {Rough, 1}, {Irregular}}}));
  EXPECT_EQ(strides_of(gathering_at("k", "int k = x; k < n; k += 3")),
            (Three{{{Even, 1}, {}, {Even, 3}}}));
  EXPECT_EQ(strides_of(gathering_at("at", "int k = 0, at = x; k < n; k++, at = t[at]")),
            (Three{{{Irregular}, {}, {Irregular}}}));
}

// None if the loop is not counted.
std::optional<uint64_t> sure_trips(const std::string& head) {
  const Kernel kernel = gathering_at("k", head);
  const std::vector<const Instr*> origins = definitions(kernel);
  const auto counted = CountedLoop::of(last_of(kernel, Op::Loop), origins);
  if (!counted) return std::nullopt;

  const std::vector<uint64_t> bits = evaluate_all(kernel, {});
  Kernel scratch;
  Builder builder(scratch);
  const Value trips = counted->sure_trips(
      builder, [&](Value value) { return builder.constant(value.type, bits[value.id]); });
  return evaluate_all(scratch, {})[trips.id];
}

TEST(CountedLoops, CountTripsThatAreCertain) {
  EXPECT_EQ(sure_trips("int k = 0; k < n; k++"), 1000);
  EXPECT_EQ(sure_trips("int k = -n; k <= n; k++"), 2001);
  EXPECT_EQ(sure_trips("int k = n; k > 0; k -= 4"), 250);
  EXPECT_EQ(sure_trips("int k = n; k >= 0; k--"), 1001);
  EXPECT_EQ(sure_trips("int k = 0; k < n; k += 3"), 333);
  EXPECT_EQ(sure_trips("int k = n; k < 5; k++"), 0);
  EXPECT_EQ(sure_trips("uint k = n; k > 10u; k--"), 990);
  EXPECT_EQ(sure_trips("int k = 0; k < n * 0.5f; k++"), 500);
  EXPECT_EQ(sure_trips("float k = 0.5f; k < n; k += 1.0f"), 999);
  EXPECT_EQ(sure_trips("float k = 0; k < n * 1e6f; k += 1.0f"), 1 << 20);
  EXPECT_EQ(sure_trips("float k = 0; k < n; k += 0.1f"), std::nullopt);
  EXPECT_EQ(sure_trips("int k = 0; k < n; k--"), std::nullopt);
  EXPECT_EQ(sure_trips("int k = 1; k < n; k *= 2"), std::nullopt);
  EXPECT_EQ(sure_trips("int k = 0; k < n - c; k++"), std::nullopt);
}

}  // namespace
}  // namespace freshet::ir
