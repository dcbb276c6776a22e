#include "lang/translate.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <random>

#include "lang/literal.h"
#include "lang/load.h"

namespace freshet::lang {
namespace {

Translation accepted(const std::string& text) {
  Translation translation = translate(text, "test.br");
  EXPECT_EQ(render(translation.diagnostics), "");
  return translation;
}

std::string repeat(const std::string& text, int times) {
  std::string result;
  while (times-- > 0) result += text;
  return result;
}

TEST(Signatures, SpellTypesForTheHost) {
  const Translation translation = accepted(R"(
    typedef float4 Colour;
    kernel int helper() { return 1; }
    kernel void k(unsigned n, wchar_t text<8>, Colour out out<>, uchar table[2][3], long g[][3], out bool s[]) {}
    reduce void sum(double a<>, reduce double r) { r += a; })");
  ASSERT_EQ(translation.kernels.size(), 2);
  std::vector<std::tuple<std::string, ParamKind, std::string, uint32_t>> params;
  for (const ParamSignature& param : translation.kernels[0].params)
    params.emplace_back(param.name, param.kind, param.type, param.rank);
  EXPECT_EQ(params, (decltype(params){{"n", ParamKind::Constant, "unsigned int", 0},
                                      {"text", ParamKind::Input, "wchar_t", 0},
                                      {"out", ParamKind::Output, "float4", 0},
                                      {"table", ParamKind::Gather, "unsigned char", 2},
                                      {"g", ParamKind::Gather, "long", 2},
                                      {"s", ParamKind::Scatter, "bool", 1}}));
  EXPECT_EQ(translation.kernels[0].params[3].sizes, (std::vector<uint32_t>{2, 3}));
  EXPECT_TRUE(translation.kernels[0].params[4].sizes.empty());
  EXPECT_TRUE(translation.kernels[1].is_reduction);
  EXPECT_EQ(translation.kernels[1].params[1].kind, ParamKind::Reduce);
}

TEST(Signatures, BringTheirStructs) {
  const Translation translation = accepted(R"(
    const int kCount = 2;
    struct Unused { int x; };
    struct Inner { uint id; };
    typedef struct Tag { Inner inner[kCount]; struct { float2 at; } place; } Outer, *Handle;
    kernel void k(out Outer o<>) { Unused local; })");
  ASSERT_EQ(translation.structs.size(), 2);
  EXPECT_EQ(translation.structs[0].definition, "typedef struct Inner { unsigned int id; } Inner;");
  EXPECT_EQ(translation.structs[1].definition,
            "typedef struct Tag { Inner inner[2]; struct { float2 at; } place; } Outer, *Handle;");
  EXPECT_EQ(translation.kernels[0].params[0].type, "Outer");
}

TEST(EmbeddedSource, HoldsOnlyWhatKernelsUse) {
  const Translation translation = accepted(
      "const int size = compute();\n"
      "const int kUsed = 2;\n"
      "#define MINUS(x) -x\n"
      "kernel void k(int size, out int o<>) { o=-MINUS(size) * kUsed; }\n"
      "int main() { return size; }\n");
  EXPECT_EQ(translation.embedded_source,
            "#line 2 \"test.br\"\nconst int kUsed = 2;\n\n"
            "kernel void k(int size, out int o<>) { o=- -    size  * kUsed; }\n");
  EXPECT_EQ(accepted(translation.embedded_source).embedded_source.substr(0, 40),
            translation.embedded_source.substr(0, 40));
  EXPECT_NE(load(translation.embedded_source), nullptr);
}

TEST(EmbeddedSource, KeepsAPredefinedNameThatTheProgramTook) {
  const Translation translation =
      accepted("#undef M_PI\nconst float M_PI = 3;\nkernel void k(out float o<>) { o = M_PI; }");
  EXPECT_TRUE(translation.embedded_source.starts_with("#undef M_PI\n#line 2"));
  EXPECT_NE(load(translation.embedded_source), nullptr);
}

TEST(EmbeddedSource, NamesAFileOnce) {
  EXPECT_EQ(accepted("kernel void k(out int o<>) {" + repeat("\n", 20) + "}").embedded_source,
            "#line 1 \"test.br\"\nkernel void k(out int o<>) {\n#line 21\n}\n");
}

TEST(Literals, EscapesEndWhereCSays) {
  EXPECT_EQ(read_string({.text = R"("\0611\u00411\x0041")"}), "11A1A");
}

TEST(EmbeddedSource, FindsDeclarationsAmongModernCpp) {
  const Translation translation = accepted(R"(
    template <class T = int> auto twice(T x) -> T { return 2 * x; }
    auto lambda = [](int x) { return x; };
    struct Widget { Widget() : a{1}, b(2) {} bool operator==(const Widget&) const; int a, b; };
    bool operator<(Widget, Widget) { return true; }
    namespace other { const int kSide = unknown(); }
    extern "C" { using Real = double; }
    namespace { constexpr int kSide = 3; }
    kernel void k(out Real o<>) { std::uint8_t a[kSide]; o = later(); }
    kernel Real later() { return 1; })");
  EXPECT_EQ(translation.kernels.at(0).params.at(0).type, "double");
}

class Includes : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(folder_); }

