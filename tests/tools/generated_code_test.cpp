#include "sandbox.h"

namespace freshet::test {
namespace {

constexpr const char* kIncludeDir = FRESHET_BIN_DIR "/../include";
constexpr const char* kLibraryDir = FRESHET_BIN_DIR "/../lib";

using Brcc = Sandbox;

TEST_F(Brcc, WritesCleanCpp11) {
  write("k.br",
        "// caf\xe9 ?\?/ x\r\n"
        "typedef struct { float2 v; } Pair;\r\n"
        "kernel void select(Pair p, out Pair new<>) { new = p; }\r\n"
        "kernel void delete(Pair p<>, out float r<>) { r = p.v.y + '\"' - '\\\\'; }\r\n"
        "reduce void y1(float a<>, reduce float r<>) { r += a; }");
  write("main.cpp", R"(
#include <sys/select.h>
#include "out/gen.h"
#include "out/gen.h"
int main() {
  unsigned dims[] = {3, 2};
  Stream<Pair> pairs(2, dims);
  brook::stream reals = Stream<float>(2, dims);
  const Pair pair = {float2(1, 60)};
  select(pair, pairs.domain(int2(0, 0), int2(3, 2)));
  delete_(pairs, reals);
  float total = 0;
  y1(reals, total);
  printf("%g %g", total, y1(1.0) * 0 + 1);
})");
  execute({"mkdir", "out"});
  ASSERT_TRUE(printed(brcc({"-oout/gen", "k.br"}), ""));
  ASSERT_TRUE(printed(execute({"c++", "-std=c++11", "-Wall", "-Wextra", "-Wpedantic", "-Wshadow",
                               "-Wno-trigraphs", "-Wno-comment", "-I", kIncludeDir, "main.cpp",
                               "out/gen.cpp", "-L", kLibraryDir, "-lbrook"}),
                      ""));
  set("LD_LIBRARY_PATH", kLibraryDir);
  EXPECT_TRUE(printed(execute({path("a.out")}), "12 1"));
}

TEST_F(Brcc, ListsWhatItRead) {
  write("k.br", "#include \"my header.h\"\n");
  write("inc/my header.h", "");
  ASSERT_TRUE(printed(brcc({"-I", "inc", "--depfile", "k.d", "k.br"}), ""));
  const std::string rule = read("k.d");
  EXPECT_TRUE(rule.starts_with("k.cpp:")) << rule;
  EXPECT_EQ(occurrences(rule, "/k.br"), 1) << rule;
  EXPECT_EQ(occurrences(rule, "/inc/my\\ header.h"), 1) << rule;
}

TEST_F(Brcc, WritesNothingWhenItFails) {
  write("bad.br", "kernel void k(out int r<>) { r = nothing; }");
  EXPECT_TRUE(failed(brcc({"bad.br"}), 1, "bad.br:1:34: error: "));
  EXPECT_EQ(read("bad.h") + read("bad.cpp"), "");

  write("k.br", "#include \"k.h\"\n");
  write("k.h", "// mine");
  EXPECT_TRUE(failed(brcc({"k.br"}), 1, "overwrite"));
  EXPECT_EQ(read("k.h"), "// mine");

  EXPECT_TRUE(failed(brcc({"-o", "absent/k", "k.br"}), 1, "cannot write 'absent/k.h'"));
  EXPECT_TRUE(failed(brcc({}), 1, "--help"));
  EXPECT_TRUE(failed(brcc({"--nonsense", "k.br"}), 1, "--nonsense"));
  EXPECT_EQ(occurrences(brcc({"--help"}).out, "Usage: brcc"), 1);
}

using GeneratedCode = Sandbox;

TEST_F(GeneratedCode, LeavesShortMacroNamesToTheProgram) {
  write("k.br", R"(kernel void set(out T r<>) { r = N; }
int main() { T s<N>, r[N]; set(s); streamWrite(s, r); printf("%g", r[N - 1]); })");
  EXPECT_TRUE(printed(freshet({"run", "-DN=3", "-DT=float", "k.br"}), "3"));
}

TEST_F(GeneratedCode, TakesEnumsAndLivesBesideTheStandardAlgorithms) {
  write("k.br", R"(#include <algorithm>
using namespace std;
enum Mode { Off, On, High };
enum Small : unsigned char { Low = 1, Top = 200 };
kernel void copy(Mode a<>, out Mode b<>) { b = a; }
kernel void transform(Mode m<>, Small table[3], out int r<>) { r = table[m]; }
reduce void max(int a<>, reduce int r<>) { if (a > r) r = a; }
static_assert(!is_convertible<Stream<Small>, Stream<int>>::value, "another size");
static_assert(!is_convertible<Stream<Mode>, Stream<float>>::value, "not an integer");
int main() {
  const Mode modes[] = {Off, On};
  const Small table[] = {Low, Top, Low};
  Mode a<2>, b<2>;
  int looked_up<2>, most = 0;
  streamRead(a, modes);
  copy(a, b);
  transform(b, table, looked_up);
  max(looked_up, most);
  printf("%d %d", most, max(3, 4));
})");
  EXPECT_TRUE(printed(freshet({"run", "k.br"}), "200 4"));
}

TEST_F(GeneratedCode, FilesShareHeadersThatHoldKernelsStreamsAndStructs) {
  write("lib/cell.h", "typedef struct { int a; char b; } Cell;");
  write("lib/plain.h", "#pragma once\nenum { kPlain = 4 };\n");
  write("lib/shared.h", R"(#pragma once
#include "cell.h"
#include "plain.h"
kernel int sum_of(Cell c) { return c.a + c.b; }
static int scratch<kPlain>;
static const int kHeaderLine = __LINE__;)");
  write("make.br", R"(#include "lib/shared.h"
#include "lib/shared.h"
kernel void make(out Cell c<>) { c.a = 40; c.b = 2; }
int lines() { return 100 * kHeaderLine + 10 * __LINE__ + scratch.size(); })");
  write("math.br", R"(#include "lib/shared.h"
#include "make.h"
kernel void total(Cell c<>, out int r<>) { r = sum_of(c); }
void make_cells(Cell cells<>) { make(cells); })");
  write("main.cpp", R"(
#include "make.h"
#include "math.h"
int lines();
void make_cells(Stream<Cell>);
int main() {
  auto cells = stream::create<Cell>(1);
  auto r = stream::create<int>(1);
  make_cells(cells);
  total(cells, r);
  int got;
  r.write(&got);
  printf("%d %d", got, lines());
})");
  EXPECT_TRUE(printed(freshet({"run", "main.cpp", "math.br", "make.br"}), "42 644"));
}

}  // namespace
}  // namespace freshet::test
