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
