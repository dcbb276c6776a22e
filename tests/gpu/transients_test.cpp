// Which streams a launch marks as the first to leave the cache.
#include <gtest/gtest.h>

#include <array>

#include "backend/gpu/workspace.h"

namespace freshet::test {
namespace {

using backend::gpu::Transients;
using plan::Address;

TEST(Transients, AreTheBuffersThatTheNextLaunchLeftAlone) {
  const auto [p, q, r, x] =
      std::array<Address, 4>{{{nullptr, 0}, {nullptr, 256}, {nullptr, 512}, {nullptr, 768}}};
  const auto turning = std::make_shared<uint32_t>();
  const auto stepping = std::make_shared<uint32_t>();
  Transients transients;
  transients.note_launch(std::array{p, r, q}, turning);
  transients.note_launch(std::array{q, x, r}, stepping);
  transients.note_launch(std::array{q, r, p}, turning);
  EXPECT_EQ(*turning, 0b001);
  EXPECT_EQ(*stepping, 0b010);

  transients.note_launch(std::array{q}, nullptr);
  transients.note_launch(std::array{x}, nullptr);
  EXPECT_EQ(*turning, 0b110);
  EXPECT_EQ(*stepping, 0b010);
}

}  // namespace
}  // namespace freshet::test
