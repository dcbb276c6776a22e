#include "lang/preprocessor.h"

#include <gtest/gtest.h>

namespace freshet::lang {
namespace {

// The tokens with a space between each two, or the diagnostics.
std::string expand(std::string text, const Options& options = {}) {
  Sources sources;
  Reporter reporter(sources);
  Preprocessed result;
  try {
    preprocess({std::move(text), "test.br", &options}, sources, reporter, result);
  } catch (const Abandoned&) {
    result.tokens.clear();
  }
  std::string spelt = render(reporter.take());
  for (const Token& token : result.tokens)
    spelt.append(spelt.empty() ? "" : " ").append(token.text);
  return spelt;
}

TEST(Lexer, SplitsTheTokensOfCpp) {
  EXPECT_EQ(expand("a<<=b>>c->d...e::f"), "a <<= b >> c -> d ... e :: f");
  EXPECT_EQ(expand("1.e+5f+.5-1'000"), "1.e+5f + .5 - 1'000");
  EXPECT_EQ(expand(R"(L'\''u8"a\"//b"x)"), R"(L'\'' u8"a\"//b" x)");
  EXPECT_EQ(expand("R\"x(\n#error )\" /* )x\" a"), "R\"x(\n#error )\" /* )x\" a");
  EXPECT_EQ(expand("a/* \xe9 */b// c \\\n d\ne"), "a b e");
  EXPECT_EQ(expand("ker\\\r\nnel +\\\n="), "kernel +=");
}

TEST(Lexer, ReadsFilesHoweverTheyWereSaved) {
  EXPECT_EQ(expand("\xef\xbb\xbf#define A 1\r\nA"), "1");
  EXPECT_EQ(expand("#define A 1\rA\r__LINE__\x1a"), "1 3");
  EXPECT_EQ(expand(std::string("\xff\xfe"
                               "a\0 \0\xe9\0",
                               8)),
            "a é");
  EXPECT_EQ(expand(std::string("\xfe\xff\0a\xd8\x3d\xde\x00", 8)), "a😀");
  EXPECT_EQ(expand("kernel\u00a0void 1\u00a0x"), "kernel void 1 x");
  EXPECT_EQ(expand(""), "");
}

TEST(Lexer, DecodesWideTextOrNamesIt) {
  EXPECT_EQ(expand(std::string("\xff\xfe\0\0a\0\0\0", 8)), "a");
  for (const std::string& damaged :
       {std::string("\xfe\xff\xd8\x3d\0a", 6), std::string("\xff\xfex\0y", 5)})
    EXPECT_NE(expand(damaged).find("UTF-16"), std::string::npos);
}

TEST(Lexer, TakesPastedBlanksAsTheyLook) {
  EXPECT_EQ(expand("a\u2003b\u202fc\u3000d\xa0z"), "a b c d z");
  EXPECT_EQ(expand("\u200bfl\u00adoat x +\u2060= 1\ufeff0"), "float x += 10");
  EXPECT_EQ(expand("\u200b#define A 1 \\\u00a0\n + 2\nA"), "1 + 2");
  EXPECT_EQ(expand("\u00a0\"\u00a0\u200b\u201c\"\u00a0R\"(\n\u00a0)\""),
            "\"\u00a0\u200b\u201c\" R\"(\n\u00a0)\"");
  EXPECT_EQ(expand("voil\u00e0 \u00ed"), "voil\u00e0 \u00ed");  // whose bytes end in A0 and AD
}

TEST(Lexer, NamesPastedPunctuation) {
  for (const auto& [text, part] :
       {std::pair{"y = x\u20131;", "1:6: error: a typographic dash (U+2013)"},
        {"f(\u201chi\u201d)", "a curly quote (U+201C)"},
        {"#include \u201ca.h\u201d", "a curly quote"},
        {"#if A\u22642\n#endif", "retype it as <="},
        {"2\u00d73", "a multiplication sign"},
        {"f(\x93hi\x94)", "(byte 0x93)"},
        {"x\uff1b", "a full-width character"}}) {
    EXPECT_NE(expand(text).find(part), std::string::npos) << expand(text);
  }
  EXPECT_EQ(expand("// \u201c\n#if 0\n\u2013\n#endif\na"), "a");
}

TEST(Macros, AreRescannedButNotRecursive) {
  EXPECT_EQ(expand("#define A B + 1\n#define B A * 2\nA B"), "A * 2 + 1 B + 1 * 2");
  EXPECT_EQ(expand("#define F(x) x F(x)\nF(F(1))"), "1 F ( 1 ) F ( 1 F ( 1 ) )");
  EXPECT_EQ(expand("#define G F\n#define F(x) [x]\nG(1) G + F\n(2)"), "[ 1 ] F + [ 2 ]");
  EXPECT_EQ(expand("#define F (x)\n#define N() 0\nF N() N"), "( x ) 0 N");
  EXPECT_EQ(expand("#define A 1\nA\n#undef A\nA"), "1 A");
}

TEST(Macros, PasteAndStringise) {
  const std::string macros =
      "#define P(a, b) a ## b\n#define J(a, b) P(a, b)\n#define N 4\n#define S(x) #x\n";
  EXPECT_EQ(expand(macros + "P(float, N) J(float, N) J(J(a, N), N)"), "floatN float4 a44");
  EXPECT_EQ(expand(macros + "x P(, b) P(a, ) P(, ) P(1 +, = 2)"), "x b a 1 += 2");
  EXPECT_EQ(expand(macros + R"(S( N  + "\n" ))"), R"("N + \"\\n\"")");
}

TEST(Macros, TakeVariableArguments) {
  EXPECT_EQ(expand("#define F(a, ...) a(__VA_ARGS__)\nF(f, 1, (2, 3)) F(g)"),
            "f ( 1 , ( 2 , 3 ) ) g ( )");
  EXPECT_EQ(expand("#define F(a, rest...) f(a, ##rest)\nF(1) F(1, 2)"), "f ( 1 ) f ( 1 , 2 )");
  EXPECT_EQ(expand("#define F(...) f(0 __VA_OPT__(,) __VA_ARGS__)\nF() F(1)"),
            "f ( 0 ) f ( 0 , 1 )");
}

TEST(Macros, ComeFromTheCommandLine) {
  EXPECT_EQ(expand("A B C(2)", {.defines = {"A", "B=x=y", "C(n)=n*n"}}), "1 x = y 2 * 2");
}

TEST(Conditionals, Evaluate) {
  const auto holds = [](const std::string& test) {
    return expand("#define TWO 2\n#if " + test + "\n1\n#else\n0\n#endif");
  };
  EXPECT_EQ(holds("1 + TWO * 3 == 7 && !UNKNOWN"), "1");
  EXPECT_EQ(holds("defined TWO && !defined(THREE)"), "1");
  EXPECT_EQ(holds("-1 < 0u"), "0");
  EXPECT_EQ(holds("0 ? 1 / 0 : 'a' == 97"), "1");
  EXPECT_EQ(holds("(1 << 40) > 0xffffffff"), "1");
}

TEST(Conditionals, NestAndSkipAnything) {
  EXPECT_EQ(
      expand("#if 0\n#if (\ndon't\n#else\na\n#endif\n#elif 1\nb\n#elif (\nc\n#else\nd\n#endif"),
      "b");
  EXPECT_EQ(expand("#define F(x) [x]\nF(1\n#ifdef F\n+ 2\n#endif\n)"), "[ 1 + 2 ]");
}

TEST(Conditionals, LeaveToTheHostWhatOnlyItKnows) {
  EXPECT_EQ(expand("#if !__has_include(<span>)\n#error old\n#endif\na"), "a");
  EXPECT_EQ(expand("#include <limits.h>\n#if PATH_MAX < 9\n#error short\n#endif\na"), "a");
}

}  // namespace
}  // namespace freshet::lang
