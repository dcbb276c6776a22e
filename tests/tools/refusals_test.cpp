#include "sandbox.h"

namespace freshet::test {
namespace {

using Refusals = Sandbox;

TEST_F(Refusals, OfTheCompilerNameTheKernelAndTheParameter) {
  write("k.br", R"(
kernel void scale(float a<>, int steps, float2 by, out float b<>) { b = a * steps * by.x; }
kernel void fill(int value, out int r<>) { r = value; }
reduce void max(float a<>, reduce float r<>) { r = a > r ? a : r; }
template <class T> kernel void shift(T a<>, T by, out T r<>) { r = a + by; }
kernel void pick(int by, out float r<>) { r = 1; }
kernel void pick(float by, out float r<>) { r = 2; }
kernel void keep(int a<>, vout[] int kept<>) { kept = a; push(kept); }
kernel void blur(float taps[3][3], out float r<>) { r = taps[1][1]; }
float flat[9], square[3][3], small[2][3], wide[3][4];
void also_fine(float a<>) { blur(flat, a); blur(square, a); blur(&flat[0], a); }
void fine(float a<>) { pick(1, a); pick(0.5f, a); scale(a, 'x', {1, 2}, a); }
void wrong(float a<>, double d<>, int i<>, int total) {
  scale(a, 0.5, float2(), a);
  scale(a, 1, 2.0f, a);
  scale(a, 1, float2(), d);
  fill(1.5f, i);
  fill(1, a);
  max(a, total);
  shift(i, 0.5, i);
  keep(i, a);
  blur(small, a);
  blur(wide, a);
})");
  ASSERT_TRUE(printed(brcc({"k.br"}), ""));
  const std::string headers = FRESHET_BIN_DIR "/../include";
  const Outcome outcome = execute({"c++", "-std=c++11", "-fsyntax-only", "-I", headers, "k.cpp"});
  for (const char* message : {
           "kernel scale: argument steps has type int, and would lose the fraction",
           "kernel scale: argument by has type float2, and takes no single number",
           "kernel scale: argument b must be a stream of float",
           "kernel fill: argument value has type int, and would lose the fraction",
           "kernel fill: argument r must be a stream of int",
           "kernel max: argument r must be a stream or a variable of float",
           "kernel shift: argument by has the type of its streams",
           "kernel keep: argument kept must be a stream of int",
           "the host array is smaller",
           "rows differ in length",
       }) {
    EXPECT_TRUE(failed(outcome, 1, message));
  }
  EXPECT_EQ(occurrences(outcome.err, "error:"), 10) << outcome.err;
}

}  // namespace
}  // namespace freshet::test
