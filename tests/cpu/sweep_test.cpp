// That a sweep gives the bits of its steps run one by one on the interpreter, however it is tiled.
#include "backend/cpu/sweep/tiles.h"

#include <fmt/format.h>

#include <random>
#include <set>
#include <utility>

#include "cpu/harness.h"
#include "ir/print.h"
#include "ir/simplify.h"
#include "ir/splice.h"
#include "ir/verify.h"
#include "plan/stages.h"
#include "support/stencil_form.h"

namespace freshet::test {
namespace {

using namespace backend::cpu;
using Sweeps = CpuTest;

constexpr std::string_view kNext = "next_";

// Kernels that take turns. An output called next_a is what the following steps get as a, and each
// step has scalars and targets of its own.
class Chain {
 public:
  Chain(const std::vector<std::string>& sources, size_t length) {
    for (size_t i = 0; i < length; i++) {
      ir::Kernel step = *simplified(sources[i % sources.size()]);
      for (ir::Param& param : step.params) {
        if (param.role == ir::Role::Scalar || param.role == ir::Role::Target)
          param.name += std::to_string(i);
      }
      steps_.push_back(std::make_shared<ir::Kernel>(std::move(step)));
    }
  }

  KernelPtr joined() const {
    std::vector<ir::Kernel> stencils;
    for (const KernelPtr& step : steps_) {
      plan::Extents space = {1, 1, 1, 1};
      std::fill_n(space.begin(), step->params.front().rank, 99);
      stencils.push_back(step->reduction ? *step : stencil_form(*step, space, UINT64_MAX, nullptr));
    }
    std::vector<const ir::Kernel*> stages;
    std::vector<ir::Tap> taps;
    std::map<std::string, int16_t> operands;
    std::map<std::string, int16_t> writers;
    for (const ir::Kernel& stencil : stencils) {
      stages.push_back(&stencil);
      const std::map<std::string, int16_t> earlier = writers;
      for (const ir::Param& param : stencil.params) {
        if (param.role == ir::Role::Scalar) continue;
        ir::Tap& tap = taps.emplace_back();
        if (param.role == ir::Role::Output) {
          writers[param.name.substr(kNext.size())] = static_cast<int16_t>(taps.size() - 1);
        } else if (earlier.contains(param.name)) {
          tap.from = earlier.at(param.name);
        } else {
          tap.operand = operands.emplace(param.name, operands.size()).first->second;
        }
      }
    }
    auto next = static_cast<int16_t>(operands.size());
    for (const auto& [name, tap] : writers) taps[tap].store = next++;
    return std::make_shared<ir::Kernel>(ir::simplify(ir::splice(stages, taps)));
  }

  // The bits of each output's last contents, and of each total by the tree that it has alone.
  std::map<std::string, std::vector<uint64_t>> stepped(Scene scene) const {
    std::map<std::string, std::vector<uint64_t>> outputs;
    for (const KernelPtr& step : steps_) {
      const Call call(step, scene);
      call.run(step->reduction ? cpu_device() : check_device());
      for (const ir::Param& param : step->params) {
        if (param.role == ir::Role::Target) outputs[param.name] = call.bits(param.name);
        if (param.role != ir::Role::Output) continue;
        outputs[param.name] = call.bits(param.name);
        scene.contents[param.name.substr(kNext.size())] =
            [bits = outputs[param.name], fields = param.layout.fields.size()](
                ir::Type, uint64_t element, uint32_t field) {
              return bits[element * fields + field];
            };
      }
    }
    return outputs;
  }

