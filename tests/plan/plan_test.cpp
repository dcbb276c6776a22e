// The plans of small programs, as a user would see them printed.
#include <gtest/gtest.h>

#include "plan/script.h"

namespace freshet::test {
namespace {

class Plans : public testing::Test, protected Script {
 protected:
  Stream a = stream({100, 100});
  Stream b = stream({100, 100});
  Stream c = stream({100, 100});

  template <class Step>
  void loop(int steps, Step step) {
    for (int i = 0; i < steps; i++) {
      step(i);
      std::swap(a, b);
    }
  }
  static Stream inside(const Stream& all, int x = 0, int y = 0) {
    const auto range = [](int shift) { return std::array<uint32_t, 2>{1U + shift, 99U + shift}; };
    return all[{range(y), range(x)}];
  }
};

TEST_F(Plans, EveryWriteMakesAValue) {
  call("heat", {a, b});
  call("set", {1, b[{{0, 1}, {0, 100}}]});
  call("poke", {1, b});
  EXPECT_EQ(graph({b}), R"(
v1 = heat(v0) over <100, 100>
v2 = set(v1[0:1, 0:100]) over <1, 100>
v3 = poke(v2) over <100, 100>
wanted: v3
)");
}

TEST_F(Plans, AChainIsOneLaunchAndUnobservedWorkIsNone) {
  call("twice", {a, c});
  call("twice", {a, b});
  call("add", {a, b, c});
  const Stream sum = stream({1});
  call("total", {c, sum});
  EXPECT_EQ(plan({sum}, {b, c}), R"(
reduce v4 = [twice add total](v0) over <100, 100>
)");
}

TEST_F(Plans, ALoopIsCutIntoTheSweepsThatTheDeviceWants) {
  loop(10, [&](int) { call("heat", {a, b}); });
  EXPECT_EQ(plan({a}), R"(
sweep  v4 = [heat]x4(v0) over <100, 100>
sweep  v8 = [heat]x4(v4) over <100, 100>
sweep  v10 = [heat]x2(v8) over <100, 100>
)");
}

TEST_F(Plans, AnInteriorSweeps) {
  loop(4, [&](int) { call("inner", {a, inside(b)}); });
  EXPECT_EQ(plan({a, b}), R"(
sweep  v4, v5 = [inner]x4(v0, v1) over <100, 100>, 4 lifted
)");
  EXPECT_EQ(scalars().size(), 4) << "its steps share one box";
}

TEST_F(Plans, ABorderIsNotStoredAgainForTheNextSweep) {
  loop(12, [&](int) { call("inner", {a, inside(b)}); });
  EXPECT_EQ(plan({a}, {b}), R"(
sweep  v5 = [inner]x4(v0, v1) over <100, 100>, 4 lifted
sweep  v9 = [inner]x4(v5, v1) over <100, 100>, 4 lifted
sweep  v12, v13 = [inner]x4(v9, v1) over <100, 100>, 4 lifted
)");
}

TEST_F(Plans, ShiftedViewsSweep) {
  loop(4, [&](int) { call("add", {inside(a, -1, 0), inside(a, 0, 1), inside(b)}); });
  EXPECT_EQ(plan({a}), R"(
sweep  v5 = [add]x4(v0, v1) over <100, 100>, 4 lifted
)");
}

TEST_F(Plans, EdgesAndSourcesRideAlong) {
  loop(4, [&](int step) {
    call("heat", {a, b});
    call("set", {step, b[{{0, 1}, {0, 100}}]});
    call("set", {-step, b[{{9, 10}, {9, 10}}]});
  });
  EXPECT_EQ(plan({a}), R"(
sweep  v12 = [heat set set]x4(v0) over <100, 100>, 8 lifted
)");
}

TEST_F(Plans, AGhostRowFromTheOtherSideIsAWrap) {
  loop(2, [&](int) {
    call("heat", {a, b});
    copy(b[{{98, 99}, {0, 100}}], b[{{0, 1}, {0, 100}}]);
  });
  EXPECT_EQ(plan({a}), R"(
sweep  v4 = [heat copy]x2(v0) over <100, 100>, 2 lifted
)");
}

TEST_F(Plans, SmallWritesToAStoredStreamAreMadeInPlaceAndTogether) {
  for (uint32_t y = 0; y < 3; y++) call("set", {1, a[{{y, y + 1}, {0, 100}}]});
  call("poke", {1, a});
  EXPECT_EQ(plan({a}), R"(
v4 takes the place of v0
batch of 3
  map    v4 = set(v4[0:1, 0:100]) over <1, 100>
  map    v4 = set(v4[1:2, 0:100]) over <1, 100>
  map    v4 = set(v4[2:3, 0:100]) over <1, 100>
map    v4 = poke(v4) over <100, 100>
)");
}

TEST_F(Plans, AValueThatIsStillWantedIsCopiedFirst) {
  const Stream all = a;
  call("turn", {all, all[{{0, 1}, {0, 100}}]});
  EXPECT_EQ(plan({a}), R"(
copy   v1 = copy(v0) over <100, 100>
map    v1 = turn(v0, v1[0:1, 0:100]) over <1, 100>
)");
}

TEST_F(Plans, ALoopThatAScalarMakesShortSweeps) {
  loop(2, [&](int) { call("ring", {a, 2, b}); });
  EXPECT_EQ(plan({a}), R"(
sweep  v2 = [ring]x2(v0) over <100, 100>
)");
  loop(2, [&](int) { call("ring", {a, 20, b}); });
  EXPECT_EQ(plan({a}), R"(
map    v1 = ring(v0) over <100, 100>
map    v2 = ring(v1) over <100, 100>
)");
}

TEST_F(Plans, AFlatIndexIsFactored) {
  a = stream({20'000});
  b = stream({20'000});
  loop(4, [&](int) { call("walled", {a, 50, b}); });
  EXPECT_EQ(plan({a}), R"(
sweep  v4 = [walled]x4(v0) over <400, 50>, factored
)");
  loop(4, [&](int) { call("flat", {a, 50, b}); });
  EXPECT_EQ(plan({a}), R"(
sweep  v4 = [flat]x4(v0, v8) over <400, 50>, factored, after 4 maps of its ends
)");
  call("product", {a, 100, b});
  call("twice", {b, b});
  EXPECT_EQ(plan({b}), R"(
map    v2 = [product twice](v0) over <200, 100>, factored
)");
}

TEST_F(Plans, ProducersAreInlinedIntoScaledGathersWhereThatPays) {
  const Stream coarse = stream({50, 50});
  call("twice", {a, b});
  call("add", {a, b, b});
  call("halve", {b, coarse});
  EXPECT_EQ(plan({coarse}, {b}), R"(
map    v3 = [twice add halve](v0, v0) over <50, 50>, 2 inlined
)");
  call("twice", {coarse, coarse});
  call("add", {coarse, a, b});
  EXPECT_EQ(plan({b}), R"(
map    v3 = [twice add](v2, v0) over <100, 100>, 1 inlined
)");
  call("costly", {coarse, coarse});
  call("add", {coarse, a, b});
  EXPECT_EQ(plan({b}), R"(
map    v1 = costly(v0) over <50, 50>
map    v3 = add(v1, v2) over <100, 100>
)");
}

TEST_F(Plans, ProducersAreInlinedIntoReversalsAndIntoTransposesThatCrossNoMoreRows) {
  call("add", {a, b, c});
  call("flip", {c, c});
  EXPECT_EQ(plan({c}), R"(
map    v3 = [add flip](v0, v1) over <100, 100>, 1 inlined
)");
  call("twice", {a, c});
  call("turn", {c, c});
  EXPECT_EQ(plan({c}), R"(
map    v2 = [twice turn](v0) over <100, 100>, 1 inlined
)");
  call("add", {a, b, c});
  call("turn", {c, c});
  EXPECT_EQ(plan({c}), R"(
map    v2 = add(v0, v1) over <100, 100>
map    v3 = turn(v2) over <100, 100>
)");
}

TEST_F(Plans, EachLegOfALevelIsOneSweep) {
  const Stream coarse = stream({50, 50});
  loop(2, [&](int) { call("heat", {a, b}); });
  call("heat", {a, c});
  call("halve", {c, coarse});
  call("costly", {coarse, coarse});
  call("add", {coarse, a, a});
  loop(2, [&](int) { call("heat", {a, b}); });
  EXPECT_EQ(plan({a}), R"(
sweep  v2, v4 = [heat heat heat halve](v0) over <100, 100>, 1 restricted
map    v5 = costly(v4) over <50, 50>
sweep  v8 = [add heat heat](v5, v2) over <100, 100>
)");
}

TEST_F(Plans, SmallCallsThatFollowEachOtherShareALaunch) {
  a = stream({8, 8});
  b = stream({8, 8});
  const Stream coarse = stream({4, 4});
  loop(2, [&](int) { call("heat", {a, b}); });
  call("turn", {a, a});
  call("halve", {a, coarse});
  EXPECT_EQ(plan({coarse}), R"(
chain of 4
  map    v1 = heat(v0) over <8, 8>
  map    v2 = heat(v1) over <8, 8>
  map    v3 = turn(v2) over <8, 8>
  map    v4 = halve(v3) over <4, 4>
)");
}

TEST_F(Plans, APlanIsReplayedWithNewScalarsWhileItsFactsHold) {
  const auto rolled = [&](int width, int first) {
    loop(2, [&](int step) { call("roll", {a, width, first + step, b}); });
    return plan({a});
  };
  const std::string swept = rolled(100, 0);
  EXPECT_FALSE(was_replayed());
  EXPECT_EQ(rolled(100, 7), swept);
  EXPECT_TRUE(was_replayed());
  EXPECT_EQ(scalars(), (std::vector<uint64_t>{7, 8}));
  EXPECT_NE(rolled(50, 7), swept);
  EXPECT_FALSE(was_replayed());
  EXPECT_EQ(rolled(100, 9), swept);
  EXPECT_TRUE(was_replayed());
}

TEST_F(Plans, StepsNeedNoScalarForTheSizeThatKeepsThemOffTheEdges) {
  const auto fenced = [&](int width, int first) {
    loop(2, [&](int step) { call("fenced", {a, width, first + step, b}); });
    plan({a});
    return scalars();
  };
  EXPECT_EQ(fenced(100, 0), (std::vector<uint64_t>{0, 1}));
  EXPECT_EQ(fenced(100, 7), (std::vector<uint64_t>{7, 8}));
  EXPECT_TRUE(was_replayed());
  EXPECT_EQ(fenced(50, 7), (std::vector<uint64_t>{50, 7, 50, 8}));
}

TEST_F(Plans, AnUpdateThatGathersFromItsOwnStreamReadsItAsAnInputAndNeedsNoCopy) {
  call("detour", {a, a});
  EXPECT_EQ(plan({a}), R"(
map    v1 = detour(v0, v0) over <100, 100>
)");
}

TEST_F(Plans, ButASmallOneRunsAsItWasRecorded) {
  a = stream({8, 8});
  call("detour", {a, a});
  EXPECT_EQ(plan({a}), R"(
map    v1 = detour(v0, v0) over <8, 8>, after a copy
)");
}

TEST_F(Plans, AFlatTransposeIsFactored) {
  a = stream({1 << 20});
  b = stream({1 << 20});
  call("turn_flat", {a, 1024, b});
  EXPECT_EQ(plan({b}), R"(
map    v1 = turn_flat(v0) over <1024, 1024>, factored
)");
}

TEST_F(Plans, LongRowsAreKeptFromAReduction) {
  const auto sum_of_rows = [&](uint32_t length) {
    const Stream sums = stream({5000});
    const Stream all = stream({1});
    call("add_row", {stream({5000, length}), static_cast<int>(length), sums});
    call("total", {sums, all});
    return plan({all});
  };
  EXPECT_EQ(sum_of_rows(100), R"(
map    v1 = add_row(v0) over <5000>
reduce v2 = total(v1) over <5000>
)");
  EXPECT_EQ(sum_of_rows(3), R"(
reduce v2 = [add_row total](v0) over <5000>
)");
}

TEST_F(Plans, SmallCallsOfAnyLengthShareAPlan) {
  const auto chain = [&](uint32_t length) {
    const Stream line = stream({length});
    call("twice", {line, line});
    call("twice", {line, line});
    return plan({line});
  };
  chain(10);
  EXPECT_EQ(chain(77), R"(
map    v2 = [twice]x2(v0) over <77>
)");
  EXPECT_TRUE(was_replayed());
}

}  // namespace
}  // namespace freshet::test
