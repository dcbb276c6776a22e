#include <gtest/gtest.h>

#include <vector>

// In declarations.br.
std::vector<int> declared_at_file_scope();
std::vector<int> declared_in_a_list(int n);
int declared_static();
std::vector<int> declared_with_other_types();
const char* not_a_declaration(int a, int b, int c);
int line_of_this_function();

namespace {

TEST(Declarations, AtFileScopeWithMacroExtents) {
  EXPECT_EQ(declared_at_file_scope(), (std::vector{100, 101, 102, 110, 111, 112}));
}

TEST(Declarations, InCommaListsAndAsParameters) {
  EXPECT_EQ(declared_in_a_list(3), (std::vector{1, 2, 3, 2, 12, 7}));
}

TEST(Declarations, StaticOnesKeepTheirContents) {
  const int first = declared_static();
  EXPECT_EQ(declared_static(), first + 1);
}

TEST(Declarations, OfStructsTypedefsAndTwoWordTypes) {
  EXPECT_EQ(declared_with_other_types(), (std::vector{5, 6, 120, 4}));
}

TEST(HostCode, PassesThroughLineForLine) {
  EXPECT_STREQ(not_a_declaration(1, 2, 0), "float x<3>; kernel void k() {");
  EXPECT_EQ(line_of_this_function(), 75);
}

}  // namespace
