// The interpreter judges the other back ends, so its own tests have their values written out.
#include "cpu/harness.h"
#include "ir/evaluate.h"

namespace freshet::test {
namespace {

using Values = std::vector<double>;

uint64_t counting(ir::Type type, uint64_t element, uint32_t /*field*/) {
  return ir::integer_bits(type, static_cast<int64_t>(element));
}

// The output `r` when the parameter `a` counts from 0.
Values interpret(std::string_view source, plan::Shape space, plan::Shape a, plan::Shape r) {
  const Call call(lowered(source),
                  {.space = space, .shapes = {{"a", a}, {"r", r}}, .contents = {{"a", counting}}});
  call.run(check_device());
  return call.values("r");
}

Values resized(plan::Shape from, plan::Shape to) {
  return interpret("kernel void k(int a<>, out int r<>) { r = a; }", to, from, to);
}

TEST(Check, ResizesInputs) {
  EXPECT_EQ(resized(shape({5}), shape({7})), (Values{0, 0, 1, 2, 2, 3, 4}));
  EXPECT_EQ(resized(shape({7}), shape({3})), (Values{0, 2, 4}));
  EXPECT_EQ(resized(shape({100000}), shape({100001})).back(), 99999);
}

TEST(Check, AlignsTheSlowestAxes) {
  EXPECT_EQ(resized(shape({3}), shape({2, 3})), (Values{0, 0, 1, 1, 2, 2}));
  EXPECT_EQ(resized(shape({4, 3}), shape({3})), (Values{0, 4, 8}));
}

TEST(Check, GivesThePositionInAResizedInput) {
  EXPECT_EQ(interpret("kernel void k(int a<>, out float r<>) { r = indexof(a).x; }", shape({4}),
                      shape({2}), shape({4})),
            (Values{0, 0, 1, 1}));
}

TEST(Check, ClampsEachAxisOfAGather) {
  EXPECT_EQ(interpret("kernel void k(int a[][], out int r<>) { r = a[9][instance().x - 1]; }",
                      shape({5}), shape({3, 2}), shape({5})),
            (Values{3, 3, 4, 5, 5}));
}

TEST(Check, LoopsWithValuesThatTradePlaces) {
  EXPECT_EQ(interpret(R"(kernel void k(int a<>, out int r<>) {
      int p = 0, q = 1;
      for (int i = 0; i < a; i++) { int sum = p + q; p = q; q = sum; }
      r = p;
    })",
                      shape({8}), shape({8}), shape({8})),
            (Values{0, 1, 1, 2, 3, 5, 8, 13}));
}

TEST(Check, FoldsEachBlockInOrder) {
  const std::string_view join_digits = R"(reduce void k(int a<>, reduce int r<>) {
      for (int rest = a; rest > 0; rest /= 10) r *= 10;
      r += a;
    })";
  EXPECT_EQ(interpret(join_digits, shape({8}), shape({8}), shape({1})), Values{1234567});
  EXPECT_EQ(interpret(join_digits, shape({4, 2}), shape({4, 2}), shape({2, 1})),
            (Values{145, 2367}));
}

TEST(Check, SumsFloatsInPairs) {
  const Call call(lowered("reduce void k(float a<>, reduce float r<>) { r += a; }"),
                  {.space = shape({300000}), .contents = {{"a", every(0.1)}}});
  call.run(check_device());
  EXPECT_NEAR(call.values("r")[0], 30000, 0.01);
}

}  // namespace
}  // namespace freshet::test
