// Contexts, and drivers, toolkits and GPUs of different ages.
#ifdef FRESHET_HAS_CUDA

#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <thread>

#include "backend/cuda/compiler.h"
#include "backend/cuda/driver.h"
#include "backend/exchange.h"
#include "standin/fixture.h"

namespace freshet::standin {
namespace {

namespace cuda = backend::cuda;
using Texts = std::vector<std::string>;

constexpr int kInvalidValue = 1;

class Cuda : public Scripted {
 protected:
  void SetUp() override {
    Scripted::SetUp();
    const std::string absence = complaint_of(cuda::find_devices);
    if (!absence.empty()) GTEST_SKIP() << absence;
  }

  static auto open() { return cuda::find_devices().front().open(); }
  static bool has_release_12() {
    return complaint_of([] { cuda::Compiler(12); }).empty();
  }
};

TEST_F(Cuda, LeavesAProgramsOwnContextCurrentAndNeverWorksInIt) {
  const int theirs = 0;
  contexts = {{&theirs}, 1};
  {
    const auto driver = open();
    const auto buffer = driver->allocate(4, Place::Device);
    const Address address{buffer.get()};
    const auto function = load_kernel(*driver);
    function->launch({.buffers = {&address, 1}});
    driver->queue().finish();
    plot.failing = "cuCtxPushCurrent";
    EXPECT_TRUE(
        mentions(complaint_of([&] { driver->allocate(4, Place::Device); }), "cudaDeviceReset"));
    EXPECT_THROW(function->launch({.buffers = {&address, 1}}), backend::Error);
    plot.failing.clear();
  }
  EXPECT_EQ(contexts.current(), &theirs);
  contexts = {};
}

TEST_F(Cuda, LendsItsContextToAnotherLibrary) {
  const auto driver = open();
  const void* lent = nullptr;
  driver->exchange()->as_current([&] { lent = contexts.current(); });
  EXPECT_NE(lent, nullptr);
  EXPECT_EQ(contexts.current(), nullptr);
}

TEST_F(Cuda, SurvivesAResetOnceItsWorkIsDone) {
  const auto driver = open();
  const auto buffer = driver->allocate(4, Place::Device);
  driver->zero({buffer.get()}, 4);
  const backend::Ticket last = driver->queue().submit();
  driver->queue().wait(last);
  reset_cuda_device();
  EXPECT_EQ(driver->queue().submit(), last);
  EXPECT_TRUE(driver->queue().has_reached(last));
}

TEST_F(Cuda, CopiesRowByRowIfAPitchIsRefused) {
  const auto driver = open();
  const auto buffer = driver->allocate(12, Place::Host);
  std::memcpy(buffer->host, "ab.cd.......", 12);
  plot.failing = "cuMemcpy2DAsync";
  plot.status = kInvalidValue;
  driver->copy({{{buffer.get(), 6}, {buffer.get()}, 2}, 2, 4, 3});
  driver->queue().finish();
  EXPECT_EQ(std::memcmp(buffer->host, "ab.cd.ab..cd", 12), 0);
}

TEST_F(Cuda, HoldsAnUploadByTheEventOfItsTicket) {
  const auto driver = open();
  const auto buffer = driver->allocate(4, Place::Device);
  const auto work = [&] {
    driver->zero({buffer.get()}, 4);
    return driver->queue().submit();
  };
  const auto held_until = [&](backend::Ticket idle) {
    plot.awaited.clear();
    driver->queue().upload({buffer.get()}, "abc", 4, idle);
    return plot.awaited.empty() ? 0 : plot.awaited.front();
  };
  EXPECT_EQ(held_until(work()), 0U);
  plot.writes_tickets = false;
  const backend::Ticket unforeseen = work();
  work();
  EXPECT_EQ(held_until(unforeseen), unforeseen + 1);
  const backend::Ticket foreseen = work();
  work();
  EXPECT_EQ(held_until(foreseen), foreseen);
  for (int more = 0; more < 40; more++) work();
  EXPECT_GT(held_until(foreseen), foreseen);
}

TEST_F(Cuda, TimesLateWorkFromALateOrigin) {
  const auto driver = open();
  const auto buffer = driver->allocate(4, Place::Device);
  const auto time_some_work = [&] {
    const auto stopwatch = driver->start_stopwatch();
    driver->zero({buffer.get()}, 4);
    stopwatch->stop();
    driver->queue().finish();
    stopwatch->read();
  };
  time_some_work();
  std::this_thread::sleep_for(std::chrono::milliseconds(1100));
  time_some_work();
  EXPECT_EQ(plot.timed_from, (std::vector<unsigned>{0, 0, 1, 1}));
}

TEST_F(Cuda, KnowsNvrtcByItsContentsAlone) {
  const std::filesystem::path root =
      testing::TempDir() + "freshet-toolkits-" + std::to_string(getpid());
  const char* const set = std::getenv("LD_LIBRARY_PATH");
  const std::string before = set != nullptr ? set : "";
  int age = 0;
  const auto key_of = [&](const char* folder, const char* contents) {
    const std::filesystem::path file = root / folder / "libnvrtc.so.12";
    std::filesystem::create_directories(file.parent_path());
    std::ofstream(file) << contents;
    last_write_time(file, last_write_time(file) - std::chrono::hours(++age));
    setenv("LD_LIBRARY_PATH", file.parent_path().c_str(), 1);
    return cuda::Compiler(12).toolchain({}, 90, cuda::Code::Native);
  };
  EXPECT_EQ(key_of("here", "one build"), key_of("there", "one build"));
  EXPECT_NE(key_of("here", "one build"), key_of("here", "two build"));
  setenv("LD_LIBRARY_PATH", before.c_str(), 1);
  std::filesystem::remove_all(root);
}

TEST_F(Cuda, AddsDoublesByALoopBeforePascal) {
  if (!has_release_12()) GTEST_SKIP() << "no later NVRTC compiles for such GPUs";
  for (const int architecture : {52, 60}) {
    plot.architectures = {architecture};
    EXPECT_EQ(open()->limits().adds_doubles, architecture == 60);
  }
}

TEST_F(Cuda, GivesPtxToAGpuThatIsNewerThanNvrtc) {
  plot.architectures = {990};
  EXPECT_NE(load_kernel(*open()), nullptr);
  EXPECT_EQ(plot.images, Texts{"PTX"});
}

TEST_F(Cuda, GivesPtxOnceMachineCodeIsRefused) {
  plot.refuses_machine_code = true;
  const auto driver = open();
  EXPECT_NE(load_kernel(*driver), nullptr);
  EXPECT_NE(load_kernel(*driver), nullptr);
  EXPECT_EQ(plot.images, (Texts{"machine code", "PTX", "PTX"}));
}

TEST_F(Cuda, SaysWhenTheDriverIsTooOldForEither) {
  plot.refuses_machine_code = plot.refuses_ptx = true;
  EXPECT_TRUE(mentions(complaint_of([] { load_kernel(*open()); }), "driver is older than NVRTC"));
}

TEST_F(Cuda, OffersNoGpuThatItCannotServe) {
  plot.architectures = {35, 90};
  const auto offers = cuda::find_devices();
  ASSERT_EQ(offers.size(), 1U);
  EXPECT_EQ(offers.front().name, "stand-in 1");
  plot.architectures = {35};
  EXPECT_TRUE(mentions(complaint_of(cuda::find_devices), "capability 3.5, and 5.0 is the least"));
  plot = {.driver_version = 11080};
  EXPECT_TRUE(mentions(complaint_of(cuda::find_devices), "CUDA 11.8; install driver 525"));
}

TEST_F(Cuda, NeedsAnOldToolkitForAnOldDriverOrGpu) {
  if (has_release_12()) GTEST_SKIP() << "this machine has one";
  const std::filesystem::path toolkit =
      testing::TempDir() + "freshet-toolkit-" + std::to_string(getpid());
  std::filesystem::create_directories(toolkit / "lib64");
  std::ofstream(toolkit / "lib64/libnvrtc.so.12") << "found, but never loaded";
  for (const auto& [old, cause] :
       {std::pair(Plot{.driver_version = 12040}, "driver is for CUDA 12.4"),
        {Plot{.architectures = {61}}, "compute capability 6.1"}}) {
    plot = old;
    const std::string complaint = complaint_of(cuda::find_devices);
    EXPECT_TRUE(mentions(complaint, "(libnvrtc.so.12) was not found"));
    EXPECT_TRUE(mentions(complaint, cause));
    setenv("CUDA_PATH", toolkit.c_str(), 1);
    EXPECT_EQ(complaint_of(cuda::find_devices), "");
    unsetenv("CUDA_PATH");
  }
  std::filesystem::remove_all(toolkit);
}

}  // namespace
}  // namespace freshet::standin

#endif