 private:
  std::vector<KernelPtr> steps_;
};

// Caches that make one tile, a few, and the smallest that there can be.
const std::vector<backend::Device*>& devices() {
  static const auto& all =
      *new std::vector<backend::Device*>{open_cpu(1).release(), open_cpu(3, 0, 24 << 10).release(),
                                         cpu_devices().back(), open_cpu(2, 0, 0).release()};
  return all;
}

void expect_agreement(const Chain& chain, const std::vector<plan::Shape>& spaces) {
  const KernelPtr sweep = chain.joined();
  ASSERT_NE(ir::print(*sweep).find("neighbour"), std::string::npos);
  for (const Phase& phase : split_into_phases(*sweep).phases) ir::verify(phase.kernel, "phases");
  std::vector<std::unique_ptr<backend::Program>> programs;
  for (backend::Device* device : devices()) {
    programs.push_back(
        device->build({plan::LaunchKind::Sweep, {sweep}}, {}, backend::Effort::Compile));
  }
  for (const plan::Shape& space : spaces) {
    Scene scene{.space = space, .shapes = {{"table", shape({7})}}};
    const auto expected = chain.stepped(scene);
    for (size_t i = 0; i < 2 * programs.size(); i++) {
      scene.guards_start = i % 2 != 0;
      const Call call(sweep, scene);
      call.run(*devices()[i / 2], *programs[i / 2]);
      for (const auto& [name, bits] : expected) {
        ASSERT_TRUE(call.bits(name) == bits)
            << name << " on device " << i / 2 << " over " << testing::PrintToString(space.extents);
      }
    }
  }
}

std::vector<plan::Shape> grids() {
  return {shape({1, 1}),  shape({2, 3}),    shape({1, 40}),   shape({70, 1}),
          shape({17, 9}), shape({128, 24}), shape({131, 37}), shape({200, 5})};
}

// A kernel whose body knows its position (x, y, z) and the extents (w, h, d) of its stream a.
std::string kernel(std::string_view params, std::string_view body) {
  return fmt::format(R"(kernel void k({}) {{
      int x = instance().x, y = instance().y, z = instance().z;
      int w = extents(a).x, h = extents(a).y, d = extents(a).z;
      {}
    }})",
                     params, body);
}

const std::string kHeat = kernel(
    "float a[][], float s, out float next_a<>",
    "next_a = 0.2f * (a[y][x] + a[y - 1][x] + a[y + 1][x] + a[y][x - 1] + a[y][x + 1]) + s;");

TEST_F(Sweeps, StopAtEdges) {
  for (const size_t length : {1, 2, 7, 16}) expect_agreement(Chain({kHeat}, length), grids());
}

TEST_F(Sweeps, WrapBytesDiagonally) {
  const std::string life = kernel("uchar a[][], out uchar next_a<>", R"(
      int sum = 0;
      for (int i = -1; i <= 1; i++)
        for (int j = -1; j <= 1; j++) sum += a[(y + h + i) % h][(x + w + j) % w];
      next_a = (uchar)(sum * 3 + a[y][x]);)");
  expect_agreement(Chain({life}, 5), grids());
}

TEST_F(Sweeps, GiveHalosTheirWrappedPosition) {
  const std::string step =
      kernel("uint4 a[][], uint2 r<>, int t, out uint4 next_a<>, out uint2 next_r<>", R"(
      next_r = r.yx * 747796405u + (uint)(x + 1000 * y);
      next_a = a[y][x];
      if (((x + y + t) & 1) != 0) {
        next_a = a[(y + h - 1) % h][x].yzwx + a[(y + 1) % h][x] + a[y][(x + w - 1) % w] +
                 a[y][(x + 1) % w] * next_r.x;
      })");
  expect_agreement(Chain({step}, 4), grids());
}

TEST_F(Sweeps, TakeLopsidedNeighbourhoodsAndMixedEdges) {
  const std::string_view params = "double a[][], out double next_a<>";
  for (const char* body : {"next_a = a[y + 2][(x + 3) % w] - 0.5 * a[y - 1][x];",
                           "next_a = a[(y + 1) % h][x - 8] - 0.5 * a[y][x + 1];",
                           "next_a = a[y - 2][(x + 1) % w] - 0.5 * a[(y + 1) % h][x - 2];",
                           "next_a = a[y + 1][x - 1];"}) {
    SCOPED_TRACE(body);
    expect_agreement(Chain({kernel(params, body)}, 3), grids());
  }
}

