#include "gpu/devices.h"

#include <algorithm>
#include <map>

#include "backend/survey.h"
#ifdef FRESHET_HAS_CUDA
#include "backend/cuda/driver.h"
#endif
#ifdef FRESHET_HAS_OPENCL
#include "backend/opencl/driver.h"
#endif

namespace freshet::test {
namespace {

using namespace backend;
using backend::gpu::schedule::Limits;
using gpu::Language;

class AlteredDriver final : public gpu::Driver {
 public:
  AlteredDriver(std::unique_ptr<Driver> real, const Limits& limits, HostMemory host_memory)
      : real_(std::move(real)), limits_(limits), host_memory_(host_memory) {}

  const std::string& name() const override { return real_->name(); }
  Language language() const override { return real_->language(); }
  const Limits& limits() const override { return limits_; }
  HostMemory host_memory() const override { return host_memory_; }
  std::unique_ptr<gpu::Function> load(const gpu::Source& source, Effort effort) override {
    return real_->load(source, effort);
  }
  std::unique_ptr<Buffer> allocate(uint64_t bytes, Place place) override {
    return real_->allocate(bytes, place);
  }
  void zero(Address to, uint64_t bytes) override { real_->zero(to, bytes); }
  void copy(const Rows& rows) override { real_->copy(rows); }
  gpu::Queue& queue() override { return real_->queue(); }

 private:
  std::unique_ptr<Driver> real_;
  Limits limits_;
  HostMemory host_memory_;
};

std::unique_ptr<gpu::Driver> open_driver([[maybe_unused]] Language language) {
  try {
#ifdef FRESHET_HAS_CUDA
    if (language == Language::Cuda) return cuda::find_devices().front().open();
#endif
#ifdef FRESHET_HAS_OPENCL
    if (language == Language::OpenCl) return opencl::find_devices().front().open();
#endif
  } catch (const Error&) {
    // There is none.
  }
  return nullptr;
}

void cramp(Limits& limits) {
  limits.max_group_size = 24;
  limits.max_groups = {5, 1, 1};
  limits.shuffle_width = 0;
  limits.shared_bytes = 256;
  limits.parameter_bytes = 96;
  limits.has_device_fence = !limits.has_device_fence;
}

}  // namespace

void PrintTo(const Setting& setting, std::ostream* out) {
  *out << (setting.language == Language::Cuda ? "cuda" : "opencl")
       << (setting.is_cramped ? "_cramped" : "");
}

std::unique_ptr<Device> OnGpu::open(const std::function<void(Limits&)>& alter) {
  std::unique_ptr<gpu::Driver> driver = open_driver(GetParam().language);
  if (!driver) return nullptr;
  Limits limits = driver->limits();
  limits.compute_units = 1;
  if (GetParam().is_cramped) cramp(limits);
  alter(limits);
  const HostMemory host_memory = GetParam().is_cramped ? HostMemory::Apart : driver->host_memory();
  return gpu::make_device(std::make_unique<AlteredDriver>(std::move(driver), limits, host_memory));
}

void OnGpu::SetUp() {
  // Never destroyed: a vendor's library may have shut down by then.
  static auto& opened = *new std::map<std::pair<Language, bool>, std::unique_ptr<Device>>;
  const auto [entry, is_new] = opened.try_emplace({GetParam().language, GetParam().is_cramped});
  if (is_new) entry->second = open([](Limits&) {});
  device = entry->second.get();
  if (device == nullptr) GTEST_SKIP() << "no such device";
}

void OnGpu::expect_as_interpreted(const Problem& problem, plan::LaunchKind kind) {
  const auto singly = kind == plan::LaunchKind::Group ? kind : plan::LaunchKind::Map;
  const Bytes want = problem.run(*survey_check().devices.front().open(), singly);
  const Bytes got = problem.run(*device, kind);
  const size_t agreeing = std::ranges::mismatch(got, want).in1 - got.begin();
  EXPECT_EQ(agreeing, got.size()) << "the first byte that differs";
}

INSTANTIATE_TEST_SUITE_P(, OnGpu,
                         testing::Values(Setting{Language::Cuda, false},
                                         Setting{Language::Cuda, true},
                                         Setting{Language::OpenCl, false},
                                         Setting{Language::OpenCl, true}),
                         testing::PrintToStringParamName());

}  // namespace freshet::test
