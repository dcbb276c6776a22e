// Kernels and host code see the same macros and structs, or the program does not compile.
#include "sandbox.h"

namespace freshet::test {
namespace {

constexpr const char* kFreshetHeaders = FRESHET_BIN_DIR "/../include";

std::string with_default(const std::string& macro) {
  return "#ifndef " + macro + "\n#define " + macro + " 1\n#endif\n";
}

class Agreement : public Sandbox {
 protected:
  // Of k.br, translated and compiled apart.
  Outcome compile(Words brcc_flags, const Words& flags, const std::string& file = "k.cpp") const {
    brcc_flags.emplace_back("k.br");
    if (const Outcome outcome = brcc(brcc_flags); outcome.status != 0) return outcome;
    Words command = {"c++",        "-std=c++11", "-fsyntax-only", "-Wall", "-Wextra",
                     "-Wpedantic", "-I",         kFreshetHeaders, file};
    command.insert(command.end(), flags.begin(), flags.end());
    return execute(command);
  }
};

TEST_F(Agreement, FreshetGivesKernelsAllThatHostCodeSees) {
  std::string source = R"(#include <cstdio>
#include <a.h>
#include <b.h>
#include "c.h"
#include <d.h>
#include <e.h>
#if __has_include("f.h")
#include "f.h"
#endif
#ifdef __OPTIMIZE_SIZE__
#define L 9
#endif
#include "cell.h"
#define LENGTH 3
#include "row.h"
)";
  for (const char macro : std::string_view("ABCDEFGHIJKL")) source += with_default({macro});
  write("k.br", source + R"(
#define ALL (A + B + C + D + E + F + G + H + I + J + K + L)
kernel void k(out Cell c<>, out Row r<>) { c.a = ALL; r.v[LENGTH - 1] = 5; }
int main() {
  Cell c<1>, cell;
  Row r<1>, row;
  k(c, r);
  c.write(&cell);
  r.write(&row);
  printf("%d %d %d", cell.a, ALL, row.v[2]);
})");
  write("inc/cell.h",
        "#pragma once\n#include <types.h>\n#ifdef USE_INT\nstruct Cell { int a; };\n"
        "#else\nstruct Cell { float a; };\n#endif\n");
  write("inc/types.h", "#define USE_INT\n");
  write("row.h", "#pragma once\n" + with_default("LENGTH") + "struct Row { int v[LENGTH]; };\n");
  write("inc/a.h", "#define A 9");
  write("my flags/b.h", "#define B 9");
  write("system/c.h", "#define C 9");
  write("path/d.h", "#define D 9");
  write("plus/e.h", "#define E 9");
  write("f.h", "#define F 9");
  write("first.h", "#define G 9");
  write("more", "-DI='4 + 5'");
  set("CPATH", "path");
  set("CPLUS_INCLUDE_PATH", "plus");
  set("CXXFLAGS",
      "-I'my flags' -isystem system -include first.h -D H=9 @more -Wp,-DJ=9 -DK=2 -UK -Os");
  EXPECT_TRUE(printed(freshet({"run", "-I", "inc", "k.br"}), "100 100 5"));
}

TEST_F(Agreement, EachDifferenceThatBrccCannotKnowIsACompileError) {
  write("unread/late.h", "#undef LATE\n#define LATE 2\n");
  write("cell.h",
        "#pragma once\nstruct Cell {\n#ifdef WHOLE\nint a;\n#else\nfloat a;\n#endif\n"
        "char c; struct { double d; } inner[2]; };\nenum Mode { Off = FIRST, On };\n");
  write("k.br",
        "#include \"cell.h\"\n#define LATE 1\n#include <late.h>\n" + with_default("SCALE") + R"(
#ifndef STEP
#define STEP(x) ((x) + 1)
#endif
#if LEVEL > 1
const int kTable = 2;
#else
const int kTable = 1;
#endif
kernel void k(Cell c, Mode m, out int y<>) {
  y = STEP(SCALE) + kTable + LATE;
#ifdef EXTRA
  y++;
#endif
}
#undef SCALE
)");
  const Outcome outcome =
      compile({"-DFIRST=0"}, {"-Iunread", "-DSCALE=10", "-DSTEP(x)=x", "-DLEVEL=2", "-DEXTRA",
                              "-DWHOLE", "-DFIRST=1", "-fpack-struct=2"});
  for (const char* part :
       {"k.br:17:", "SCALE is `1` in kernels, but `10` in host code", "the macro STEP is",
        "LATE is `1` in kernels, but `2`", "`LEVEL > 1`", "`defined(EXTRA)`",
        "Cell::a, which is float at byte 0", "Cell::inner[0].d, which is double at byte 8",
        "Cell, which has 24 bytes", "the value of On"}) {
    EXPECT_TRUE(failed(outcome, 1, part)) << part;
  }
  write("main.cpp", "#include \"k.h\"\n");
  EXPECT_TRUE(failed(compile({"-DFIRST=0"}, {"-DFIRST=0", "-DWHOLE"}, "main.cpp"), 1, "Cell::a"));
}

TEST_F(Agreement, HarmlessDifferencesPass) {
  write("types.h", R"(#ifndef TYPES_H
#define TYPES_H
#include <stdint.h>
enum Mode { Off = -1, On };
typedef struct { int64_t a; size_t b; Mode m; bool f; char c; float3 v[2][3]; } Wide;
#endif
)");
  write("k.br", "#include <limits.h>\n#include <assert.h>\n#include \"types.h\"\n" +
                    with_default("SAME") + with_default("GIVEN") + with_default("HOST_ONLY") + R"(
#ifdef __FRESHET__
#define SIDE 1
#else
#define SIDE 2
#endif
#define CHECKED(x, ...) assert((x) < INT_MAX && #x[0]), JOIN(f, abs)(__VA_ARGS__)
#define JOIN(a, b) a##b
#define TOP(x) min(x, INT_MAX)
#if UNRELATED
int host_only = HOST_ONLY;
#endif
#define INPUT(name) int name<>
#ifdef DOUBLE
#define REAL double
#else
#define REAL float
#endif
kernel void k(Wide w, INPUT(x), out int y<>) {
#include "inner.h"
  REAL r;
#ifdef FAST
  y = JOIN(SA, ME) + GIVEN + SIDE + TOP(w.c);
#endif
}
const int kList[] = {
#include "list.h"
};
static_assert(GIVEN == 7 && __LINE__ == 41, "brcc's own macros reach host code");
)");
  write("inner.h", "#define INNER 1\n#if INNER\ny = x;\n#endif\n");
  write("list.h", "1, 2\n");
  EXPECT_TRUE(printed(compile({"-DGIVEN=7", "-DFAST", "-DDOUBLE", "--cxxflags", "-O2 -DSAME='2+3'"},
                              {"-DSAME=2 + 3", "-DUNRELATED", "-DHOST_ONLY=4"}),
                      ""));
}

TEST_F(Agreement, HeadersThatKernelsDoNotNeedAreLeftToTheHostCompiler) {
  write("inc/hard.h", "#error only for some compilers\n");
  write("inc/clash.h", "#define min(a) oops\n");
  write("inc/idle.h", "struct Unguarded { int a; };\nfloat looks_like_a_stream<3>;\n");
  write("inc/config.h", "#define SCALE 10\n");
  write("k.br",
        "#include <stdio.h>\n#include <hard.h>\n#include <clash.h>\n#include <idle.h>\n"
        "#include <config.h>\n" +
            with_default("SCALE") + "kernel void k(out int y<>) { y = min(SCALE, 99); }\n");
  ASSERT_TRUE(printed(brcc({"-Iinc", "-I/usr/include", "--depfile", "k.d", "k.br"}), ""));
  const std::string source = read("k.cpp");
  EXPECT_EQ(occurrences(source, "min( 10 "), 1) << source;
  EXPECT_EQ(
      occurrences(source, "<stdio.h>\n#include <hard.h>\n#include <clash.h>\n#include <idle.h>"),
      1);
  EXPECT_EQ(occurrences(read("k.d"), "idle.h"), 1);
  EXPECT_EQ(occurrences(read("k.d"), "stdio.h"), 0);
}

TEST_F(Agreement, CMakeGivesKernelsTheTargetsFlags) {
  write("CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.22)
project(Flags CXX)
add_executable(Freshet::brcc IMPORTED)
set_target_properties(Freshet::brcc PROPERTIES IMPORTED_LOCATION ")" FRESHET_BIN_DIR R"(/brcc")
add_library(Freshet::brook INTERFACE IMPORTED)
include(")" FRESHET_SOURCE_DIR R"(/cmake/Kernels.cmake")
add_library(k STATIC)
freshet_add_kernels(k k.br)
target_compile_definitions(k PRIVATE "A=1 + 1" $<$<COMPILE_LANGUAGE:CXX>:B=3> F=9)
target_compile_options(k PRIVATE "SHELL:-D C=4" -UF)
string(APPEND CMAKE_CXX_FLAGS " \"-DD=(6>5)\"")
string(APPEND CMAKE_CXX_FLAGS_DEBUG " -DE=6")
string(APPEND CMAKE_CXX_FLAGS_RELEASE " -DE=7")
)");
  write("k.br", with_default("F") + "kernel void k(out int y<>) { y = A|B|C|D|E|F; }");
  // Make cannot work in a folder with this one's name.
  write_script("build",
               R"(folder=$(mktemp -d) && cp CMakeLists.txt k.br "$folder" && cd "$folder" &&
cmake -G 'Unix Makefiles' -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_COMPILER_WORKS=1 . >&2 &&
make -f CMakeFiles/k.dir/build.make generated/k/k.cpp >&2 && grep 'y =' generated/k/k.cpp | tr -d ' '
rm -r "$folder")");
  const Outcome outcome = execute({path("build")});
  EXPECT_EQ(occurrences(outcome.out, "y=1+1|3|4|(6>5)|6|1;"), 1) << outcome.out << outcome.err;
}

}  // namespace
}  // namespace freshet::test
