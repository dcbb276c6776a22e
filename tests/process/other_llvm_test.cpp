// A process that has an LLVM of its own, as one with Mesa, PoCL or Numba does.
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>

#include "process/scenario.h"
#include "steps.h"

namespace freshet::test {
namespace {

using OtherLlvm = Scenario;

void compile_at_exit() {
  const brook::Stream<int> stream = stream_of(1);
  set_to(5, stream);
  report(stream);
}

TEST_F(OtherLlvm, MayEndBeforeOurLastKernelIsCompiled) {
  if (!runs_on_host()) GTEST_SKIP() << "a vendor's compiler has ended by then";
  expect_exit(
      [] {
        std::atexit(compile_at_exit);
        dlopen("libLLVM.so.19.1", RTLD_NOW | RTLD_GLOBAL);  // If there is none, ours is alone.
        const brook::Stream<int> stream = stream_of(1);
        raise_by(2, stream);
        report(stream);
      },
      0, "3\n5\n");
}

TEST_F(OtherLlvm, IsNotLoadedForUs) {
  if (!runs_on_host()) GTEST_SKIP() << "a vendor's compiler may need it";
  expect_exit(
      [] {
        compile_at_exit();
        if (dlopen("libLLVM.so.19.1", RTLD_NOW | RTLD_NOLOAD) != nullptr) std::exit(1);
      },
      0, "5\n");
}

}  // namespace
}  // namespace freshet::test
