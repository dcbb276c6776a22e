// Crews and turned tiles leave the same bytes as the interpreter, and touch no others.
#include "backend/gpu/schedule/crews/choice.h"
#include "gpu/devices.h"
#include "support/random_loops.h"

namespace freshet::test {
namespace {

namespace crews = backend::gpu::schedule::crews;
using backend::gpu::schedule::Strategy;
using backend::gpu::schedule::Tiling;

class Crewed : public OnGpu {
 protected:
  void SetUp() override {
    own_ = open([](backend::gpu::schedule::Limits& limits) { limits.is_nvidia = true; });
    device = own_.get();
    if (device == nullptr) GTEST_SKIP() << "no such device";
  }

  // For the last step.
  plan::Variant variant_of(const KernelPointer& kernel, const Problem& problem) {
    backend::Buffer buffer;
    const plan::Step step = problem.steps({&buffer}).back();
    return device->choose({.kernels = {kernel}}, {&step, 1});
  }

  crews::Crew expect_crewed(const KernelPointer& kernel, const Problem& problem) {
    const plan::Variant variant = variant_of(kernel, problem);
    EXPECT_EQ(Strategy::of(variant).tiling, Tiling::Crews);
    expect_as_interpreted(problem);
    return crews::Crew::of(variant);
  }

 private:
  std::unique_ptr<backend::Device> own_;
};

INSTANTIATE_TEST_SUITE_P(Crews, Crewed,
                         testing::Values(Setting{backend::gpu::Language::Cuda, false},
                                         Setting{backend::gpu::Language::OpenCl, false}),
                         testing::PrintToStringParamName());

std::vector<int32_t> row_starts(uint32_t rows, const std::function<int32_t(uint32_t)>& length) {
  std::vector<int32_t> starts = {0};
  for (uint32_t row = 0; row < rows; row++) starts.push_back(starts.back() + length(row));
  return starts;
}

// The second loop's terms need what the first has found.
TEST_P(Crewed, WalksDenseRowsTwice) {
  const auto kernel = compile(R"(
    kernel void k(float a[][], double v[], int n, out double r<>, out int at<>) {
      int y = instance().x;
      if (y % 7 == 3) return;
      float most = -1000;
      for (int k = 0; k < n; k++) if (a[y][k] > most) { most = a[y][k]; at = k; }
      for (int k = n - 1; k >= 0; k -= 2) r += sqrt(most - a[y][k]) / most * v[k];
    })");
  const plan::Shape space = shape({101});
  Problem problem;
  for (const int trips : {303, 300}) {
    problem.add(kernel, space, {{shape({301, 100}), 3, 1}, {shape({301})}, {space}}, {trips});
  }
  EXPECT_EQ(expect_crewed(kernel, problem).owners, 32U);
}

TEST_P(Crewed, HelpsFewInstancesDownLongColumns) {
  const auto kernel = compile(R"(
    kernel void k(short a[], int width, int n, out float r<>) {
      for (int k = 0; k < n; k++) r = 0.5f * r + (float)a[k * width + instance().y];
    })");
  Problem problem;
  problem.add(kernel, shape({1, 19}), {{shape({19 * 700})}, {shape({1, 19})}}, {19, 701});
  EXPECT_TRUE(expect_crewed(kernel, problem).takes_all);
}

// One tile has a huge row, one has only short ones, and one a row that ends before it starts.
TEST_P(Crewed, StartsHugeRowsFirst) {
  const auto kernel = compile(R"(
    kernel void k(int starts[], uchar columns[], float v[], out float r<>) {
      int row = instance().x;
      for (int e = starts[row]; e < starts[row + 1]; e++) r += v[columns[e]];
    })");
  const uint32_t rows = 2001;
  for (const int32_t huge : {40000, 300}) {
    const std::vector<int32_t> starts = row_starts(rows, [&](uint32_t row) -> int32_t {
      return row == 1500 ? huge : row == 700 ? -5 : row / 256 == 1 ? row % 4 : row * row % 19 + 1;
    });
    const Box columns{shape({static_cast<uint32_t>(starts.back())})};
    Problem problem;
    problem.add(kernel, shape({rows}),
                {{shape({rows + 1})}, columns, {shape({256})}, {shape({rows})}});
    const crews::Crew crew = expect_crewed(kernel, problem.set(0, starts));
    EXPECT_TRUE(crew.has_scouts);
    EXPECT_EQ(crew.has_short_rows, huge == 300);
  }
}

TEST_P(Crewed, TurnsTiles) {
  const auto kernel = compile(R"(
    kernel void k(float2 a[][][], uchar m[][], out float b<>) {
      int3 at = instance().xyz;
      b += a[at.x][at.y][at.z].x * a[at.x][at.y][at.z].y + (at.y > 0 ? m[at.x + 1][at.z - 1] : 1);
    })");
  const plan::Shape space = shape({45, 3, 70});
  Problem problem;
  problem.add(kernel, space, {{shape({70, 3, 45}), 1}, {shape({70, 45})}, {space, 2}});
  EXPECT_EQ(Strategy::of(variant_of(kernel, problem)).tiling, Tiling::Turned);
  expect_as_interpreted(problem);
}

TEST_P(Crewed, RunsRandomLoops) {
  for (int seed = 0; seed < loop_trials(3); seed++) {
    std::mt19937 dice(seed);
    const std::string source = random_loop(dice);
    const uint32_t rows = 3 + dice() % (dice() % 2 == 0 ? 40 : 900);
    const uint32_t mean = 20 + 600 / rows + dice() % (40000 / rows);
    SCOPED_TRACE(fmt::format("seed {}, {} rows of {}: {}", seed, rows, mean, source));
    const auto kernel = compile(source);
    const Box all{shape({rows * mean}), 0, 1};
    Problem problem;
    problem.add(kernel, shape({rows}),
                {{shape({rows + 1})}, all, all, {shape({64})}, {shape({rows})}},
                {static_cast<int32_t>(mean)});
    problem.set(
        0, row_starts(rows, [&](uint32_t) { return dice() % 4 == 0 ? 0 : dice() % (3 * mean); }));
    expect_crewed(kernel, problem);
  }
}

}  // namespace
}  // namespace freshet::test
