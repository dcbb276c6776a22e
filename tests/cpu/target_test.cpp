#include "backend/cpu/target.h"

#include <gtest/gtest.h>

namespace freshet::test {
namespace {

std::string features_used(const char* triple, const char* reported) {
  return backend::cpu::Target{triple, "neoverse-v2", reported}
      .without_unreported_features()
      .features;
}

TEST(HostTarget, UsesScalableVectorsOnlyIfTheyAreReported) {
  constexpr const char* kArm = "aarch64-unknown-linux-gnu";
  EXPECT_EQ(features_used(kArm, "+neon,+crc"), "+neon,+crc,-sve,-sve2");
  EXPECT_EQ(features_used(kArm, ""), "-sve,-sve2");
  EXPECT_EQ(features_used(kArm, "+sve,+neon"), "+sve,+neon,-sve2");
  EXPECT_EQ(features_used(kArm, "+sve2,+sve"), "+sve2,+sve");
  EXPECT_EQ(features_used("x86_64-pc-linux-gnu", "+avx2"), "+avx2");
}

}  // namespace
}  // namespace freshet::test