  std::string write(const std::string& name, const std::string& text) {
    const std::filesystem::path path = folder_ / name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text;
    return path;
  }

  std::string folder(const std::string& name) const { return folder_ / name; }

 private:
  std::filesystem::path folder_ = testing::TempDir() + "freshet lang é " + std::to_string(getpid());
};

TEST_F(Includes, FollowQuotedNamesOnly) {
  write("lib/cell.h",
        "#pragma once\nstruct Cell { int x; };\nkernel int get(Cell c) { return c.x; }");
  write("lib/system.h", "#error never read");
  write("main.h", std::string(kGeneratedMark) + "\n#error stale");
  write("body.h", "o.x = get(o);");
  const std::string main = write(
      "main.br",
      "#include <system.h>\n#include \"main.h\"\n#include \"cell.h\"\n#include \"lib\\cell.h\"\n"
      "kernel void k(out Cell o<>) {\n#include \"body.h\"\n}");
  const Translation translation = translate_file(main, {.include_dirs = {folder("lib")}});
  ASSERT_EQ(render(translation.diagnostics), "");
  ASSERT_EQ(translation.files.size(), 3);
  EXPECT_EQ(translation.files[0].inclusions.size(), 2);
  EXPECT_EQ(translation.files[0].kernels.size(), 3);
  EXPECT_EQ(translation.files[1].kernels.size(), 1);
  EXPECT_FALSE(translation.structs.at(0).in_main_file);
  EXPECT_EQ(translation.structs.at(0).path, folder("lib/cell.h"));
  EXPECT_NE(load(translation.embedded_source), nullptr);
}

TEST_F(Includes, ErrorsNameTheHeader) {
  const std::string header = write("bad.h", "\nkernel int f() { return x; }");
  const Translation translation = translate_file(write("main.br", "#include \"bad.h\""));
  ASSERT_EQ(translation.diagnostics.size(), 1);
  EXPECT_EQ(translation.diagnostics[0].file, header);
  EXPECT_EQ(translation.diagnostics[0].line, 2);
  EXPECT_EQ(translation.diagnostics[0].column, 25);
  EXPECT_THROW(translate_file(folder("absent.br")), CompileError);
  EXPECT_THROW(translate_file(folder("")), CompileError);
}

