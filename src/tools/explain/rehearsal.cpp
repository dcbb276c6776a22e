#include "tools/explain/rehearsal.h"

#include <algorithm>

#include "backend/gpu/dry_driver.h"

namespace freshet::tools {
namespace {

namespace gpu = backend::gpu;

constexpr uint32_t kWarpSize = 32;
constexpr uint32_t kWarpsPerUnit = 64;

backend::gpu::schedule::Limits model_limits(gpu::Language language) {
  const bool is_cuda = language == gpu::Language::Cuda;
  backend::gpu::schedule::Limits limits;
  limits.compute_units = 132;
  limits.max_group_size = 1024;
  limits.max_groups = {INT32_MAX, UINT16_MAX, UINT16_MAX};
  limits.shuffle_width = is_cuda ? kWarpSize : 0;
  limits.shared_bytes = 48 << 10;
  limits.shared_bytes_on_request = is_cuda ? 227 << 10 : 0;
  limits.parameter_bytes = 4096;
  limits.constant_bytes = 64 << 10;
  limits.constant_buffers = 8;
  limits.cache_bytes = 50 << 20;
  limits.max_allocation = uint64_t{80} << 30;
  limits.double_slowdown = 2;
  limits.has_doubles = limits.has_exact_division = limits.has_denormals = true;
  limits.has_64bit_atomics = true;
  limits.has_raw_pointers = limits.has_device_fence = limits.is_nvidia = is_cuda;
  limits.takes_cache_hints = limits.starts_early = is_cuda;
  return limits;
}

class NotedFunction final : public gpu::Function {
 public:
  NotedFunction(Rehearsal& notes, uint32_t max_group_size)
      : notes_(notes), index_(notes.kernels.size() - 1), max_group_size_(max_group_size) {}

  uint32_t max_group_size() const override { return max_group_size_; }
  uint32_t resident_groups(uint32_t group_size) const override {
    return kWarpsPerUnit * kWarpSize / group_size;
  }
  void launch(const gpu::Dispatch& dispatch) override {
    Rehearsal::Kernel& kernel = notes_.kernels[index_];
    kernel.groups += uint64_t{dispatch.groups[0]} * dispatch.groups[1] * dispatch.groups[2];
    kernel.group_size = dispatch.group_size;
  }

 private:
  Rehearsal& notes_;
  size_t index_;
  uint32_t max_group_size_;
};

class NotingDriver final : public gpu::DryDriver {
 public:
  NotingDriver(Rehearsal& notes, gpu::Language language)
      : DryDriver(std::string(kModelName), language, model_limits(language)), notes_(notes) {}

  std::unique_ptr<gpu::Function> load(const gpu::Source& source,
                                      backend::Effort /*effort*/) override {
    notes_.kernels.push_back({source});
    return std::make_unique<NotedFunction>(notes_, limits().max_group_size);
  }

 private:
  Rehearsal& notes_;
};

uint32_t divide_up(uint32_t count, uint32_t unit) { return (count + unit - 1) / unit; }

}  // namespace

Rehearsal rehearse(const Example& example, gpu::Language language) {
  Rehearsal notes;
  const auto device = gpu::make_device(std::make_unique<NotingDriver>(notes, language));
  const plan::Launch launch = example.launch();
  const plan::Steps steps(&example.step(), 1);
  device->build(launch, device->choose(launch, steps), backend::Effort::Compile)
      ->run(steps, backend::Order::After);
  return notes;
}

const backend::Device& model_device() {
  static Rehearsal unread;
  static const auto device =
      gpu::make_device(std::make_unique<NotingDriver>(unread, gpu::Language::Cuda));
  return *device;
}

// A multiprocessor has four quarters, each of which hands its registers to whole warps in lots.
double model_occupancy(uint32_t group_size, uint32_t registers, uint32_t shared_bytes) {
  constexpr uint32_t kQuarters = 4;
  constexpr uint32_t kLotsPerQuarter = 64;
  constexpr uint32_t kRegistersPerLot = 8;  // for each thread of the warp
  constexpr uint32_t kGroupsPerUnit = 32;
  constexpr uint32_t kSharedBytesPerUnit = 228 << 10;
  constexpr uint32_t kReservedBytesPerGroup = 1 << 10;
  const uint32_t warps = divide_up(group_size, kWarpSize);
  const uint32_t lots = std::max(divide_up(registers, kRegistersPerLot), 1U);
  const uint32_t groups =
      std::min({kGroupsPerUnit, kWarpsPerUnit / warps, kLotsPerQuarter / lots * kQuarters / warps,
                kSharedBytesPerUnit / (shared_bytes + kReservedBytesPerGroup)});
  return static_cast<double>(groups * group_size) / (kWarpsPerUnit * kWarpSize);
}

}  // namespace freshet::tools
