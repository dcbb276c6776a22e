// What is found in the host's C++, and what is left alone.
#include <gtest/gtest.h>

#include "lang/translate.h"

namespace freshet::lang {
namespace {

using Strings = std::vector<std::string>;

HostFile scan(const std::string& text) {
  const Translation translation = translate(text, "test.br");
  EXPECT_EQ(render(translation.diagnostics), "");
  return translation.files.at(0);
}

std::string text_of(const HostFile& file, ByteRange range) {
  return file.text.substr(range.begin, range.end - range.begin);
}

Strings streams_in(const std::string& text) {
  const HostFile file = scan(text);
  Strings found;
  for (const StreamDeclaration& stream : file.streams) found.push_back(text_of(file, stream.range));
  return found;
}

Strings kernels_in(const std::string& text) {
  const HostFile file = scan(text);
  Strings found;
  for (const ByteRange kernel : file.kernels) found.push_back(text_of(file, kernel));
  return found;
}

TEST(Streams, AreFoundWhereverTheyMayBeDeclared) {
  EXPECT_EQ(streams_in(R"(
    float global<10>;
    #define DECLARE(name) float name<4>;
    void prototype(float4 a<>, int n, Cell (**p)<>, float<>);
    void f(const unsigned char (*q)<>) {
      static struct Cell cells<(n), W * 2>;
      switch (n) { case 1: ns::Cell c<n >> 1>; }
    #ifdef _WIN32
      unsigned bits<f(1, 2)>;
    #endif
    })"),
            (Strings{"float global<10>", "float name<4>", "float4 a<>", "Cell (**p)<>", "float<>",
                     "const unsigned char (*q)<>", "static struct Cell cells<(n), W * 2>",
                     "ns::Cell c<n >> 1>", "unsigned bits<f(1, 2)>"}));
}

TEST(Streams, AreDescribedInFull) {
  const HostFile file = scan("static unsigned char *p = f(1, 2), a<h + 1, w>, (*b)<>;");
  ASSERT_EQ(file.streams.size(), 1);
  const StreamDeclaration& list = file.streams[0];
  EXPECT_EQ(list.qualifiers, "static");
  EXPECT_EQ(list.element, "unsigned char");
  EXPECT_FALSE(list.is_parameter);
  ASSERT_EQ(list.declarators.size(), 3);
  EXPECT_FALSE(list.declarators[0].is_stream);
  EXPECT_EQ(text_of(file, list.declarators[0].range), "*p = f(1, 2)");
  EXPECT_EQ(list.declarators[1].name, "a");
  ASSERT_EQ(list.declarators[1].extents.size(), 2);
  EXPECT_EQ(text_of(file, list.declarators[1].extents[0]), "h + 1");
  EXPECT_EQ(list.declarators[2].pointer_depth, 1);
}

TEST(Streams, AreNotSeenInOrdinaryCpp) {
  EXPECT_EQ(streams_in(R"cpp(
              template <class T, int N>
              struct Box : public Base<T>, virtual Other<N>, Third {};
              template class Box<int, 1>;
              extern template struct Box<float, 2>;
              template <>
              constexpr int size<int> = 4;
              template <class T>
              void g(const vector<T>, std::less<>, less<>)
                requires Small<T>;
              struct A {
                friend class Box<int, 1>;
                typedef Box<int, 1> B;
              };
              int f() {
                vector<int> v;
                a<b> c;
                bool x = a<b, y = c> d;
                auto p = new Box<int, 1>;
                h(x * pi<float>, not same<A, B>, [](Box<int, 1>) {});
                const char* s = R"(; float a<10>;)";  // ; float b<10>;
                for (int i = 0; i < n; i++)
                  if (i)
                    return value<int>;
                  else
                    throw error<int>;
              })cpp"),
            Strings{});
}

TEST(Kernels, AreCutOutInEveryForm) {
  const Strings kernels = {"kernel void a(float s<>, out float o<>) { if (s) { o = s; } }",
                           "void kernel b(float out o<>) { o = 1; }",
                           "reduce kernel void c(float s<>, reduce float r) { r += s; }",
                           "static kernel Cell d() { Cell x; return x; }",
                           "kernel float prototype(float x);"};
  std::string text = "struct Cell { int x; };;\n";
  for (const std::string& kernel : kernels) text += kernel + "\nUNKNOWN_MACRO(1)\n";
  EXPECT_EQ(kernels_in(text), kernels);
  EXPECT_EQ(streams_in(text), Strings{});
}

TEST(Kernels, AreNotSeenInOrdinaryCpp) {
  EXPECT_EQ(kernels_in(R"(
    struct kernel { int reduce(int); };
    static kernel make(int n);
    kernel instance(3);
    float reduce(float a, float b) { return std::reduce(a, b); }
    namespace image { const float kernel[9] = {}; })"),
            Strings{});
}

TEST(Kernels, LeaveTheirDirectivesBehind) {
  EXPECT_EQ(
      kernels_in("kernel void k(out int o<>) { o =\n#ifdef A\n1\n#else\n2\n#endif\n; } int x;"),
      (Strings{"kernel void k(out int o<>) { o =", "1", "2", "; }"}));
}

TEST(Kernels, AreCutFromSkippedBranchesToo) {
  EXPECT_EQ(
      kernels_in(
          "#ifdef A\nint x; kernel void k(out int o<>) {\n#if B\no = 1;\n#endif\n} int y;\n#endif"),
      (Strings{"kernel void k(out int o<>) {", "o = 1;", "}"}));
}

TEST(Kernels, MayComeFromMacros) {
  EXPECT_EQ(kernels_in("#define FILL(T) kernel void fill_##T(out T o<>) { o = 1; }\n"
                       "#define BOTH FILL(int) FILL(uint)\nFILL( float ) int x; BOTH"),
            (Strings{"FILL( float )", "BOTH"}));
}

TEST(Structs, KeepTheVariablesDeclaredWithThem) {
  const HostFile file =
      scan("struct A { int x; } origin; typedef struct { A a; } B; kernel void k(out B o<>) {}");
  ASSERT_EQ(file.structs.size(), 2);
  EXPECT_EQ(text_of(file, file.structs[0].range), "{ int x; }");
  EXPECT_EQ(text_of(file, file.structs[1].range), "typedef struct { A a; } B;");
}

}  // namespace
}  // namespace freshet::lang
