// Blocked threads leave the same bytes as the interpreter, and touch no others.
#include "gpu/devices.h"
#include "gpu/reuse_kernels.h"
#include "plan/grid/reuse/choice.h"

namespace freshet::test {
namespace {

namespace reuse = plan::grid::reuse;

// The cells of the threads that the device runs the last step with.
reuse::Pair cells_of(const backend::Device& device, const KernelPointer& kernel,
                     const Problem& problem) {
  backend::Buffer buffer;
  const plan::Step step = problem.steps({&buffer}).back();
  const reuse::Blocking* blocking =
      reuse::blocking_of(device.choose({.kernels = {kernel}}, {&step, 1}));
  return blocking != nullptr ? blocking->cells : reuse::Pair{};
}

// A cramped device's groups are too small for any blocking.
#define EXPECT_BLOCKED(kernel, problem, ...)                                 \
  if (GetParam().is_cramped) GTEST_SKIP() << "nothing is blocked";           \
  EXPECT_EQ(cells_of(*device, kernel, problem), (reuse::Pair{__VA_ARGS__})); \
  expect_as_interpreted(problem)

// The loops run for no trip, part of a chunk, whole chunks, and past the ends of the operands.
TEST_P(OnGpu, ReuseMultipliesRaggedMatrices) {
  const auto kernel = compile(kProduct);
  const plan::Shape space = shape({251, 125});
  Problem problem;
  for (const int trips : {-3, 0, 5, 8, 32, 45}) {
    problem.add(kernel, space, {{shape({41, 123}), 2, 1}, {shape({249, 43})}, {space, 3}}, {trips});
  }
  EXPECT_BLOCKED(kernel, problem, 8, 8);
}

TEST_P(OnGpu, ReuseMultipliesTransposedMatricesUnderAnEpilogue) {
  const auto kernel = compile(kTransposedProduct);
  const plan::Shape space = shape({124, 61, 2});
  Problem problem;
  problem.add(kernel, space, {{shape({61, 43})}, {shape({124 * 43})}, {space, 4}}, {43});
  EXPECT_BLOCKED(kernel, problem, 4, 4);
}

TEST_P(OnGpu, ReuseMultipliesByFloatIndices) {
  const auto kernel = compile(kLegacyProduct);
  const plan::Shape space = shape({120, 127});
  Problem problem;
  problem.add(kernel, space, {{shape({37, 127})}, {shape({120, 37})}, {space}}, {37});
  EXPECT_BLOCKED(kernel, problem, 4, 8);
}

TEST_P(OnGpu, ReuseAttractsBodies) {
  const auto kernel = compile(kBodies);
  Problem problem;
  problem.add(kernel, shape({4099}), {{shape({4099})}, {shape({140})}, {shape({4099})}}, {141});
  EXPECT_BLOCKED(kernel, problem, 1, 1);
}

TEST_P(OnGpu, ReuseConvolvesWithAnyRadius) {
  const auto kernel = compile(kConvolution);
  const plan::Shape space = shape({157, 61});
  Problem problem;
  for (const int radius : {0, 1, 4}) {
    problem.add(kernel, space, {{space}, {shape({9, 9})}, {space}}, {radius});
  }
  EXPECT_BLOCKED(kernel, problem, 5, 4);
}

TEST_P(OnGpu, ReuseConvolvesByFloatIndicesUnderConditions) {
  const auto kernel = compile(kLegacyConvolution);
  const plan::Shape space = shape({93, 63});
  Problem problem;
  problem.add(kernel, space, {{space}, {shape({5, 5})}, {space}});
  EXPECT_BLOCKED(kernel, problem, 1, 8);
}

// Beyond the last row, the second loop would take billions of trips.
TEST_P(OnGpu, ReuseStagesInsideAnotherLoopBesideOneThatPartsRows) {
  const auto kernel = compile(R"(
    kernel void k(uchar a[][], int b[][], int n, int last, out int c<>) {
      int x = instance().x, y = instance().y, sum = 0;
      for (int round = 0; round < n; round++) {
        for (int k = round; k < 9 * n; k += 2) sum = sum * 3 + a[y][k] * b[k][x];
      }
      for (int k = y; k != last; k++) sum = sum * 5 + b[k][x];
      c = sum;
    })");
  const plan::Shape space = shape({126, 59});
  Problem problem;
  problem.add(kernel, space, {{space}}, {3, 58});
  EXPECT_BLOCKED(kernel, problem, 4, 4);
}

}  // namespace
}  // namespace freshet::test