TEST_F(Sweeps, CarryCoefficientsAndEarlierLevels) {
  const std::string wave =
      kernel("float a[][], float old<>, short c[][], out float next_a<>, out float next_old<>", R"(
      next_a = (a[y][x - 1] + a[y + 1][x]) / (float)(c[y][x] + 30) - old + (float)c[y - 1][x + 1];
      next_old = a[y][x];)");
  expect_agreement(Chain({wave}, 5), grids());
}

TEST_F(Sweeps, JoinDifferentKernels) {
  const std::string edges = kernel("float a[][], out short3 next_e<>",
                                   "next_e = short3((short)(a[y][x + 1] - a[y][x - 1]), y, 7);");
  const std::string mix =
      "kernel void k(float a<>, short3 e<>, float s, out float next_a<>, out float next_u<>) {"
      "next_a = e.x > 0 ? a : (float)e.y; next_u = s; }";
  const std::string flat =
      kernel("float a[][], float u[][], out float next_a<>", "next_a = a[y - 1][x] + u[y][x + 1];");
  expect_agreement(Chain({kHeat, edges, mix, flat}, 7), grids());
}

// The loop would not end for a lane that held a negative number or a position past the edge.
TEST_F(Sweeps, KeepLoopsArraysAndFarGathersInOnePhase) {
  const std::string step = kernel("int a[][], int table[], out int next_a<>, out int next_b<>", R"(
      int cells[3];
      for (int i = 0; i < 3; i++) cells[i] = a[y][(x + w + i - 1) % w] & 7;
      int count = 0;
      for (long i = 0; i != cells[y % 3] + w - x; i++) count += table[i % 9];
      next_a = count + a[y + 1][x];
      next_b = cells[x % 3];)");
  expect_agreement(Chain({step}, 3), {shape({1, 1}), shape({19, 4}), shape({131, 9})});
}

TEST_F(Sweeps, TakeLines) {
  const std::string step =
      kernel("float2 a[], out float2 next_a<>",
             "next_a = a[(x + w - 1) % w].yx * 0.5f + a[(x + 1) % w] * (x % 2);");
  expect_agreement(Chain({step}, 9), {shape({1}), shape({5}), shape({64}), shape({5001})});
}

TEST_F(Sweeps, TakeVolumes) {
  const std::string step = kernel(
      "int a[][][], out int next_a<>",
      "next_a = a[(z + 1) % d][y - 1][x] + 3 * a[(z + d - 1) % d][y][x + 1] + a[z][y + 1][x] + z;");
  expect_agreement(Chain({step}, 3), {shape({1, 1, 1}), shape({3, 2, 2}), shape({70, 13, 14})});
}

const std::string kSquares = "reduce void k(float a<>, reduce float sum<>) { sum += a * a; }";

TEST_F(Sweeps, EndInTotalsWhoseOrderIsFree) {
  const std::string most = "reduce void k(float a<>, reduce float most<>) { most = max(most, a); }";
  const std::string count = "reduce void k(float a<>, reduce int n<>) { if (a > 0) n++; }";
  expect_agreement(Chain({kHeat, most, count}, 6), {shape({17, 9}), shape({331, 37})});
}

TEST_F(Sweeps, KeepTheTreeOfASumInBands) {
  const std::string mixed_edges =
      kernel("float a[][], out float next_a<>",
             "next_a = 0.3f * (a[y - 1][(x + 1) % w] + a[y + 1][x - 1]);");
  for (const std::string& step : {kHeat, mixed_edges})
    expect_agreement(Chain({step, kSquares}, 4), {shape({70, 31}), shape({331, 260})});
  const std::string volume = kernel("float a[][][], out float next_a<>",
                                    "next_a = 0.3f * (a[z - 1][y][x] + a[z + 1][y - 1][x + 1]);");
  expect_agreement(Chain({volume, kSquares}, 2), {shape({67, 40, 30})});
}

