// What the host is told of the library, generic kernels, enums, and BrookGPU's forms.
#include <gtest/gtest.h>

#include "lang/load.h"
#include "lang/translate.h"

namespace freshet::lang {
namespace {

using Strings = std::vector<std::string>;

Translation accepted(const std::string& text) {
  Translation translation = translate(text, "test.br");
  EXPECT_EQ(render(translation.diagnostics), "");
  EXPECT_NO_THROW(load(translation.embedded_source));
  return translation;
}

template <class Item>
Strings each(const std::vector<Item>& items, std::string Item::* member) {
  Strings values;
  for (const Item& item : items) values.push_back(item.*member);
  return values;
}

std::string text_of(const Translation& translation, ByteRange range) {
  return translation.files.at(0).text.substr(range.begin, range.end - range.begin);
}

bool embeds(const Translation& translation, std::string_view text) {
  return translation.embedded_source.find(text) != std::string::npos;
}

TEST(Library, CostsOnlyWhatIsUsedAndIsHiddenFromTheHost) {
  const Translation translation = accepted(R"(
#include <freshet/std/random.br>
#include "freshet/std/random.br"
kernel void k(out uint4 o<>) { o = philox(o, 1); })");
  EXPECT_TRUE(embeds(translation, "uint4 philox("));
  EXPECT_FALSE(embeds(translation, "Random"));
  EXPECT_EQ(each(translation.kernels, &KernelSignature::name), Strings{"k"});
  EXPECT_TRUE(translation.functions.empty() && translation.generics.empty());
  ASSERT_EQ(translation.files.size(), 1);
  EXPECT_EQ(text_of(translation, translation.files[0].kernels.at(0)),
            "#include <freshet/std/random.br>");
}

TEST(Library, YieldsToTheProgramsKernelsButKeepsCallingItsOwn) {
  const Translation translation = accepted(R"(
    #include <freshet/std/random.br>
    struct Mine { int n; };
    kernel Mine philox(uint4 counter, uint2 key) { return (Mine){1}; }
    kernel void mulhi(out Mine mine) { mine.n = 2; }
    kernel void k(out Random random<>, out float o<>) { o = philox(1, 2).n + random_normal(random); })");
  EXPECT_EQ(each(translation.structs, &HostStruct::name), (Strings{"Mine", "Random"}));
}

TEST(Generics, AreOfferedIfTheirTypesFollowFromStreams) {
  const Translation translation = accepted(R"(
    const int kUsed = 2;
    struct Plain { float x; };
    struct Rich { void method(); };
    template <class T> kernel T helper(T a) { T parts[] = {a, kUsed}; return parts[1]; }
    template <class A, class B> kernel void convert(A a<>, out B b<>) { b = helper(a); }
    template <int N> kernel void times(int a<>, out int b<>) { b = N * a; }
    kernel void fill(out int a<>) { a = 1; }
    kernel void fill(out float a<>) { a = 1; }
    template <class T> T reduce(T a) { return a; })");
  EXPECT_EQ(each(translation.generics, &KernelSignature::entry),
            (Strings{"convert", "fill", "fill#2"}));
  EXPECT_EQ(translation.generics[0].type_params, (Strings{"A", "B"}));
  EXPECT_EQ(each(translation.structs, &HostStruct::name), Strings{"Plain"});
  const std::string cut = text_of(translation, translation.files[0].kernels.at(0));
  EXPECT_TRUE(cut.starts_with("template <class T> kernel") && cut.ends_with("a = 1; }")) << cut;
  EXPECT_NO_THROW(load_with_entry(*load(translation.embedded_source), "convert<int2, float2>"));
}

TEST(Enums, ReachTheHostIfAParameterNamesThem) {
  const Translation translation = accepted(R"(
    enum Private { kHidden };
    enum Size : unsigned char { kSmall = 3, kLarge };
    typedef enum { kLeft = -1, kRight = 1 } Side;
    struct Box { Size size; };
    kernel void k(Side side, Box box, out int o<>) { o = kHidden; })");
  EXPECT_EQ(each(translation.structs, &HostStruct::definition),
            (Strings{"typedef enum { kLeft = -1, kRight = 1, } Side;",
                     "enum Size : unsigned char { kSmall = 3, kLarge = 4, };",
                     "typedef struct Box { Size size; } Box;"}));
}

TEST(Signatures, CoverIteratorsPushesResultsAndPrototypes) {
  const Translation translation = accepted(R"(
    kernel void k(iter float2 at<>, vout[2] fixed4 v<>, out float plain) { push(v); }
    kernel int2 pair(int a) { return a; }
    kernel float lerp(float a) { return a; }
    kernel void elsewhere(float<>, out float b<>);
    kernel void unusable(Unknown a<>, float b[size(2)]);
    float lerp(float, float, float);
    iter float2 ramp<2, 3>= iter(float2(0, 0), float2(1, 1));)");
  const std::vector<ParamSignature>& params = translation.kernels.at(0).params;
  EXPECT_TRUE(params[0].is_iter && params[0].kind == ParamKind::Input && !params[0].is_plain);
  EXPECT_TRUE(params[1].kind == ParamKind::Vout && params[1].type == "fixed4");
  EXPECT_TRUE(params[2].is_plain);
  EXPECT_EQ(each(translation.functions, &KernelSignature::result), Strings{"int2"});
  EXPECT_EQ(each(translation.prototypes, &KernelSignature::name), Strings{"elsewhere"});
  const StreamDeclaration& ramp = translation.files[0].streams.at(0);
  EXPECT_TRUE(ramp.is_iterator);
  EXPECT_EQ(text_of(translation, ramp.declarators[0].bounds), "float2(0, 0), float2(1, 1)");
}

TEST(Encodings, OneThatCannotBeReadIsNamed) {
  using std::string_literals::operator""s;
  for (const std::string& text : {"k\0e\0"s, "\0k\0e"s, "k\0\0\0"s})
    EXPECT_EQ(translate(text, "test.br").diagnostics.at(0).cure, "save it as UTF-8");
  EXPECT_EQ(translate("kernel void k(out int o<>) { \0 }"s, "test.br").diagnostics.at(0).message,
            "expected an expression, not '?'");
}

}  // namespace
}  // namespace freshet::lang
