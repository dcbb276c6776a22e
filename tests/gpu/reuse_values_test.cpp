// Blocked threads leave the same bytes as the interpreter, and touch no others.
#include "backend/gpu/schedule/reuse/choice.h"
#include "gpu/devices.h"
#include "gpu/reuse_kernels.h"

namespace freshet::test {
namespace {

namespace reuse = backend::gpu::schedule::reuse;

// The same blockings suit every device once it passes for NVIDIA's.
class Blocked : public OnGpu {
 protected:
  void SetUp() override {
    own_ = open([](backend::gpu::schedule::Limits& limits) {
      limits.is_nvidia = true;
      limits.shared_bytes = 32 << 10;
    });
    device = own_.get();
    if (device == nullptr) GTEST_SKIP() << "no such device";
  }

  // `cells` and `fetch` are those of the last step's threads.
  void expect_blocked(const KernelPointer& kernel, const Problem& problem, reuse::Pair cells,
                      std::optional<reuse::Fetch> fetch = {}) {
    backend::Buffer buffer;
    const plan::Step step = problem.steps({&buffer}).back();
    const reuse::Blocking* blocking =
        reuse::blocking_of(device->choose({.kernels = {kernel}}, {&step, 1}));
    ASSERT_NE(blocking, nullptr);
    EXPECT_EQ(blocking->cells, cells);
    EXPECT_EQ(blocking->fetch, fetch.value_or(blocking->fetch));
    expect_as_interpreted(problem);
  }

 private:
  std::unique_ptr<backend::Device> own_;
};

INSTANTIATE_TEST_SUITE_P(Reuse, Blocked,
                         testing::Values(Setting{backend::gpu::Language::Cuda, false},
                                         Setting{backend::gpu::Language::OpenCl, false}),
                         testing::PrintToStringParamName());

// The loops run for no trip, a few, whole chunks, and past the ends of the operands.
TEST_P(Blocked, MultipliesRaggedMatrices) {
  const auto kernel = compile(kProduct);
  const plan::Shape space = shape({251, 125});
  Problem problem;
  for (const int trips : {-3, 11, 32, 45, 141}) {
    problem.add(kernel, space, {{shape({41, 123}), 2, 1}, {shape({249, 43})}, {space, 3}}, {trips});
  }
  expect_blocked(kernel, problem, {8, 16});
}

// Rows are aligned, but runs may start anywhere, or reach past an operand's end.
TEST_P(Blocked, FetchesRuns) {
  const auto kernel = compile(R"(
    kernel void k(float a[][], float b[][], int first, int end, out float c<>) {
      float sum = 0;
      for (int k = first; k < end; k++) sum += a[instance().y][k] * b[k][instance().x];
      c = sum;
    })");
  const plan::Shape space = shape({64, 64});
  Problem problem;
  for (const auto& [first, end] : {std::pair{0, 160}, {-8, 200}, {3, 166}}) {
    problem.add(kernel, space, {{shape({166, 61}), 2}, {shape({58, 170}), 2}, {space}},
                {first, end});
  }
  expect_blocked(kernel, problem, {4, 4}, reuse::Fetch::InRuns);
}

TEST_P(Blocked, MultipliesAlongAShortAxis) {
  const auto kernel = compile(kProduct);
  const plan::Shape space = shape({251, 125});
  Problem problem;
  problem.add(kernel, space, {{shape({41, 123})}, {shape({249, 43})}, {space}}, {45});
  expect_blocked(kernel, problem, {8, 8}, reuse::Fetch::Among);
}

TEST_P(Blocked, MultipliesTransposedMatricesUnderAnEpilogue) {
  const auto kernel = compile(kTransposedProduct);
  const plan::Shape space = shape({124, 61, 2});
  Problem problem;
  problem.add(kernel, space, {{shape({61, 43})}, {shape({124 * 43})}, {space, 4}}, {43});
  expect_blocked(kernel, problem, {4, 4});
}

TEST_P(Blocked, MultipliesByFloatIndices) {
  const auto kernel = compile(kLegacyProduct);
  const plan::Shape space = shape({120, 127});
  Problem problem;
  problem.add(kernel, space, {{shape({37, 127})}, {shape({120, 37})}, {space}}, {37});
  expect_blocked(kernel, problem, {8, 8});
}

TEST_P(Blocked, AttractsBodies) {
  const auto kernel = compile(kBodies);
  Problem problem;
  problem.add(kernel, shape({4099}), {{shape({4099})}, {shape({140})}, {shape({4099})}}, {141});
  expect_blocked(kernel, problem, {1, 1});
}

TEST_P(Blocked, ConvolvesWithAnyRadius) {
  const auto kernel = compile(kConvolution);
  const plan::Shape space = shape({157, 61});
  Problem problem;
  for (const int radius : {0, 2, 8}) {
    problem.add(kernel, space, {{space}, {shape({9, 9})}, {space}}, {radius});
  }
  expect_blocked(kernel, problem, {5, 4});
}

TEST_P(Blocked, ConvolvesByFloatIndicesUnderConditions) {
  const auto kernel = compile(kLegacyConvolution);
  const plan::Shape space = shape({93, 63});
  Problem problem;
  problem.add(kernel, space, {{space}, {shape({5, 5})}, {space}});
  expect_blocked(kernel, problem, {1, 8});
}

// Beyond the last row, the second loop would take billions of trips.
TEST_P(Blocked, StagesInsideAnotherLoopBesideOneThatPartsRows) {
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
  expect_blocked(kernel, problem, {4, 4});
}

}  // namespace
}  // namespace freshet::test
