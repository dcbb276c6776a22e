// Kernels that nest far more deeply than device compilers and small threads allow by themselves.
#include <freshet/module.h>
#include <pthread.h>

#include "support/streams.h"

namespace freshet::test {
namespace {

constexpr int kCases = 270;
constexpr int kParentheses = 900;

std::string deep_source() {
  std::string source = "kernel void k(int a<>, int g[], out int o<>) { switch (a) {";
  for (int i = 0; i < kCases; i++) {
    source += "case " + std::to_string(i) + ": o = g[" + std::to_string(i + 1) + "]; break;";
  }
  return source +
         "default: for (int i = kCases; i < a; i++) { if (i == 280) break; o += g[i]; } }" +
         "o = " + std::string(kParentheses, '(') + "-o" + std::string(kParentheses, ')') + "; }";
}

void* call_deep_kernel(void* /*unused*/) {
  const Module module(deep_source(), {.defines = {"kCases=" + std::to_string(kCases)}});
  const auto numbers = upload(counting(300));
  const brook::Stream<int> found{300};
  EXPECT_TRUE(module.kernel("k")(numbers, numbers, found)) << module.log();
  EXPECT_TRUE(holds(found, [](int a) {
    int sum = a < kCases ? a + 1 : 0;
    for (int i = kCases; i < std::min(a, 280); i++) sum += i;
    return -sum;
  }));
  return nullptr;
}

TEST(Depth, ALongSwitchCompilesFromASmallThread) {
  upload(counting(1)).finish();  // opening a device takes what stack its vendor likes
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, size_t{384} << 10);
  pthread_t thread{};
  ASSERT_EQ(pthread_create(&thread, &attributes, call_deep_kernel, nullptr), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

}  // namespace
}  // namespace freshet::test
