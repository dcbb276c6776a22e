#include "subject.h"

namespace freshet::test {
namespace {

class Explain : public Sandbox {
 protected:
  Outcome attempt(const std::string& source, Words options = {}) const {
    write("k.br", source);
    options.insert(options.begin(), {"explain", "k.br"});
    return freshet(options);
  }

  std::string explain(const std::string& source, const Words& options = {}) const {
    const Outcome outcome = attempt(source, options);
    EXPECT_TRUE(printed(outcome, outcome.out));
    return outcome.out;
  }
};

constexpr const char* kScale = "kernel void k(float a<>, float s, out float r<>) { r = a * s; }";
constexpr const char* kRing = R"(kernel void k(float a[], int size, out float r<>) {
  r = a[(instance().x + 2) % size];
})";

TEST_F(Explain, ClassifiesEachGather) {
  const std::string text =
      explain(R"(kernel void k(float a[], float b[][], int at<>, int n, out float r<>) {
  int x = instance().x, y = instance().y;
  r = a[y * n + x];
  r += a[y];
  r += a[4 * x + 1];
  for (int i = 0; i < n; i++) r += a[x * n + i];
  r += a[at];
  r += b[x][y];
  for (int i = x; i < n; i += 64) r += b[i / n][i % n];
  r += b[indexof(r).xy + float2(1, 0)];
})");
  EXPECT_TRUE(says(text, "consecutive elements: coalesced (line 3)"));
  EXPECT_TRUE(says(text, "broadcast (line 4)"));
  EXPECT_TRUE(says(text, "strided by 4 elements: not coalesced (line 5)"));
  EXPECT_TRUE(says(text, "not coalesced unless that is 1 (line 6)"));
  EXPECT_TRUE(says(text, "if the indices are close (line 7)"));
  EXPECT_TRUE(says(text, "different rows: not coalesced (line 8)"));
  EXPECT_TRUE(says(text, "consecutive elements: coalesced (lines 9, 10)"));
  EXPECT_TRUE(says(text, "yes, with a map that makes 'at', or takes 'r'"));
}

TEST_F(Explain, JudgesAStencilByTheCall) {
  const std::string wrapped = explain(kRing, {"--shape", "1000000"});
  EXPECT_TRUE(says(wrapped, "k, called over <1000000>, with size = 1000000\n"));
  EXPECT_TRUE(says(wrapped, "a stencil over 'a' that looks 2 away"));
  EXPECT_TRUE(says(explain(kRing, {"--shape", "1000000", "--set", "size=500"}),
                   "no: not every subscript of 'a'"));
}

TEST_F(Explain, SaysWhatKeepsAKernelApart) {
  const std::string text = explain(R"(
Attribute[GroupSize(64, 1, 1)] kernel void grouped(out int r<>) { r = shuffleXor(instance().x, 1); }
kernel void noisy(int a<>, out int r<>) { assert(a > 0); r = a; }
reduce void sum(int a<>, reduce int r<>) { r += a; })",
                                   {"--shape", "640"});
  EXPECT_EQ(occurrences(text, "no: it has a group size"), 2);
  EXPECT_TRUE(says(text, "10 groups of 64 threads, 1 instance a thread"));
  EXPECT_EQ(occurrences(text, "no: it has printf or assert"), 2);
  EXPECT_TRUE(says(text, "not with one that takes 'r': a reduction's result is not ready"));
}

TEST_F(Explain, PromisesOnlyTheSweepsThatThePlannerMakes) {
  const auto stencil = [](const std::string& result, const std::string& more) {
    return "kernel void k(float a[][], int n, out " + result + " r<>) { int2 p = instance().xy;" +
           "float s = a[p + int2(1, 0)] + a[p + int2(0, 1)];" + more + "r = s; }";
  };
  EXPECT_TRUE(says(explain(stencil("float", "")), "on an H100, repeated: yes, "));
  EXPECT_TRUE(says(explain(stencil("float", "while (s > 1) s = log(s);")),
                   "on an H100, repeated: no, since "));
  EXPECT_EQ(occurrences(explain(stencil("int", "")), "repeated"), 0);
}

TEST_F(Explain, SeesThroughTheLibrary) {
  const std::string text = explain(R"(#include <freshet/std/sample.br>
#include <freshet/std/random.br>
kernel void lap(float s[][][], out float next<>) {
  next = sample(s, instance().xyz + int3(1, 0, 0), BORDER_WRAP);
}
kernel void noisy(float s[][], uint step, out float next<>) {
  Random r = random_at(1, step);
  next = s[instance().xy + int2(1, 0)] + random_uniform(r);
}
kernel void flip(float s[][], out float next<>) { next = s[instance().yx]; })");
  EXPECT_TRUE(says(text, "coalesced (line 4)"));
  EXPECT_TRUE(says(text, "noisy, called over <4096, 4096>\n"));
  EXPECT_TRUE(says(text, "a transpose, which is turned in tiles: coalesced (line 10)"));
}

