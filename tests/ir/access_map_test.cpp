// The operations on access maps, against the elements that small maps really touch.
#include "ir/analysis/access_map.h"

#include <gtest/gtest.h>

#include <random>

#include "ir/touched.h"

namespace freshet::ir {
namespace {

constexpr int kRandomMaps = 1500;

class RandomMaps {
 public:
  int between(int low, int high) { return low + static_cast<int>(random_() % (high - low + 1)); }
  Extents extents() {
    return {static_cast<uint32_t>(between(1, 6)), static_cast<uint32_t>(between(1, 4)), 1, 1};
  }

  AccessMap map(const Extents& space, const Extents& operand) {
    AccessMap result = AccessMap::unknown(space, operand);
    for (uint32_t axis = 0; axis < 2; axis++) {
      const int low = between(-3, 4);
      const bool loops = between(0, 4) == 0;
      result.subscripts[axis] = {.axis = between(0, 3) == 0 ? 1 - axis : axis,
                                 .scale = between(0, 1) == 0 ? 1 : between(-2, 3),
                                 .step = loops ? between(-2, 2) : 0,
                                 .trips = loops ? between(1, 3) : 1,
                                 .offsets = {low, low + std::max(between(-3, 2), 0)},
                                 .divisor = std::max(between(-2, 3), 1),
                                 .border = static_cast<Border>(between(0, 4))};
    }
    return result;
  }

 private:
  std::mt19937 random_{16};
};

bool is_inside(const Box& box, const Extents& element) { return box.covers({element, {}}); }

TEST(AccessMap, AnImageHoldsAllThatItsInstancesTouch) {
  RandomMaps random;
  for (int i = 0; i < kRandomMaps; i++) {
    const Extents space = random.extents();
    const AccessMap map = random.map(space, random.extents());
    Box box;
    for (uint32_t axis = 0; axis < 2; axis++) {
      box.origin[axis] = random.between(0, static_cast<int>(space[axis]) - 1);
      box.shape.extents[axis] = random.between(1, static_cast<int>(space[axis] - box.origin[axis]));
    }
    const std::optional<Box> image = map.image(box);
    for (const Extents& position : positions_of(space)) {
      if (!is_inside(box, position)) continue;
      const std::set<Extents> elements = touched(map, position);
      EXPECT_LE(elements.size(), map.fan_out()) << print(map);
      for (const Extents& element : elements) {
        ASSERT_TRUE(image && is_inside(*image, element)) << print(map);
      }
    }
  }
}

TEST(AccessMap, ACompositionTouchesAllThatBothStepsReach) {
  RandomMaps random;
  for (int i = 0; i < kRandomMaps; i++) {
    const Extents space = random.extents();
    const Extents between = random.extents();
    const AccessMap first = random.map(space, between);
    const AccessMap then = random.map(between, i % 2 == 0 ? between : random.extents());
    const AccessMap both = compose(first, then);
    for (const Extents& position : positions_of(space)) {
      const std::set<Extents> claimed = touched(both, position);
      for (const Extents& middle : touched(first, position)) {
        ASSERT_TRUE(std::ranges::includes(claimed, touched(then, middle)))
            << print(first) << " then " << print(then) << " is not " << print(both);
      }
    }
  }
}

TEST(AccessMap, ATransposeNamesEveryInstanceThatTouchesAnElement) {
  RandomMaps random;
  for (int i = 0; i < kRandomMaps; i++) {
    const Extents space = random.extents();
    const AccessMap map = random.map(space, i % 2 == 0 ? space : random.extents());
    const AccessMap back = transpose(map);
    for (const Extents& position : positions_of(space)) {
      for (const Extents& element : touched(map, position)) {
        ASSERT_TRUE(touched(back, element).contains(position)) << print(map) << print(back);
      }
    }
  }
}

AccessMap line(uint32_t positions, uint32_t elements, const Subscript& subscript) {
  AccessMap map = AccessMap::unknown({positions, 1, 1, 1}, {elements, 1, 1, 1});
  map.subscripts[0] = subscript;
  return map;
}

TEST(AccessMap, TheUsualMapsLoseNothing) {
  const AccessMap restriction = line(50, 100, {.scale = 2, .offsets = {0, 1}});
  const AccessMap resize = line(100, 50, {.scale = 1, .divisor = 2});
  const AccessMap stencil =
      line(100, 100, {.scale = 1, .offsets = {-1, 1}, .border = Border::Clamp});
  const AccessMap roll = line(100, 100, Subscript::shift(0, 3, Border::Wrap));
  const AccessMap view = AccessMap::view({{10}, {{100, 1, 1, 1}}}, {200, 1, 1, 1});
  EXPECT_EQ(print(transpose(restriction)), "(x / 2)");
  EXPECT_EQ(print(transpose(resize)), "(2x + [0, 1])");
  EXPECT_EQ(print(transpose(roll)), "(x - 3 wrapped)");
  EXPECT_EQ(print(transpose(view)), "(x - 10)");
  EXPECT_EQ(print(compose(restriction, resize)), "(x)");
  EXPECT_EQ(print(compose(restriction, stencil)), "(2x + [-1, 2] clamped)");
  EXPECT_EQ(print(compose(restriction, view)), "(2x + [10, 11])");
  EXPECT_EQ(print(compose(roll, roll)), "(x + 6 wrapped)");
  EXPECT_EQ(stencil.image({{0}, {{10, 1, 1, 1}}}), (Box{{0}, {{11, 1, 1, 1}}}));
  EXPECT_EQ(restriction.image({{5}, {{10, 1, 1, 1}}}), (Box{{10}, {{20, 1, 1, 1}}}));
  EXPECT_EQ(transpose(view).image({{0}, {{10, 1, 1, 1}}}), std::nullopt);
}

}  // namespace
}  // namespace freshet::ir
