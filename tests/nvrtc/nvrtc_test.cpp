// Compiles the kernels of the conformance and huge tests, the benchmarks and the examples for an
// H100. That needs no GPU, so the CUDA side of the emitter is exercised on any machine with the
// toolkit.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <vector>

#include "backend/cuda/compiler.h"
#include "backend/gpu/dry_driver.h"
#include "backend/gpu/emitter.h"
#include "backend/gpu/schedule/group.h"
#include "graph/routine.h"
#include "ir/lower/lower.h"
#include "ir/message_log.h"
#include "lang/translate.h"

namespace freshet::backend {
namespace {

namespace fs = std::filesystem;

constexpr int kArchitecture = 90;
constexpr backend::gpu::schedule::Limits kH100 = {.compute_units = 132,
                                                  .max_group_size = 1024,
                                                  .max_groups = {INT32_MAX, 65535, 65535},
                                                  .shuffle_width = 32,
                                                  .shared_bytes = 48 << 10,
                                                  .parameter_bytes = 4096,
                                                  .cache_bytes = 50 << 20,
                                                  .max_allocation = uint64_t{80} << 30,
                                                  .has_raw_pointers = true,
                                                  .has_doubles = true,
                                                  .has_exact_division = true,
                                                  .has_denormals = true,
                                                  .has_64bit_atomics = true,
                                                  .has_device_fence = true,
                                                  .takes_cache_hints = true,
                                                  .starts_early = true,
                                                  .is_nvidia = true};

// A GPU that can compile but not run.
class CompilingDriver final : public gpu::DryDriver {
 public:
  CompilingDriver() : DryDriver("H100", gpu::Language::Cuda, kH100) {}

  std::unique_ptr<gpu::Function> load(const gpu::Source& source, Effort /*effort*/) override {
    if (compiled.insert(source.text).second) {
      EXPECT_GT(compiler_.inspect(source, kArchitecture).registers, 0U) << source.text;
    }
    return std::make_unique<Function>();
  }

  std::set<std::string> compiled;

 private:
  struct Function final : gpu::Function {
    uint32_t max_group_size() const override { return kH100.max_group_size; }
    uint32_t resident_groups(uint32_t /*group_size*/) const override { return 1; }
    void launch(const gpu::Dispatch& /*dispatch*/) override { FAIL() << "nothing can run"; }
  };

  cuda::Compiler compiler_;
};

struct Situation {
  plan::LaunchKind kind;
  plan::Shape space;
  uint32_t margin;  // elements that the operands leave out on each side, as domains do
};

// Between them they reach the wide, the general and the batched code.
constexpr Situation kSituations[] = {
    {plan::LaunchKind::Map, {{4096, 4096, 1, 1}, 2}, 0},
    {plan::LaunchKind::Map, {{37, 5, 3, 1}, 3}, 1},
    {plan::LaunchKind::Batch, {{50, 1, 1, 1}, 1}, 0},
};

// And this reaches the code with 64-bit indices.
constexpr Situation kHugeSituations[] = {{plan::LaunchKind::Map, {{65536, 65600, 1, 1}, 2}, 0}};

void build(Device& device, const std::shared_ptr<const ir::Kernel>& kernel,
           const Situation& situation) {
  Buffer memory;
  std::vector<plan::Operand> operands(kernel->operand_count);
  for (const ir::Param& param : kernel->params) {
    if (param.role == ir::Role::Scalar) continue;
    plan::Shape shape = param.role == ir::Role::Target ? plan::Shape{} : situation.space;
    if (param.rank > 0) {
      shape.rank = param.rank;
      std::fill(shape.extents.begin() + param.rank, shape.extents.end(), 1);
    }
    operands[param.binding] = {
        {&memory, uint64_t{situation.margin} * param.layout.size},
        shape,
        {shape.extents[0] + 2 * situation.margin, shape.extents[1], shape.extents[2]}};
  }
  const std::vector<std::byte> scalars(kernel->scalar_bytes);
  const plan::Step step = {0, situation.space, operands.data(), scalars.data()};
  const plan::Launch launch = {kernel->group_size != 0 ? plan::LaunchKind::Group : situation.kind,
                               {kernel}};
  EXPECT_NE(device.build(launch, device.choose(launch, {&step, 1}), Effort::Compile), nullptr);
}

std::vector<std::string> kernel_files() {
  std::vector<std::string> files;
  for (const char* folder : {"tests/conformance", "tests/huge", "bench", "examples"}) {
    for (const auto& entry :
         fs::recursive_directory_iterator(fs::path(FRESHET_SOURCE_DIR) / folder)) {
      // The applications have long loops, which take NVRTC a minute.
      if (entry.path().extension() == ".br" && entry.path().parent_path().stem() != "applications")
        files.push_back(entry.path().lexically_relative(FRESHET_SOURCE_DIR));
    }
  }
  std::ranges::sort(files);
  return files;
}

// What the runtime would lower for a call. A generic kernel gets floats.
std::vector<std::string> entries_of(const lang::KernelSignature& kernel) {
  if (!kernel.type_params.empty()) {
    const std::vector<std::string> floats(kernel.type_params.size(), "float");
    return {fmt::format("{}<{}>", kernel.entry, fmt::join(floats, ", "))};
  }
  const bool pushes =
      std::ranges::count(kernel.params, lang::ParamKind::Vout, &lang::ParamSignature::kind) > 0;
  if (pushes) return {kernel.entry + "#count", kernel.entry + "#push"};
  return {kernel.entry};
}

class OnH100 : public testing::Test {
 protected:
  void SetUp() override {
    try {
      auto made = std::make_unique<CompilingDriver>();
      driver = made.get();
      device = gpu::make_device(std::move(made));
    } catch (const Error& error) {
      GTEST_SKIP() << error.what();
    }
  }

