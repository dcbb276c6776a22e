#include "sandbox.h"

namespace freshet::test {
namespace {

using Headers = Sandbox;

TEST_F(Headers, ThatIncludeEachOtherAreNotPastedWithoutEnd) {
  constexpr int kLevels = 40;
  const auto include = [](int level) { return "#include \"" + std::to_string(level) + ".h\"\n"; };
  write("0.h", "#pragma once\nkernel void k(out int o<>) { o = 1; }\nint host_code;\n");
  for (int level = 1; level <= kLevels; level++) {
    write(std::to_string(level) + ".h", "#pragma once\n" + include(level - 1) + include(level - 1));
  }
  write("k.br", include(kLevels));
  ASSERT_TRUE(printed(brcc({"-oout", "k.br"}), ""));
  EXPECT_EQ(occurrences(read("out.cpp"), "int host_code;"), 32);
}

TEST_F(Headers, ArePastedIfTheHostCompilerCouldNotReadThem) {
  write("comment.h", "// a\u00a0b\n/* \u200b */ const char* in_comment = \"\u00a0\";\n");
  write("code.h", "int\u00a0in_code;\n");
  write("wide.h", std::string_view("\xff\xfeW\0i\0d\0e\0;\0", 12));
  write("k.br", "#include \"comment.h\"\n#include \"code.h\"\n#include \"wide.h\"\n");
  ASSERT_TRUE(printed(brcc({"k.br"}), ""));
  EXPECT_EQ(occurrences(read("k.cpp"), "in_comment"), 0);
  EXPECT_EQ(occurrences(read("k.cpp"), "int in_code;"), 1);
  EXPECT_EQ(occurrences(read("k.cpp"), "Wide;"), 1);
}

TEST_F(Headers, WithoutAGuardArePastedEveryTime) {
  write("each.h", "float NAME<4>;\n");
  std::string source;
  for (int i = 0; i < 100; i++) {
    source += "#undef NAME\n#define NAME s" + std::to_string(i) + "\n#include \"each.h\"\n";
  }
  write("k.br", source);
  ASSERT_TRUE(printed(brcc({"-oout", "k.br"}), ""));
  EXPECT_EQ(occurrences(read("out.cpp"), "NAME = ::brook::stream::create<float>(4)"), 100);
}

}  // namespace
}  // namespace freshet::test
