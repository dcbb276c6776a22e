#include <fmt/format.h>

#include <sstream>

#include "sandbox.h"
#include "support/process.h"

namespace freshet::test {
namespace {

constexpr std::string_view kKernels = R"(
kernel void scale(float a<>, int steps, float2 by, out float b<>) { b = a * steps * by.x; }
kernel void fill(int value, out int r<>) { r = value; }
reduce void max(float a<>, reduce float r<>) { r = a > r ? a : r; }
reduce void sum(float a<>, reduce float r<>) { r += a; }
template <class T> kernel void shift(T a<>, T by, out T r<>) { r = a + by; }
template <class T> kernel void copy(T a<>, out T r<>) { r = a; }
kernel void pick(int by, out float r<>) { r = 1; }
kernel void pick(float by, out float r<>) { r = 2; }
kernel void keep(int a<>, vout[] int kept<>) { kept = a; push(kept); }
kernel void blur(float taps[3][3], out float r<>) { r = taps[1][1]; }
kernel void twice(float a<>, out float c<>) { c = 2 * a; }
kernel float square(float x) { return x * x; }
float flat[9], grid[3][3], small[2][3], wide[3][4], number;
int total;
freshet::Scalar<float> lazy;
)";

// Each is one that a refusal might have captured.
constexpr std::string_view kFineCalls = R"(
class Field : Stream<float> { void step() { twice(*this, *this); } };
void fill(const Stream<float>&, double, int = 0);
void fine(float a<>, int i<>, brook::stream untyped, std::vector<Stream<float>> all) {
  blur(flat, a); blur(grid, a); blur(&flat[0], a);
  pick(1, a); pick(0.5f, a); scale(a, 'x', {1, 2}, a); scale(untyped, 1, float2(), a);
  twice(1.5f, number); twice(2, number); number = freshet::kernels::square(lazy);
  sum(a, a); sum(a, number); sum(a, lazy); max(a, lazy);
  shift(a, 1, a); shift(a, lazy, a); shift(i, 1, i); copy(i, i);
  fill(a, 1); fill(a, 1, 2); fill(all.begin(), all.end(), a);
}
)";

const std::string kGcc = "g++";
const std::string kClang = "clang++-19";  // which the lint needs too

struct Mistake {
  std::string call;
  std::string message;
};

class Refusals : public Sandbox, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    if (!find_program(GetParam())) GTEST_SKIP() << GetParam() << " is not installed";
  }

  // The lines that report errors. GCC repeats some.
  Words errors_in(const std::string& source, const std::string& dialect = "freshet") const {
    write("k.br", source);
    EXPECT_TRUE(printed(brcc({"--dialect", dialect, "k.br"}), ""));
    const std::string headers = FRESHET_BIN_DIR "/../include";
    const char* no_limit = GetParam() == kGcc ? "-fmax-errors=0" : "-ferror-limit=0";
    std::istringstream lines(execute({GetParam(), "-std=c++11", "-Wall", "-Wpedantic", "-Werror",
                                      "-fsyntax-only", no_limit, "-I", headers, "k.cpp"})
                                 .err);
    Words errors;
    for (std::string line; getline(lines, line);) {
      if (occurrences(line, "error:") > 0 && (errors.empty() || errors.back() != line))
        errors.push_back(line);
    }
    return errors;
  }

  // Each call follows declarations of streams on its line, which the translator makes longer.
  void expect_explained(std::string source, const std::vector<Mistake>& mistakes,
                        const std::string& dialect = "freshet") const {
    const size_t first_line = 1 + occurrences(source, "\n");
    const auto start = [](size_t number) {
      return fmt::format("void wrong{:02}(float a<>) {{ double d<2>; int i<total>; ", number);
    };
    for (size_t i = 0; i < mistakes.size(); i++) source += start(i) + mistakes[i].call + "; }\n";
    const Words errors = errors_in(source, dialect);
    ASSERT_EQ(errors.size(), mistakes.size()) << testing::PrintToString(errors);
    for (size_t i = 0; i < mistakes.size(); i++) {
      const std::string place = fmt::format("k.br:{}:", first_line + i);
      ASSERT_TRUE(errors[i].starts_with(place)) << errors[i];
      const size_t column = std::stoul(errors[i].substr(place.size()));
      EXPECT_GT(column, start(i).size()) << errors[i];
      EXPECT_LE(column, start(i).size() + mistakes[i].call.size()) << errors[i];
      EXPECT_EQ(occurrences(errors[i], mistakes[i].message), 1) << errors[i];
    }
  }
};