  const CompilingDriver* driver = nullptr;
  std::unique_ptr<Device> device;
};

class EveryKernel : public OnH100, public testing::WithParamInterface<std::string> {};

TEST_P(EveryKernel, CompilesForAnH100) {
  const fs::path path = fs::path(FRESHET_SOURCE_DIR) / GetParam();
  const lang::Translation translation = lang::translate_file(path);
  ASSERT_TRUE(translation.ok());
  const auto module = lang::load(translation.embedded_source);
  const auto mode = path.stem() == "fast_math" ? ir::FloatMode::Fast : ir::FloatMode::Default;
  const auto situations =
      path.stem() == "huge" ? std::span<const Situation>(kHugeSituations) : kSituations;
  for (const lang::KernelSignature& signature : translation.kernels) {
    for (const std::string& entry : entries_of(signature)) {
      SCOPED_TRACE(entry);
      const ir::Kernel lowered = ir::lower(*module, entry, mode);
      const auto routine = graph::Routine::compiled(
          lowered.messages.empty() ? lowered : ir::with_message_log(lowered));
      for (const Situation& situation : situations) {
        EXPECT_NO_THROW(build(*device, routine.code(), situation));
      }
    }
  }
  EXPECT_GE(driver->compiled.size(), translation.kernels.size());
}

INSTANTIATE_TEST_SUITE_P(, EveryKernel, testing::ValuesIn(kernel_files()));

TEST_F(OnH100, TablesMayExceedConstantMemory) {
  std::string tables;
  std::string sum = "0";
  for (int table = 0; table < 17; table++) {
    tables += fmt::format("const int t{0}[1024] = {{{0}, 1, 2}};\n", table);
    sum += fmt::format(" + t{}[i]", table);
  }
  const std::string source =
      fmt::format("{}kernel void f(int i, out int o<>) {{ o = {}; }}", tables, sum);
  build(*device, graph::Routine::compiled(ir::lower_source(source, "f")).code(), kSituations[0]);
  ASSERT_EQ(driver->compiled.size(), 1U);
  EXPECT_NE(driver->compiled.begin()->find("__constant__"), std::string::npos);
}

TEST_F(OnH100, HasAllOfMathAndAtomicExtremes) {
  constexpr std::string_view kSource = R"(
    template <class T> kernel T all_of(T x) {
      return erfc(x) + cbrt(x) + asinh(x) + acosh(x) + atanh(x) + lgamma(x) + tgamma(x) + exp10(x) +
             hypot(x, 2) + rint(x) + remainder(x, 3) + nextafter(x, 0);
    }
    kernel void f(float x<>, out float lows[], out double highs[]) {
      atomicMin(lows[ctz((int)x)], all_of(x));
      atomicMax(highs[0], all_of((double)x));
    })";
  for (const auto mode : {ir::FloatMode::Default, ir::FloatMode::Fast}) {
    const auto routine = graph::Routine::compiled(ir::lower_source(kSource, "f", mode));
    build(*device, routine.code(), kSituations[0]);
  }
  EXPECT_GE(driver->compiled.size(), 1U);
}

// The oldest that this NVRTC compiles for. Before 6.0 no instruction adds doubles.
TEST_F(OnH100, AtomicsAndWarpsNeedNothingThatOldGpusLack) {
  const auto routine = graph::Routine::compiled(ir::lower_source(R"(
    Attribute[GroupSize(32, 1, 1)]
    kernel void k(uint a<>, out uint b<>, out double sums[], out float few[], out long longs[]) {
      shared double sum;
      atomicAdd(sum, a);
      syncGroup();
      b = atomicAdd(sums[a], sum) + atomicAdd(few[a], 1.0f) + atomicMin(longs[a], (long)a) +
          atomicXor(longs[0], (long)a) + shuffle(a, 3) + shuffleXor(a, 1) + ballot(a > 2);
    })",
                                                                 "k"));
  auto limits = kH100;
  limits.adds_doubles = limits.takes_cache_hints = limits.starts_early = false;
  const auto threads =
      backend::gpu::schedule::group_threads(*routine.code(), {.rank = 1, .narrow = true}, limits);
  const auto source = gpu::emit(threads, gpu::Language::Cuda, limits);
  EXPECT_EQ(source.text.find("atomicAdd((f64*)"), std::string::npos);
  std::shared_ptr<const cuda::Compiler> compiler;
  int architecture = 50;
  try {
    compiler = cuda::Compiler::suiting(13000, architecture);
  } catch (const Error&) {
    compiler = std::make_shared<cuda::Compiler>();
    architecture = 75;
  }
  EXPECT_GT(compiler->inspect(source, architecture).registers, 0U);
}

