// Every kernel of the project compiles for an H100, which takes NVRTC but no GPU.
#ifdef FRESHET_HAS_CUDA
#include <gtest/gtest.h>

#include <filesystem>

#include "backend/cache.h"
#include "backend/cuda/compiler.h"
#include "backend/gpu/emitter.h"
#include "gpu/hopper.h"
#include "ir/lower/lower.h"
#include "ir/simplify.h"
#include "lang/translate.h"
#include "plan/grid/fold.h"
#include "plan/grid/map.h"

namespace freshet::test {
namespace {

namespace grid = plan::grid;
constexpr int kArchitecture = 90;

// The variant for large, aligned squares, which has the most code.
backend::gpu::Source source_of(const ir::Kernel& kernel) {
  backend::Buffer buffer;
  const plan::Shape square{{4096, 4096, 1, 1}, 2};
  std::vector<plan::Operand> operands(kernel.operand_count, {{&buffer}, square, {4096, 4096, 1}});
  if (kernel.reduction) operands[kernel.params[kernel.reduction->target].binding].shape = {};
  const plan::Variant variant =
      grid::choose_map(kernel, grid::profile_of(kernel), {0, square, operands.data()}, kHopper);
  const auto threads_of = kernel.reduction ? grid::fold_threads : grid::map_threads;
  return backend::gpu::emit(threads_of(kernel, variant, plan::LaunchKind::Map, kHopper),
                            backend::gpu::Language::Cuda, kHopper);
}

void compile_file(const backend::cuda::Compiler& compiler, const std::string& path, int& compiled) {
  const lang::Translation translation = lang::translate_file(path);
  ASSERT_TRUE(translation.ok()) << path;
  const auto module = lang::load(translation.embedded_source);
  for (const lang::KernelSignature& signature : translation.kernels) {
    const backend::gpu::Source source = source_of(ir::simplify(ir::lower(*module, signature.name)));
    EXPECT_NO_THROW(backend::cache::obtain(compiler.toolchain(source, kArchitecture), source.text,
                                           backend::Effort::Compile,
                                           [&] { return compiler.compile(source, kArchitecture); }))
        << signature.name << " in " << path;
    compiled++;
  }
}

TEST(Nvrtc, CompilesEveryKernelOfTheProject) {
  std::optional<backend::cuda::Compiler> compiler;
  try {
    compiler.emplace();
  } catch (const backend::Error& error) {
    GTEST_SKIP() << error.what();
  }
  int compiled = 0;
  for (const char* folder : {"tests/conformance", "examples", "bench"}) {
    const auto root = std::filesystem::path(FRESHET_SOURCE_DIR) / folder;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(root)) {
      if (entry.path().extension() == ".br") compile_file(*compiler, entry.path(), compiled);
    }
  }
  EXPECT_GT(compiled, 0);
}

}  // namespace
}  // namespace freshet::test
#endif
