// What only CUDA has: a compiler that needs no GPU, a current context, and faults that stick.
#ifdef FRESHET_HAS_CUDA

#include <gtest/gtest.h>

#include <cstdio>
#include <cstring>
#include <optional>

#include "backend/cuda/compiler.h"
#include "backend/cuda/driver.h"
#include "backend/vendor/library.h"

namespace freshet::backend::cuda {
namespace {

gpu::Source kernel(const std::string& body, const std::string& attributes = "") {
  return {"extern \"C\" __global__ void " + attributes + " test(float* p) {" + body + "}", "test"};
}

class NvrtcTest : public testing::Test {
 protected:
  void SetUp() override {
    try {
      compiler.emplace();
    } catch (const Error& error) {
      GTEST_SKIP() << error.what();
    }
  }

  std::optional<Compiler> compiler;
};

TEST_F(NvrtcTest, MakesMachineCode) {
  EXPECT_TRUE(compiler->compile(kernel("*p = 1;"), 90).starts_with("\177ELF"));
}

TEST_F(NvrtcTest, LeavesAnUnknownArchitectureToTheDriverAndContractsNothing) {
  gpu::Source source = kernel("p[0] = p[1] * p[2] + p[3] / p[4];");
  const std::string exact = compiler->compile(source, 990);
  EXPECT_NE(exact.find("mul.rn.f32"), std::string::npos) << exact;
  EXPECT_NE(exact.find("div.rn.f32"), std::string::npos);
  source.fast_math = true;
  const std::string fast = compiler->compile(source, 990);
  EXPECT_NE(fast.find("mul.rn.ftz.f32"), std::string::npos) << fast;
  EXPECT_NE(fast.find("div.approx"), std::string::npos);
}

TEST_F(NvrtcTest, RefusesAnArchitectureThatIsTooOld) {
  EXPECT_THROW(compiler->compile(kernel("*p = 1;"), 20), Error);
}

TEST_F(NvrtcTest, ReportsRegistersAndSpills) {
  const Resources light = compiler->inspect(kernel("*p = 1;"), 90);
  EXPECT_GT(light.registers, 0U);
  EXPECT_EQ(light.stack_bytes + light.spill_bytes, 0U);

  const std::string hoard = R"(
    float kept[60];
    _Pragma("unroll") for (int i = 0; i < 60; i++) kept[i] = ((volatile float*)p)[i];
    _Pragma("unroll") for (int i = 0; i < 60; i++) ((volatile float*)p)[i] = kept[59 - i];
  )";
  const Resources cramped = compiler->inspect(kernel(hoard, "__launch_bounds__(1024, 2)"), 90);
  EXPECT_EQ(cramped.registers, 32U);
  EXPECT_GT(cramped.spill_bytes, 0U);
  EXPECT_GT(cramped.stack_bytes, 0U);
}

class CudaTest : public testing::Test {
 protected:
  void SetUp() override {
    try {
      offer = find_devices().front();
    } catch (const Error& error) {
      GTEST_SKIP() << error.what();
    }
  }

  static void store_through(gpu::Driver& driver, Address address) {
    const auto function = driver.load(kernel("*p = 1;"), Effort::Compile);
    function->launch({.buffers = {&address, 1}});
    driver.queue().finish();
  }

  vendor::Offer offer;
};

TEST_F(CudaTest, LeavesTheThreadsContextAlone) {
  int (*get_current)(void**) = nullptr;
  vendor::Library("libcuda.so.1").bind(get_current, "cuCtxGetCurrent");
  const auto driver = offer.open();
  const auto buffer = driver->allocate(4, Place::Device);
  store_through(*driver, {buffer.get()});
  void* current = &current;
  ASSERT_EQ(get_current(&current), 0);
  EXPECT_EQ(current, nullptr);
}

TEST_F(CudaTest, SurvivesALaunchThatHasNoRoomForItsLocalArrays) {
  const auto driver = offer.open();
  const auto buffer = driver->allocate(4, Place::Device);
  const Address address{buffer.get()};
  try {
    driver->load(kernel("volatile float a[140000]; a[(int)*p] = 1; *p = a[7];"), Effort::Compile)
        ->launch({.buffers = {&address, 1}});
    ADD_FAILURE() << "it started";
  } catch (const Error& error) {
    EXPECT_NE(std::string(error.what()).find("560000 bytes of local arrays"), std::string::npos)
        << error.what();
  }
  store_through(*driver, address);
}

// A fault ruins the context for the whole process, so it gets a process of its own.
TEST_F(CudaTest, AFaultFailsTheWaitAndAllThatFollows) {
  const auto fault = [&] {
    const auto driver = offer.open();
    const auto buffer = driver->allocate(4, Place::Device);
    float value = 0;
    const std::function<void()> steps[] = {
        [&] { store_through(*driver, {}); },
        [&] { store_through(*driver, {buffer.get()}); },
        [&] { driver->allocate(4, Place::Device); },
        [&] { driver->zero({buffer.get()}, 4); },
        [&] { driver->queue().upload({buffer.get()}, &value, 4, 0); },
        [&] { driver->queue().download(&value, {buffer.get()}, 4, 0); },
        [&] { driver->queue().finish(); }};
    for (const auto& step : steps) {
      try {
        step();
        std::_Exit(1);
      } catch (const Error& error) {
        std::fputs(error.what(), stderr);
        if (std::strstr(error.what(), "illegal memory access") == nullptr) std::_Exit(2);
      }
    }
    std::_Exit(0);
  };
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(fault(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace freshet::backend::cuda

#endif