// Their speed rests on their local arrays being registers.
TEST_F(OnH100, CollectivesTilesNeedNoStack) {
  const cuda::Compiler compiler;
  constexpr std::string_view kSource = R"(
    #include <freshet/std/detail/sort.br>
    #include <freshet/std/detail/compact.br>
    #include <freshet/std/detail/scan.br>
  )";
  for (const char* entry :
       {"freshet_scan_tiles<uint, uint, 1, 4, 8, 2>", "freshet_compact_tiles<uint, uchar, 4, 8>",
        "freshet_sort_tiles<uint, uint2, freshet_real_order, uint, 1, 1, 256, 15>"}) {
    const auto routine = graph::Routine::compiled(ir::lower_source(kSource, entry));
    const plan::Variant variant{.rank = 1, .aligned = true, .rows_aligned = true, .narrow = true};
    const auto threads = backend::gpu::schedule::group_threads(
        backend::gpu::schedule::unroll_for_groups(*routine.code(), kH100), variant, kH100);
    const auto source = gpu::emit(threads, gpu::Language::Cuda, kH100);
    EXPECT_EQ(compiler.inspect(source, kArchitecture).stack_bytes, 0U) << entry;
  }
}

// Three groups must fit a compute unit's 65,536 registers.
TEST_F(OnH100, TilesThatSumFloatsNeedFewRegisters) {
  constexpr std::string_view kSource = R"(
    #define FRESHET_WORDS 2
    #define FRESHET_HAS_SUMS 1
    typedef float freshet_Result;
    #include <freshet/std/detail/rounded_scan.br>
    kernel float freshet_fold(float a, float b) { return a + b; }
    kernel float freshet_take_up(float later, float rest) { return later + rest; }
    kernel float freshet_rest_of(float a, float b, float sum) {
      return freshet_rounding_error(a, b, sum);
    }
    kernel void freshet_pack(freshet_Running v, out uint w[]) {
      w[0] = bit_cast<uint>(v.value), w[1] = bit_cast<uint>(v.rest);
    }
    kernel void freshet_unpack(uint w[], out freshet_Running v) {
      v.value = bit_cast<float>(w[0]), v.rest = bit_cast<float>(w[1]);
    }
  )";
  auto limits = kH100;
  limits.shared_bytes_on_request = 227 << 10;
  const auto routine = graph::Routine::compiled(
      ir::lower_source(kSource, "freshet_scan_rounded_tiles<float, float, 0, 4, 8, 3>"));
  const plan::Variant variant{.rank = 1, .aligned = true, .rows_aligned = true, .narrow = true};
  const auto threads = backend::gpu::schedule::group_threads(
      backend::gpu::schedule::unroll_for_groups(*routine.code(), limits), variant, limits);
  const auto source = gpu::emit(threads, gpu::Language::Cuda, limits);
  const auto resources = cuda::Compiler().inspect(source, kArchitecture);
  EXPECT_EQ(resources.stack_bytes, 0U);
  EXPECT_LE(resources.registers, 80U);
}

}  // namespace
}  // namespace freshet::backend
