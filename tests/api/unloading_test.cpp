// The code of modules that have gone is freed, which nothing but the sanitizers may notice.
#include <string>

#include "freshet/module.h"
#include "support/streams.h"

namespace freshet::test {
namespace {

Kernel adding(int number) {
  return Module("kernel void add(int a<>, out int b<>) { b = a + " + std::to_string(number) + "; }")
      .kernel("add");
}

TEST(Unloading, KeepsRecipesQueuedCallsAndKernelsThatAreHeld) {
  const auto start = upload(counting(8192));
  const auto recipe = blank<int>(8192);
  const auto result = blank<int>(8192);
  const Kernel held = adding(1);
  adding(10)(start, recipe);
  held(recipe, result);
  result.finish();
  adding(100)(result, result);
  for (int number = 1000; number < 1070; number++) ASSERT_TRUE(adding(number));
  held(result, result);
  adding(10)(result, result);
  EXPECT_TRUE(holds(recipe, counting(8192, 10)));
  EXPECT_TRUE(holds(result, counting(8192, 122)));
}

}  // namespace
}  // namespace freshet::test