TEST_P(Refusals, StandAtTheCallAndNameTheKernelAndTheParameter) {
  expect_explained(
      fmt::format("#include <algorithm>\n#include <vector>{}{}", kKernels, kFineCalls),
      {
          {"twice(d, d)", "kernel twice: argument a must be a stream of float"},
          {"twice(a, d)", "kernel twice: argument c must be a stream of float"},
          {"twice(flat, a)", "kernel twice: argument a must be a stream of float"},
          {"twice(1.0f, a)", "kernel twice: argument a must be a stream of float"},
          {"twice(a)", "kernel twice takes 2 arguments: (float a<>, out float c<>)"},
          {"twice(a, a, a)", "kernel twice takes 2 arguments"},
          {"blur()", "kernel blur takes 2 arguments: (float taps[3][3], out float r<>)"},
          {"scale(a, i, float2(), a)",
           "kernel scale: argument steps is a constant, and must be one value of type int"},
          {"scale(a, 0.5, float2(), a)",
           "kernel scale: argument steps has type int, and would lose the fraction"},
          {"scale(a, lazy, float2(), a)", "argument steps has type int, and would lose"},
          {"scale(a, 1, 2.0f, a)",
           "kernel scale: argument by has type float2, and takes no single number"},
          {"scale(a, 1, float2(), d)", "kernel scale: argument b must be a stream of float"},
          {"sum(a, total)", "kernel sum: argument r must be a stream or a variable of float"},
          {"keep(i, a)", "kernel keep: argument kept must be a stream of int"},
          {"blur(d, a)", "kernel blur: argument taps must be a stream or an array of float"},
          {"freshet::kernels::square(a)", "kernel square: argument x is a constant"},
          {"shift(i, 0.5, i)", "kernel shift: argument by has the type of its streams"},
          {"shift(a, 1, d)", "kernel shift: argument r must be a stream of T, the type of a"},
          {"shift(1, 1, a)", "kernel shift: argument a must be a stream"},
          {"pick(1, d)",
           "kernel pick: the arguments must suit (int by, out float r<>) or (float by, out"},
          // These have the names of library functions.
          {"fill(1, d)", "kernel fill: argument r must be a stream of int"},
          {"max(a, total)", "kernel max: argument r must be a stream or a variable of float"},
          {"fill(i, i)", "kernel fill: the arguments must suit (int value, out int r<>)"},
          {"max(a)", "kernel max: the arguments must suit (float a<>, reduce float r<>)"},
          {"copy(a, d)", "kernel copy: the arguments must suit (T a<>, out T r<>)"},
      });
}

TEST_P(Refusals, AreExplainedInBrookPlusToo) {
  expect_explained(
      "kernel void triple(float a<>, int n, out float c<>) { c = (float)n * a; }\n"
      "int total;\nvoid fine(float a<>) { triple(a, 0.5f + total, a); }\n",
      {{"triple(d, 1, a)", "kernel triple: argument a must be a stream of float"},
       {"triple(a, a)", "kernel triple takes 3 arguments"}},
      "brook+");
}

TEST_P(Refusals, ThatArgumentsMakeThemselvesNameTheirCause) {
  const Words errors = errors_in(fmt::format("{}void wrong(float a<>, int i<>) {{\n{}}}", kKernels,
                                             "fill(1.5f, i); scale(a, 0.5, {1, 2}, a);\n"
                                             "blur(small, a); blur(wide, a);\n"));
  const std::string all = testing::PrintToString(errors);
  for (const char* message : {"kernel fill: argument value has type int, and would lose",
                              "kernel scale: argument steps has type int, and would lose",
                              "the host array is smaller", "rows differ in length"}) {
    EXPECT_EQ(occurrences(all, message), 1) << all;
  }
  EXPECT_EQ(errors.size(), 4) << all;
}

TEST_P(Refusals, OfOtherHostCodeKeepTheirLinesAndColumns) {
  const Words errors = errors_in(R"(kernel void k(out int r<>) { r = 1; } int x = first;
#define WRAP(code) code
void f() { float a<second, 2>, b<3>; int y = third; (void)y; }
#if 0
void g() { float a<1>; unseen; }
#endif
void h() { WRAP({ float a<1>; a.finish(); }) fourth; }
#line 100
void i() { float a<1>; a.finish(); }
int z = fifth;
)");
  const Words places = {"k.br:1:47:", "k.br:3:20:", "k.br:3:46:", "k.br:7:46:", "k.br:101:9:"};
  ASSERT_EQ(errors.size(), places.size()) << testing::PrintToString(errors);
  for (size_t i = 0; i < places.size(); i++)
    EXPECT_TRUE(errors[i].starts_with(places[i])) << errors[i];
}

INSTANTIATE_TEST_SUITE_P(Compilers, Refusals, testing::Values(kGcc, kClang));

}  // namespace
}  // namespace freshet::test