TEST(Limits, DeepInputIsALocatedError) {
  constexpr int kDeep = 20'000;
  const auto in_kernel = [](const std::string& body) {
    return "kernel void k(out int o<>) {" + body + "}";
  };
  std::string constants = "const float c0 = 1;";
  std::string calls = in_kernel("o = f0();");
  for (int i = 0; i < kDeep; ++i) {
    constants += "const float c" + std::to_string(i + 1) + " = c" + std::to_string(i) + ";";
    calls += "kernel int f" + std::to_string(i) + "() { return f" +
             std::to_string((i + 1) % kDeep) + "(); }";
  }
  const std::vector<std::pair<std::string, std::string_view>> cases = {
      {in_kernel("o = " + repeat("(", kDeep)), "nesting-limit"},
      {in_kernel(repeat("{", kDeep)), "nesting-limit"},
      {in_kernel(repeat("if (o) ", kDeep)), "nesting-limit"},
      {in_kernel(repeat("o = ", kDeep)), "nesting-limit"},
      {in_kernel(repeat("o + ", kDeep)), "nesting-limit"},
      {in_kernel("o" + repeat(".x", kDeep)), "nesting-limit"},
      {in_kernel(repeat("struct { ", kDeep)), "nesting-limit"},
      {in_kernel("int a = " + repeat("{", kDeep)), "nesting-limit"},
      {in_kernel(repeat("if (o) return;", kDeep)), "nesting-limit"},
      {in_kernel("int a" + repeat("[1]", kDeep) + ";"), "array-size"},
      {constants + in_kernel("o = c20000;"), "nesting-limit"},
      {calls, "inline-limit"},
      {"#if " + repeat("(", kDeep) + "\n#endif", "bad-condition"},
      {"#define F(x) x\n" + repeat("F(", 1000) + repeat(")", 1000), "expansion-limit"},
  };
  for (const auto& [text, name] : cases) {
    const std::vector<Diagnostic> diagnostics = translate(text, "test.br").diagnostics;
    EXPECT_GT(std::ranges::count(diagnostics, name, &Diagnostic::name), 0) << text.substr(0, 60);
  }
}

TEST(Limits, LargeInputIsALocatedError) {
  const std::string name(100'000, 'x');
  const std::string many =
      "\n#define B A A A A A A A A\n#define C B B B B B B B B\n" + repeat("C ", 64);
  const std::string kernel = "kernel void k(out int o<>) {";
  const std::vector<std::pair<std::string, std::string_view>> cases = {
      {std::string(4'000'001, ';'), "file-limit"},
      {"#define A " + name + many, "expansion-limit"},
      {"#line 1 \"" + name + "\"\n#define A __FILE__" + many, "expansion-limit"},
      {kernel + repeat("{ int a[65536]; }", 64) + "}", "inline-limit"},
  };
  for (const auto& [text, problem] : cases) {
    const std::vector<Diagnostic> diagnostics = translate(text, "test.br").diagnostics;
    ASSERT_EQ(diagnostics.size(), 1) << text.substr(0, 60);
    EXPECT_EQ(diagnostics[0].name, problem);
  }
}

// A damaged program is either refused with located errors or accepted with source that loads.
TEST(Limits, DamagedProgramsNeverCrash) {
  const std::string program = R"(
    #define AT(a, i) a[(i) + 1]
    enum { N = 2 }; typedef struct Tag { float2 v[N]; bool b; } S; const S kS[] = {{1, 2, 3, 4, 1}};
    kernel float f(float g[], out S s<>) { s = kS[0]; return AT(g, s.v[1].x); }
    kernel void k(float a<>, float g[], out S o<>) {
      float t[2] = {a, sizeof(S)};
      for (int i = 0; i < N; i++) switch (i) { case 0: continue; default: o.b = a ? f(t, o) : 'x'; }
      do { o.v[0].yx += (float2)indexof(a) * float2(1, 2); } while (!any(o.v[1] > 0));
    }
    #if N > 1
    int main() { float s<1, 2>, *p; }
    #endif
  )";
  accepted(program);
  std::mt19937 random(1);
  for (int round = 0; round < 3000; ++round) {
    std::string text = program;
    for (uint32_t edits = 1 + random() % 2; edits > 0; --edits) {
      const size_t from = random() % program.size();
      const std::string piece = program.substr(from, random() % 8);
      const size_t to = random() % text.size();
      text.replace(to, random() % 8, piece);
    }
    const Translation translation = translate(text, "test.br");
    for (const Diagnostic& diagnostic : translation.diagnostics)
      ASSERT_GT(diagnostic.line, 0) << text;
    if (translation.ok()) {
      ASSERT_NO_THROW(load(translation.embedded_source)) << text;
    }
  }
}

}  // namespace
}  // namespace freshet::lang
