// Which reductions are left as they stand, which are split, and which are refused.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "ir/evaluate.h"
#include "ir/lower/lower.h"
#include "ir/print.h"
#include "ir/simplify.h"
#include "ir/verify.h"

namespace freshet::ir {
namespace {

struct FoldCase {
  std::string input;
  std::string target;
  std::string body;
};

std::string source_of(const FoldCase& fold) {
  return R"(
    struct Best { float v; int i; bool seen; };
    struct Moments { int n; float mean, m2; };
    struct Runs { int length, prefix, suffix, best; };
    struct Bins { int n[4]; };
    kernel float energy(float v) { return 0.5 * v * v; }
    reduce void add(float a<>, reduce float r<>) { r += a; }
    reduce void k()" +
         fold.input + " x<>, int c, int table[], reduce " + fold.target + " t<>) {" + fold.body +
         "}";
}

TEST(Folds, AssociativeBodiesAreLoweredAsInTheOldDialects) {
  const std::vector<FoldCase> cases = {
      {"float", "float", "t += x;"},
      {"float", "double", "t = x + t;"},
      {"uchar", "uchar", "if (x < t) t = x;"},
      {"uchar3", "uint3", "t *= x;"},
      {"float", "float", "t = t > x ? t : x;"},
      {"float", "float", ""},
      {"float", "float", "t = x;"},
      {"int", "int", "if (x & 1) t = x;"},
      {"int", "int", "if (t == 0) t = x;"},
      {"float", "float", "if (abs(x) > abs(t)) t = x;"},
      {"float", "float", "t = max(abs(t), abs(x));"},
      {"float", "double", "t = sqrt(t * t + x * x);"},
      {"float", "float", "t = t * x / (t + x);"},
      {"float", "float", "t = t + x - t * x;"},
      {"float", "float", "t = (t + x) / (1 + t * x);"},
      {"float", "float", "t = max(t, x) + log1p(exp(-abs(t - x)));"},
      {"float", "float", "t = saturate(t + x);"},
      {"fixed", "fixed", "t *= x;"},
      {"int", "int", "t = min(t + x, 255);"},
      {"uint", "uint", "t = t + x < t ? ~0u : t + x;"},
      {"int", "int", "t = (t + x) % c;"},
      {"int", "int", "t += x; if (t >= c) t -= c;"},
      {"uint", "uint", "t += x; if (t >= 7) t -= 7;"},
      {"float", "float", "t += x; if (t >= 2 * M_PI) t -= 2 * M_PI;"},
      {"float", "float", "t += x; if (t >= 1) t -= 1;"},
      {"int", "int", "t = (long)t * x % 1000000007;"},
      {"int", "int", "int b = x; while (b != 0) { int r = t % b; t = b; b = r; }"},
      {"int", "int", "int b = x; while (t != b) { if (t > b) t -= b; else b -= t; }"},
      {"int", "int", "t = table[t * c + x];"},
      {"float4", "float4", "t = t.xxzz * x.xyxy + t.yyww * x.zwzw;"},
      {"float2", "float2", "t = float2(t.x * x.x, x.x * t.y + x.y);"},
      {"float4", "float4", "t = t + x * (1 - t.w);"},
      {"float2", "float2",
       "if (x.x > t.x) t = float2(x.x, max(t.x, x.y)); else t.y = max(t.y, x.x);"},
      {"Best", "Best", "if (x.v < t.v || (x.v == t.v && x.i < t.i)) t = x;"},
      {"Best", "Best", "if (x.i >= 0 && (t.i < 0 || x.v < t.v)) t = x;"},
      {"Best", "Best", "t.v += x.v;"},
      {"Moments", "Moments", R"(
         if (x.n == 0) return;
         float d = x.mean - t.mean, n = t.n + x.n;
         t.m2 += x.m2 + d * d * t.n * x.n / n;
         t.mean += d * x.n / n;
         t.n += x.n;)"},
      {"Runs", "Runs", R"(
         t.best = max(max(t.best, x.best), t.suffix + x.prefix);
         if (t.prefix == t.length) t.prefix += x.prefix;
         t.suffix = x.suffix == x.length ? t.suffix + x.length : x.suffix;
         t.length += x.length;)"},
      {"Bins", "Bins", "for (int i = 0; i < 4; i++) t.n[i] += x.n[i];"},
  };
  for (const FoldCase& fold : cases) {
    SCOPED_TRACE(fold.body);
    const std::string source = source_of(fold);
    try {
      EXPECT_EQ(print(lower_source("\n" + source)),
                print(lower_source("#pragma freshet dialect brook+\n" + source)));
    } catch (const lang::CompileError& error) {
      ADD_FAILURE() << error.what();
    }
  }
}

// Of a reduction without loops, branches or gathers, where `c` is 3.
std::vector<uint64_t> run_straight(const Kernel& kernel, const Block& block, double x,
                                   const std::vector<uint64_t>& params = {}) {
  std::vector<uint64_t> values(kernel.value_count);
  for (size_t i = 0; i < params.size(); ++i) values[block.params[i].id] = params[i];
  for (const Instr& instr : block.instrs) {
    const Value result = instr.result();
    const auto arg = [&](size_t i) { return i < instr.args.size() ? values[instr.args[i].id] : 0; };
    if (instr.args.empty()) {
      values[result.id] =
          instr.op == Op::Const ? instr.bits : real_bits(result.type, instr.op == Op::Read ? x : 3);
    } else {
      values[result.id] =
          evaluate(instr.op, result.type, instr.args[0].type, arg(0), arg(1), arg(2));
    }
  }
  std::vector<uint64_t> yields;
  for (const Value value : block.yields) yields.push_back(values[value.id]);
  return yields;
}

TEST(Folds, TermsMeanWhatTheySayInAnyGrouping) {
  const std::vector<double> elements = {-4, 2, -1, 3};
  const std::vector<std::pair<FoldCase, std::vector<double>>> cases = {
      {{"float", "float", "t += x * x;"}, {30}},
      {{"float", "float", "t = x * x + t + energy(x);"}, {45}},
      {{"float", "float", "add(energy(x), t);"}, {15}},
      {{"int", "int", "t -= x - c;"}, {12}},
      {{"float", "float", "t *= 1 + x * x;"}, {1700}},
      {{"float", "float", "t /= x * x == 4 ? 2 : 4;"}, {1.0 / 128}},
      {{"short", "short", "t = max(t, abs(x));"}, {4}},
      {{"float", "float", "t = t > -x ? t : -x;"}, {4}},
      {{"float", "int", "if (x / 2 < t) t = x / 2;"}, {-2}},
      {{"float", "float", "t = max(t, min(x, -5));"}, {-5}},
      {{"float", "float", "if (x <= 0) return; if (x < t) t = x;"}, {2}},
      {{"float", "float", "if (x > 9) t = min(t, x);"}, {HUGE_VAL}},
      {{"float", "float", "if (x > 0) t += x; else t -= 1;"}, {3}},
      {{"float", "int", "if (x > 0) t++;"}, {2}},
      {{"double", "float", "t += x + 1;"}, {4}},
      {{"int", "long", "t += popcount(x);"}, {65}},
      {{"int", "int", "t |= x & 1;"}, {1}},
      {{"int", "int", "t &= x | 8;"}, {8}},
      {{"float", "int", "t &= x < 9;"}, {1}},
      {{"float", "int", "t = t && x != 2;"}, {0}},
      {{"float", "float", "if (x > 2) t = 1;"}, {1}},
      {{"float", "int", "if (x > 9) t = 1;"}, {0}},
      {{"float", "bool", "t |= x == 2;"}, {1}},
      {{"float", "bool", "t ^= x != 2;"}, {1}},
      {{"float", "float3", "t = float3(min(t.x, x), max(t.y, x), t.z + 1);"}, {-4, 3, 4}},
      {{"int", "int4", "t += x == int4(-1, 0, 2, 3);"}, {1, 0, 1, 1}},
      {{"int", "int4", "t[abs(x) - 1] += x;"}, {-1, 2, 3, -4}},
      {{"float", "float2", "if (x < t.x) t.x = x; else if (x > t.y) t.y = x;"}, {-4, 3}},
      {{"int", "Bins", "t.n[x & 1]++;"}, {2, 2, 0, 0}},
      {{"float", "float2", "if (abs(x) < t.x) t = float2(abs(x), 10 * x);"}, {1, -10}},
  };
  for (const auto& [fold, want] : cases) {
    SCOPED_TRACE(fold.body);
    try {
      const Kernel lowered = lower_source(source_of(fold));
      verify(lowered, "lowering");
      const Kernel kernel = simplify(lowered);
      const auto term = [&](size_t i) { return run_straight(kernel, kernel.body, elements[i]); };
      const auto join = [&](std::vector<uint64_t> a, const std::vector<uint64_t>& b) {
        a.insert(a.end(), b.begin(), b.end());
        return run_straight(kernel, kernel.reduction->combine, 0, a);
      };
      std::vector<uint64_t> bits(want.size());
      std::ranges::transform(kernel.body.yields, want, bits.begin(),
                             [](Value value, double real) { return real_bits(value.type, real); });
      EXPECT_EQ(join(join(join(term(0), term(1)), term(2)), term(3)), bits);
      EXPECT_EQ(join(term(0), join(term(1), join(term(2), term(3)))), bits);
    } catch (const std::exception& error) {
      ADD_FAILURE() << error.what();
    }
  }
}

TEST(Folds, MayBeAssociativeButForRoundingOrHaveMarkers) {
  const std::vector<FoldCase> cases = {
      {"float", "float", "t = 10 * log10(pow(10.f, t / 10) + pow(10.f, x * 0.1f));"},
      {"float", "float", "t = pow(t * t * t + x * x * x, 1 / 3.f);"},
      {"float", "float", "t = ((1 + t / 100) * (1 + x * 0.01f) - 1) * 100;"},
      {"float", "float", "t = 1 / (1 / t + 1 / x);"},
      {"double", "double", "t = max(t, x) + log1p(exp(-abs(t - x)));"},
      {"double", "double", "t = pow(t * t * t + x * x * x, 1.0 / 3);"},
      {"float", "float", "t = t + x - floor(t + x);"},
      {"float", "float", "if (t == -999) t = x; else if (x != -999) t += x;"},
      {"float", "float", "if (isnan(t)) t = x; else if (!isnan(x)) t += x;"},
      {"int", "int", "if (t == -1 || (x != -1 && x < t)) t = x;"},
      {"int", "int", "if (t == 0) t = x;"},
      {"int", "int", "if (t != x) t = -1;"},
      {"uint", "uint", "for (uint y = x, r; y != 0; t = y, y = r) r = t % y;"},
  };
  for (const FoldCase& fold : cases) EXPECT_NO_THROW(lower_source(source_of(fold))) << fold.body;
}

TEST(Folds, OtherBodiesAreRefused) {
  const std::vector<FoldCase> cases = {
      {"float", "float", "t = t * 0.5 + x;"},
      {"double", "double", "t = t * 0.999 + x;"},
      {"double", "double", "t = t * 0.9999999999 + x;"},
      {"float", "float", "t = t * 0.999999 + x;"},
      {"float", "float", "t += 1e-5 * (x - t);"},
      {"float2", "float2", "t += 1e-5 * (x - t);"},
      {"int", "int", "if (x == '(') t++; else if (x == ')' && t > 0) t--;"},
      {"int", "int", "if (x == 34) t = !t;"},
      {"float", "float", "if (x == -999) t = 0; else t += x;"},
      {"int", "int", "if (x == 32) t = 0; else t += x;"},
      {"float", "float", "if (x < -5) t = 0; else t += x;"},
      {"float", "float", "if (abs(x) < 1e-3) t = 0; else t += x;"},
      {"float", "float", "if (isnan(x)) t = 0; else t += x;"},
      {"float", "float", "t = round(t + x);"},
      {"float", "float", "t = (int)(t + x);"},
      {"float", "float", "t = x - t;"},
      {"int", "int", "t = (t + x) / 2;"},
      {"uint", "uint", "t = t * 31 + x;"},
      {"float", "float", "t = t * c + table[x];"},
      {"float", "float", "t += t * x;"},
      {"float", "float", "t = saturate(t / 2 + x);"},
      {"float", "float", "t = min(t + abs(x), 100);"},
      {"float", "float", "if (x > 1000) t = t / 2 + x;"},
      {"int", "int", "t = (t + x * x) % 1000;"},
      {"int", "int", "t = x > 4 ? t + 1 : 0;"},
      {"int", "int", "t += x * 0.5;"},
      {"float", "float", "if (t < 10) t += x;"},
      {"float", "float", "if (t < 5000) t += x;"},
      {"float", "float", "t += x; if (t > 1000000) t = 0;"},
      {"float", "float", "t = max(t + x, 0);"},
      {"int", "int", "t = max(t, 0) + x;"},
      {"float", "float", "if (x > t) t = x; else if (-x > t) t = -x;"},
      {"float3", "float3", "t = cross(t, x);"},
      {"float", "Moments", "t.n++; t.mean += (x - t.mean) / t.n;"},
      {"float", "Best", "if (x < t.v) { t.v = x; t.i++; }"},
  };
  for (const FoldCase& fold : cases) {
    try {
      lower_source(source_of(fold));
      ADD_FAILURE() << fold.body;
    } catch (const lang::CompileError& error) {
      EXPECT_NE(std::string(error.what()).find("[not-associative]"), std::string::npos)
          << error.what();
    }
  }
}

}  // namespace
}  // namespace freshet::ir