TEST_F(Explain, CountsRegistersAndFindsEachArraysHome) {
  const std::string plain = explain(kScale);
  if (occurrences(plain, "unknown: ") > 0) GTEST_SKIP() << "there is no NVRTC";
  EXPECT_TRUE(says(plain, " a thread, no spills; occupancy 100%"));
  EXPECT_TRUE(says(plain, "all in registers"));
  const std::string text = explain(R"(kernel void k(int a<>, int n, out int r<>) {
  const int alike[3] = {1, 5, 9}, each[5] = {4, 1, 5, 9, 2};
  int own[100] = {0};
  own[a] = alike[n];
  r = own[each[a]];
})",
                                   {"--shape", "64"});
  EXPECT_TRUE(says(text, "400 bytes of local memory a thread"));
  EXPECT_TRUE(says(text, "12 bytes of tables in constant memory"));
  EXPECT_TRUE(says(text, "20 bytes of tables in global memory"));
}

TEST_F(Explain, TakesGenericOverloadedAndPushingKernels) {
  const std::string source = R"(template <class T> kernel void same(T a<>, out T r<>) { r = a; }
kernel void fill(out int r<>) { r = 1; }
kernel void fill(out float r<>) { r = 2; }
kernel void keep(float a<>, vout float r<>) { r = a; if (a > 0) push(r); })";
  const std::string all = explain(source, {"--shape", "64"});
  for (const std::string part :
       {"as in -k 'same<float>'", "fill, called", "fill (overload 2), called",
        "keep (counting its pushes), called", "keep (storing its pushes), called", "scatter r "}) {
    EXPECT_TRUE(says(all, part));
  }
  for (const std::string internal : {"#", "_pushed", "''"}) {
    EXPECT_EQ(occurrences(all, internal), 0) << all;
  }
  EXPECT_TRUE(explain(source, {"-k", "same<double>"}).starts_with("same<double>, called over"));
}

TEST_F(Explain, ShowsAnUpdateAsAtomicOnlyIfTheCallHasSeveralRows) {
  const std::string source = "kernel void k(int a<>, out int s[]) { s[instance().x] += a; }";
  EXPECT_EQ(occurrences(explain(source, {"--show", "ir", "--shape", "1,100"}), "atomic"), 0);
  EXPECT_EQ(occurrences(explain(source, {"--show", "ir", "--shape", "4,100"}), "atomic"), 1);
}

TEST_F(Explain, ShowsCode) {
  EXPECT_TRUE(says(explain(kScale, {"--show", "ir"}), "mul "));
  EXPECT_TRUE(says(explain(kScale, {"--show", "cuda"}), "__global__ void"));
  EXPECT_TRUE(says(explain(kScale, {"--show", "opencl", "-k", "k"}), "__kernel "));
  if (freshet({"devices", "cpu"}).status == 0) {
    EXPECT_GT(occurrences(explain(kScale, {"--show", "llvm"}), "fmul"), 0);
    constexpr const char* kGroup =
        "Attribute[GroupSize(64,1,1)] kernel void k(float a<>, out float r<>) {\n"
        "  shared float s[64]; int i = instanceInGroup().x;\n"
        "  s[i] = a; syncGroup(); r = s[63 - i] * a;\n"
        "}\n";
    EXPECT_GT(occurrences(explain(kGroup, {"--show", "llvm"}), "fmul"), 0);
  }
}

TEST_F(Explain, NamesWhatIsWrongWithTheQuestion) {
  EXPECT_TRUE(failed(attempt(kScale, {"-k", "other"}), 1, "no kernel named 'other'"));
  EXPECT_TRUE(failed(attempt(kScale, {"--set", "t=1"}), 1, "--set t=1 names no kernel's constant"));
  EXPECT_TRUE(failed(attempt(kScale, {"--set", "s=much"}), 1, "--set takes NAME=NUMBER"));
  EXPECT_TRUE(failed(attempt(kScale, {"--shape", "1,2,3,4,5"}), 1, "at most four extents"));
  EXPECT_TRUE(failed(attempt(kScale, {"--shape", "0"}), 2, "--shape"));
  EXPECT_TRUE(failed(attempt(kScale, {"--show", "ptx"}), 2, "--show"));
  EXPECT_TRUE(failed(attempt("int main() {}"), 1, "there is no kernel"));
  EXPECT_TRUE(failed(attempt("kernel void k(out int r<>) { r = q; }"), 1, "k.br:1:34: error"));
}

}  // namespace
}  // namespace freshet::test
