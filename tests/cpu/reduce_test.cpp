#include "backend/cpu/runner.h"
#include "cpu/harness.h"
#include "ir/builder.h"

namespace freshet::test {
namespace {

using Reduce = CpuTest;

constexpr std::string_view kFloatSum = "reduce void k(float a<>, reduce float r<>) { r += a; }";

// Spaces and targets that take each of the routes, in each rank.
std::vector<Scene> reductions() {
  const std::vector<std::pair<plan::Shape, plan::Shape>> shapes = {
      {shape({1}), shape({1})},
      {shape({7}), shape({1})},
      {shape({257}), shape({1})},
      {shape({70001}), shape({1})},
      {shape({90}), shape({90})},
      {shape({9}), shape({9})},
      {shape({900}), shape({300})},
      {shape({33, 29}), shape({1})},
      {shape({1100, 3}), shape({1, 3})},
      {shape({1100, 70}), shape({1100, 1})},
      {shape({53, 67, 2}), shape({53, 1, 2})},
      {shape({45, 20, 5}), shape({45, 1, 1})},
      {shape({37, 3, 35}), shape({37, 3, 1})},
      {shape({3, 4000}), shape({3, 1})},
      {shape({3, 700}), shape({1, 700})},
      {shape({66, 38}), shape({33, 19})},
      {shape({180, 400}), shape({90, 200})},
      {shape({40, 6, 20}), shape({40, 2, 2})},
      {shape({6, 4, 9, 20}), shape({2, 2, 3, 2})}};
  std::vector<Scene> scenes;
  for (const auto& [space, target] : shapes) {
    scenes.push_back(
        {.space = space, .shapes = {{"r", target}}, .margin = scenes.size() % 2 == 0 ? 0U : 5U});
  }
  return scenes;
}

// Long enough to go abreast, on processors that do.
Scene long_rows() { return {shape({560'001, 2}), {{"r", shape({1, 2})}}}; }

// The same reduction of a + 0 * x, which also stores each element. It has other strides to follow,
// and its double makes the gang narrower.
KernelPtr with_producer(const ir::Kernel& sum) {
  ir::Kernel kernel = sum;
  ir::Builder builder(kernel);
  const uint32_t copy = kernel.add_param({"copy", ir::Role::Output, ir::Layout::of(ir::Type::F32)});
  const ir::Value x = builder.convert(ir::Type::F64, builder.position(0));
  const ir::Value zero = builder.mul(x, builder.real(ir::Type::F64, 0));
  ir::Value& element = kernel.body.yields[0];
  element = builder.add(element, builder.convert(ir::Type::F32, zero));
  builder.write(copy, 0, element);
  return std::make_shared<ir::Kernel>(kernel);
}

TEST_F(Reduce, SumsInEveryShape) {
  expect_agreement("reduce void k(int a<>, reduce int r<>) { r += a; }", reductions());
  expect_agreement("reduce void k(uchar3 a<>, reduce uchar3 r<>) { r += a; }", reductions());
}

TEST_F(Reduce, KeepsOrder) {
  // Composes the maps x -> a.x * x + a.y, whose odd factors never forget an operand.
  const std::string_view source = R"(reduce void k(uint2 a<>, reduce uint2 r<>) {
      r = uint2(r.x * a.x, r.y * a.x + a.y);
    })";
  ASSERT_FALSE(simplified(source)->reduction->commutative);
  std::vector<Scene> scenes = reductions();
  for (Scene& scene : scenes) {
    scene.contents["a"] = [](ir::Type type, uint64_t element, uint32_t field) {
      return noise(type, element, field) * 2 + 1;
    };
  }
  expect_agreement(source, scenes);
}

TEST_F(Reduce, FoldsStructsWithBranchesAndArguments) {
  expect_agreement(R"(typedef struct { char tag; double key; int rank; } Entry;
    reduce void k(Entry a<>, int weights[], int bias, reduce Entry r<>) {
      if (weights[a.rank] + bias > weights[r.rank] + bias) r = a;
    })",
                   reductions());
}

TEST_F(Reduce, HasOneTreeForEachShape) {
  const KernelPtr sum = simplified(kFloatSum);
  const KernelPtr fused = with_producer(*sum);
  const auto one_thread = open_cpu(1);
  const auto many_threads = open_cpu(5);
  std::vector<Scene> scenes = reductions();
  scenes.push_back({shape({301, 1003})});
  scenes.push_back(long_rows());
  for (Scene& scene : scenes) {
    scene.margin = 0;
    const Call expected(sum, scene);
    expected.run(*one_thread);
    scene.margin = 3;
    const Call call(fused, scene);
    call.run(*many_threads);
    std::vector<double> got = call.values("r");
    std::vector<double> wanted = expected.values("r");
    std::erase(got, 0);  // the margins
    std::erase(wanted, 0);
    EXPECT_EQ(got, wanted);
    EXPECT_EQ(call.values("copy"), call.values("a"));
  }
}

TEST_F(Reduce, HasOneTreeForEveryInstructionSet) {
  const KernelPtr sum = simplified(kFloatSum);
  const Call expected(sum, long_rows());
  expected.run(cpu_device());
  for (backend::Device* device : cpu_devices()) {
    const Call call(sum, long_rows());
    call.run(*device);
    EXPECT_EQ(call.values("r"), expected.values("r"));
  }
}

TEST_F(Reduce, TakesColumnsDownInAFewTiles) {
  using namespace backend::cpu;
  static std::vector<uint64_t> rows_of_tiles;
  const KernelPtr sum = simplified(kFloatSum);
  const Executable recorder{{*sum, kAvx2.instruction_set()},
                            nullptr,
                            [](const Tile* tile) { rows_of_tiles.push_back(tile->rows); },
                            {}};
  for (const uint32_t margin : {0, 5}) {
    const Call call(sum, {shape({200, 32}), {{"r", shape({200, 1})}}, {}, margin});
    const plan::Step step = call.step();
    std::vector<std::byte> results(200 * sizeof(float));
    Runner runner;
    runner.bind(recorder, step);
    rows_of_tiles.clear();
    runner.run_down(0, 200, 32, 200, results.data());
    EXPECT_EQ(rows_of_tiles, (std::vector<uint64_t>{1, 31, 1, 31}));
  }
}

TEST_F(Reduce, SumsManyFloatsAccurately) {
  // A plain loop would stop growing at 2^21. The elements are made in the kernel, to save memory.
  ir::Kernel kernel = *simplified(kFloatSum);
  kernel.body = {};
  kernel.body.yields = {ir::Builder(kernel).real(ir::Type::F32, 0.1)};
  const Call call(std::make_shared<ir::Kernel>(kernel),
                  {.space = shape({1 << 26}), .shapes = {{"a", shape({1})}}});
  call.run(cpu_device());
  EXPECT_NEAR(call.values("r")[0] / (1 << 26), 0.1, 0.1 * 1e-6);
}

}  // namespace
}  // namespace freshet::test
