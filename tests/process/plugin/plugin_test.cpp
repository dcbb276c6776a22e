// Libraries of kernels that come and go, in a program that knows nothing of Freshet.
#include <dlfcn.h>
#include <gtest/gtest.h>
#include <malloc.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <thread>

namespace freshet::test {
namespace {

class Plugin {
 public:
  explicit Plugin(int factor)
      : path_(std::filesystem::read_symlink("/proc/self/exe").parent_path() /
              ("libtimes_" + std::to_string(factor) + ".so")),
        handle_(dlopen(path_.c_str(), RTLD_NOW | RTLD_LOCAL)) {
    if (handle_ == nullptr) throw std::runtime_error(dlerror());
  }
  Plugin(const Plugin&) = delete;
  Plugin& operator=(const Plugin&) = delete;

  ~Plugin() {
    dlclose(handle_);
    EXPECT_EQ(dlopen(path_.c_str(), RTLD_NOW | RTLD_NOLOAD), nullptr) << "it is still loaded";
  }

  template <class Result = void, class... Arguments>
  Result call(const char* name, Arguments... arguments) const {
    return reinterpret_cast<Result (*)(Arguments...)>(dlsym(handle_, name))(arguments...);
  }

  void* make_cell(int value) const { return call<void*>("make_cell", value); }
  int take_value(void* cell) const { return call<int>("take_value", cell); }

  // Ten times the square of the factor.
  int compute() const {
    void* cell = make_cell(10);
    call("multiply", cell);
    call("multiply_generically", cell);
    return take_value(cell);
  }

 private:
  std::string path_;
  void* handle_;
};

TEST(Plugins, TheFirstMayBeLoadedByAThreadThatThenEnds) {
  ASSERT_EQ(dlopen("libbrook.so", RTLD_NOW | RTLD_NOLOAD), nullptr);
  std::thread([] { EXPECT_EQ(Plugin(2).compute(), 40); }).join();
  EXPECT_EQ(Plugin(2).compute(), 40);
}

// The loader puts each where the last one was.
TEST(Plugins, EachRunsItsOwnKernelsInTurn) {
  for (int turn = 0; turn < 3; turn++) {
    EXPECT_EQ(Plugin(2).compute(), 40);
    EXPECT_EQ(Plugin(3).compute(), 90);
  }
}

TEST(Plugins, EachRunsItsOwnKernelsSideBySide) {
  const Plugin doubler(2);
  const Plugin tripler(3);
  EXPECT_EQ(doubler.compute(), 40);
  EXPECT_EQ(tripler.compute(), 90);
}

TEST(Plugins, PendingWorkOutlivesThem) {
  void* cell = Plugin(2).make_cell(1);
  int on_the_way = 0;
  Plugin(2).call("multiply", cell);
  {
    const Plugin tripler(3);
    tripler.call("multiply_generically", cell);
    tripler.call("write_async", cell, &on_the_way);
    tripler.call("multiply", cell);
  }
  EXPECT_EQ(Plugin(2).take_value(cell), 18);
  EXPECT_EQ(on_the_way, 6);
}

TEST(Plugins, ErrorsOutliveThem) {
  void* cell = Plugin(2).make_cell(1);
  Plugin(2).call("spoil", cell);
  const std::string errors = Plugin(3).call<const char*>("errors_of", cell);
  EXPECT_TRUE(errors.starts_with("kernel 'times': argument 'a' ")) << errors;
  EXPECT_EQ(Plugin(3).take_value(cell), 1);
}

TEST(Plugins, AnErrorThatNobodyAsksAboutFailsTheHostAfterItsOwnHandlers) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // a process that has not loaded libbrook
  const auto run = [] {
    std::atexit([] { std::fputs("older handler\n", stderr); });
    static void* const cell = Plugin(2).make_cell(1);
    Plugin(2).call("spoil", cell);
    std::exit(0);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(1), "older handler\nfreshet: error: kernel 'times'");
}

TEST(Plugins, LoadingOneAgainTakesNoMoreMemory) {
  constexpr size_t kTurns = 200;
  constexpr size_t kBytesOfAnyKernel = 1000;
  const auto heap_after = [](size_t turns) {
    for (size_t turn = 0; turn < turns; turn++) EXPECT_EQ(Plugin(2).compute(), 40);
    return mallinfo2().uordblks;
  };
  const size_t before = heap_after(kTurns);
  EXPECT_LT(heap_after(kTurns), before + kTurns * kBytesOfAnyKernel);
}

}  // namespace
}  // namespace freshet::test