TEST_F(Sweeps, KeepTheOrderOfATotalAlongALine) {
  const std::string step =
      kernel("uint2 a[], out uint2 next_a<>", "next_a = a[(x + 1) % w] * a[(x + w - 1) % w] | 1;");
  const std::string composed =
      "reduce void k(uint2 a<>, reduce uint2 all<>) { all = uint2(all.x * a.x, all.y * a.x + a.y); "
      "}";
  expect_agreement(Chain({step, composed}, 4), {shape({2100}), shape({100'001})});
}

// Three fields of two sizes, of which each step changes some.
std::string random_step(std::mt19937& random, const std::array<bool, 2>& wraps) {
  const auto pick = [&](int count) { return static_cast<int>(random() % count); };
  const auto index = [&](char position, char extent, bool wrap) {
    const int step = pick(3) == 0 ? 0 : pick(7) - 3;
    return wrap ? fmt::format("({0} + {1} + {2}) % {1}", position, extent, step)
                : fmt::format("{} + {}", position, step);
  };
  const auto cell = [&](char field) {
    const std::string row = index('y', 'h', wraps[1]);
    return fmt::format("{}[{}][{}]", field, row, index('x', 'w', wraps[0]));
  };
  std::string params = "int a[][], int b[][], short c[][], int s";
  std::string body;
  const int changed = 1 + pick(7);
  for (int i = 0; i < 3; i++) {
    if ((changed >> i & 1) == 0) continue;
    const char* type = i == 2 ? "short" : "int";
    params += fmt::format(", out {} next_{}<>", type, "abc"[i]);
    body += fmt::format("next_{} = ({})({}", "abc"[i], type, pick(2) == 0 ? "s" : "x * 5 + y");
    // Between them, the outputs look at every field.
    for (int field = 0; field < 3; field++) {
      const bool is_due = field == i || (changed >> field & 1) == 0;
      for (int terms = pick(2) + (is_due ? 1 : 0); terms > 0; terms--) {
        body += " - 3 * " + cell("abc"[field]);
      }
    }
    body += ");";
  }
  return kernel(params, body);
}

TEST_F(Sweeps, TakeRandomChains) {
  for (uint32_t seed = 0; seed < 8; seed++) {
    std::mt19937 random(seed);
    const std::array<bool, 2> wraps = {(seed & 1) != 0, (seed & 2) != 0};
    const std::vector<std::string> steps = {random_step(random, wraps), random_step(random, wraps),
                                            random_step(random, wraps)};
    SCOPED_TRACE(testing::PrintToString(steps));
    const auto up_to = [&](uint32_t most) { return 1 + static_cast<uint32_t>(random() % most); };
    expect_agreement(Chain(steps, 3 + seed % 4), {shape({2 + up_to(5), 2 + up_to(5)}),
                                                  shape({64 + up_to(200), 2 + up_to(50)})});
  }
}

size_t step_codes(const Pipeline& pipeline) {
  std::set<std::string> codes;
  for (Phase phase : pipeline.phases) {
    for (ir::Param& param : phase.kernel.params) param.name.clear();
    if (!phase.moves_streams) codes.insert(ir::print(phase.kernel));
  }
  return codes.size();
}

TEST_F(Sweeps, RunComponentsThatNeverMixApart) {
  const Chain chain({kernel("float4 a[][], float s, out float4 next_a<>",
                            "next_a = a[y - 1][x] * s + a[y][x + 1] * (float)(x & 3);")},
                    3);
  const Pipeline pipeline = split_into_phases(*chain.joined());
  EXPECT_EQ(pipeline.phases.size(), 1 + 3 * 4 + 1);
  EXPECT_EQ(step_codes(pipeline), 1);
  expect_agreement(chain, grids());
}

TEST_F(Sweeps, GiveStepsOneCodeAndOneStorage) {
  const Pipeline pipeline = split_into_phases(*Chain({kHeat}, 12).joined());
  ASSERT_EQ(pipeline.phases.size(), 14);
  EXPECT_EQ(step_codes(pipeline), 1);
  EXPECT_EQ(pipeline.bytes_per_instance, sizeof(float));
  EXPECT_EQ(pipeline.phases.front().halo, (ir::Halo{{12, 12}, {12, 12}}));
}

TEST_F(Sweeps, NeedNoMoreStorageForMoreTotals) {
  for (const int totals : {2, 8}) {
    const Pipeline pipeline = split_into_phases(*Chain({kHeat, kSquares}, 2 * totals).joined());
    EXPECT_EQ(std::ranges::count_if(pipeline.phases, &Phase::folds), totals);
    EXPECT_EQ(pipeline.bytes_per_instance, 3 * sizeof(float));  // the state and the last two terms
  }
}

TEST(Bands, CoverASpaceOnceAndHoldWholePartsOfAnyBox) {
  const plan::Shape space = shape({100, 90});
  const TotalParts parts{.leaf = 64, .length = 512};
  const Load load{.needs_bands = true};
  for (const ir::Box& box : {ir::Box{.shape = space}, ir::Box{{1, 1}, shape({98, 88})},
                             ir::Box{{5, 50}, shape({20, 33})}}) {
    const TileSet tiles({{100, 7, 1}, {1, 13, 1}}, load, space, box, parts);
    uint64_t stored = 0;
    uint64_t folded = 0;
    for (uint64_t tile = 0; tile < tiles.tiling().count(); tile++) {
      const TileWork work = tiles[tile];
      EXPECT_EQ(work.computed.first[1] * 100 + work.stored.first, stored);
      EXPECT_LE(work.computed.extent(1), tiles.tiling().size[1]);
      const uint64_t start = std::exchange(stored, stored + work.stored.count);
      if (work.folded.count == 0) continue;
      EXPECT_EQ(work.first_partial * parts.length, folded);
      EXPECT_EQ((work.counted.first[1] - box.origin[1]) * box.shape.extents[0] + work.folded.first,
                folded);
      EXPECT_GE(number_in_space(folded, box, space), start);
      folded += work.folded.count;
      EXPECT_LT(number_in_space(folded - 1, box, space), stored);
    }
    EXPECT_EQ(stored, space.count());
    EXPECT_EQ(folded, box.shape.count());
  }
}

constexpr Resources kLaptop{
    .threads = 4, .own_cache_bytes = 512 << 10, .shared_cache_bytes = 16 << 20};

size_t length_for(const plan::Stage& stage, const plan::Shape& space) {
  return plan::sweep_length([](const plan::Group& group) { return estimate(group, kLaptop); },
                            std::vector(32, stage), space);
}

TEST(SweepModel, JoinsLightStepsAndLeavesHeavyOnes) {
  const plan::Stage light{
      .halo = {{1, 1}, {1, 1}}, .neighbours = 4, .stencil_bytes = 4, .written_bytes = 4, .cost = 5};
  for (const uint32_t side : {64, 131, 4096}) EXPECT_GE(length_for(light, shape({side, side})), 6);

  plan::Stage heavy = light;
  heavy.cost = 400;
  EXPECT_EQ(length_for(heavy, shape({4096, 4096})), 1);
  plan::Stage looping = light;
  looping.has_loop = true;
  EXPECT_EQ(length_for(looping, shape({4096, 4096})), 1);
  plan::Stage far = light;
  far.halo.before = far.halo.after = {8, 8, 8};
  EXPECT_EQ(length_for(far, shape({512, 512, 512})), 1);
}

TEST(SweepModel, FitsTilesToTheCacheAndTheThreads) {
  const Load load{{{8, 8}, {8, 8}}, 8, 8, 100, 8};
  const Tiling large = choose_tiling(load, shape({5000, 5000}), kLaptop);
  EXPECT_LE((large.size[0] + 16) * (large.size[1] + 16) * 8, kLaptop.shared_cache_bytes / 16);
  EXPECT_GE(large.size[0] * large.size[1] * 8, kLaptop.own_cache_bytes / 4);
  EXPECT_EQ(large.size[0] % kTileAlignment, 0);
  EXPECT_EQ(choose_tiling(load, shape({200, 200}), kLaptop).count(), kLaptop.threads);
  EXPECT_EQ(choose_tiling(load, shape({32, 32}), kLaptop).count(), 1);
}

}  // namespace
}  // namespace freshet::test
