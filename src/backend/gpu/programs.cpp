#include "backend/gpu/programs.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "backend/gpu/emitter.h"
#include "backend/gpu/loaded_kernel.h"
#include "backend/gpu/schedule/batch.h"
#include "backend/gpu/schedule/chain.h"
#include "backend/gpu/schedule/crews/choice.h"
#include "backend/gpu/schedule/fold.h"
#include "backend/gpu/schedule/group.h"
#include "backend/gpu/schedule/map.h"
#include "backend/gpu/schedule/reuse/choice.h"
#include "backend/gpu/schedule/reuse/threads.h"
#include "backend/gpu/schedule/shortcuts.h"
#include "backend/partly_run.h"

namespace freshet::backend::gpu {
namespace {

using plan::LaunchKind;
using plan::Step;
using schedule::Binding;

// One step of one kernel, with a group size or without.
class MapProgram final : public Program {
 public:
  MapProgram(Workspace& workspace, std::shared_ptr<const ir::Kernel> kernel,
             const plan::Variant& variant)
      : workspace_(workspace),
        limits_(workspace.driver.limits()),
        kernel_(std::move(kernel)),
        variant_(variant),
        blocking_(schedule::reuse::blocking_of(variant)),
        element_bytes_(kernel_->operand_count) {
    for (const ir::Param& param : kernel_->params) {
      if (param.role != ir::Role::Scalar) element_bytes_[param.binding] = param.layout.size;
    }
  }

  bool load(Effort effort) {
    main_ = LoadedKernel::load(workspace_, with_shortcuts(main_threads(), limits_), effort);
    if (!main_) return false;
    const auto closing = schedule::closing_threads(*kernel_, variant_, limits_);
    if (closing) closing_ = LoadedKernel::load(workspace_, *closing, effort);
    return !closing || closing_;
  }

  void run(plan::Steps steps, Order order) override {
    const Step& step = steps.front();
    schedule::Geometry geometry = main_geometry(step);
    launch(*main_, step, geometry, order);
    if (!closing_) return;
    geometry.groups = geometry.tiles;
    continue_run([&] { launch(*closing_, step, geometry, Order::After); });
  }

 private:
  schedule::ThreadKernel main_threads() const {
    if (kernel_->group_size != 0) return checked_group_threads();
    if (kernel_->reduction)
      return schedule::fold_threads(*kernel_, variant_, LaunchKind::Map, limits_);
    if (schedule::crews::is_chosen(variant_))
      return schedule::crews::threads_of(*kernel_, variant_, limits_);
    if (blocking_ != nullptr) return blocked_threads(*kernel_, variant_, *blocking_, limits_);
    return schedule::map_threads(*kernel_, variant_, LaunchKind::Map, limits_);
  }

  schedule::ThreadKernel checked_group_threads() const {
    const std::string& device = workspace_.driver.name();
    if (kernel_->group_size > limits_.max_group_size) {
      throw Error(fmt::format("{} runs groups of at most {}, and this kernel's have {}", device,
                              limits_.max_group_size, kernel_->group_size));
    }
    schedule::ThreadKernel threads =
        schedule::group_threads(schedule::unroll_for_groups(*kernel_, limits_), variant_, limits_);
    const uint32_t room = std::max(limits_.shared_bytes, limits_.shared_bytes_on_request);
    if (const uint64_t needed = shared_bytes_of(threads.code); needed > room) {
      throw Error(fmt::format("{} has room for {} bytes of shared arrays, and this kernel needs {}",
                              device, room, needed));
    }
    return threads;
  }

  schedule::Geometry main_geometry(const Step& step) const {
    if (kernel_->group_size != 0) return schedule::group_geometry(*kernel_, step);
    if (kernel_->reduction) return fold_geometry(*kernel_, step, LaunchKind::Map, limits_);
    if (schedule::crews::is_chosen(variant_))
      return schedule::crews::geometry_of(step, variant_, limits_);
    if (blocking_ != nullptr) return blocking_->geometry(step.space);
    return map_geometry(step, schedule::Strategy::of(variant_), limits_);
  }

  void launch(LoadedKernel& loaded, const Step& step, const schedule::Geometry& geometry,
              Order order) {
    size_t index = 0;
    uint32_t tables = 0;
    for (const Binding& binding : loaded.bindings()) {
      if (binding.kind != Binding::Kind::Operand) {
        loaded.bind(index++, fold_scratch(binding.kind, geometry));
        order = Order::After;
      } else if (binding.memory == Binding::Memory::Constant) {
        loaded.bind(index++, constant_copy(step, binding.operand, tables++));
        order = Order::After;
      } else {
        loaded.bind(index++, step.operands[binding.operand].first);
      }
    }
    loaded.launch(step, geometry, order);
  }

  Address fold_scratch(Binding::Kind kind, const schedule::Geometry& geometry) {
    if (kind == Binding::Kind::Arrivals) {
      return workspace_.arrivals.reserve(std::max(geometry.tiles, max_split_tiles(limits_)) *
                                         sizeof(uint32_t));
    }
    const uint64_t bytes = kernel_->params[kernel_->reduction->target()].layout.size;
    return workspace_.partials.reserve(geometry.targets * geometry.parts * bytes);
  }

  // A stream shares its buffer with others, and the whole of that would count as constant memory.
  Address constant_copy(const Step& step, uint32_t operand, uint32_t place) {
    const plan::Operand& table = step.operands[operand];
    const Address copy =
        workspace_.constants.reserve(schedule::kMaxTables * schedule::kMaxTableBytes) +
        place * schedule::kMaxTableBytes;
    workspace_.driver.copy({{copy, table.first, table.shape.count() * element_bytes_[operand]}});
    return copy;
  }

  Workspace& workspace_;
  const schedule::Limits& limits_;
  std::shared_ptr<const ir::Kernel> kernel_;
  plan::Variant variant_;
  const schedule::reuse::Blocking* blocking_;
  std::vector<uint32_t> element_bytes_;  // by operand
  std::unique_ptr<LoadedKernel> main_;
  std::unique_ptr<LoadedKernel> closing_;
};

class BatchProgram final : public Program {
 public:
  BatchProgram(Workspace& workspace, const plan::Launch& launch, schedule::Batch batch,
               std::unique_ptr<LoadedKernel> loaded)
      : workspace_(workspace),
        limits_(workspace.driver.limits()),
        kind_(launch.kind),
        kernels_(launch.kernels),
        formats_(std::move(batch.formats)),
        descriptor_bytes_(batch.descriptor_bytes),
        loaded_(std::move(loaded)) {
    for (const auto& kernel : kernels_) {
      storage_.resize(std::max<size_t>(storage_.size(), kernel->operand_count));
    }
  }

  void run(plan::Steps steps, Order order) override {
    size_t length = length_of_launch(steps);
    launch(steps.first(length), order);
    for (steps = steps.subspan(length); !steps.empty(); steps = steps.subspan(length)) {
      length = length_of_launch(steps);
      continue_run([&] { launch(steps.first(length), Order::After); });
    }
  }

 private:
  // A chain is cut where its table is full, or where a step needs other buffers.
  size_t length_of_launch(plan::Steps steps) {
    if (kind_ == LaunchKind::Batch) return steps.size();
    const size_t most = std::min<size_t>(steps.size(), schedule::steps_in_chain(descriptor_bytes_));
    std::ranges::fill(storage_, nullptr);
    for (size_t i = 0; i < most && !limits_.has_raw_pointers; i++) {
      for (const auto [operand, offset] : formats_[steps[i].kernel].pointers) {
        Buffer* const buffer = steps[i].operands[operand].first.buffer;
        if (storage_[operand] != nullptr && storage_[operand] != buffer) return i;
        storage_[operand] = buffer;
      }
    }
    return most;
  }

  void launch(plan::Steps steps, Order order) {
    std::ranges::fill(storage_, nullptr);
    std::byte* descriptor = workspace_.tables.start(steps.size() * descriptor_bytes_);
    for (const Step& step : steps) {
      describe(step, descriptor);
      descriptor += descriptor_bytes_;
    }
    const Address table = workspace_.tables.publish(order);

    size_t index = 0;
    for (const Binding& binding : loaded_->bindings()) {
      Address address;
      if (binding.kind == Binding::Kind::Descriptors) address = table;
      if (binding.kind == Binding::Kind::Storage) address = {storage_[binding.operand]};
      loaded_->bind(index++, address);
    }
    const uint64_t groups = kind_ == LaunchKind::Batch ? steps.size() : 1;
    loaded_->launch({}, {.groups = groups, .tiles = steps.size()}, order);
  }

  void describe(const Step& step, std::byte* to) {
    static constexpr schedule::Geometry kOneGroup;
    const ir::Kernel& kernel = *kernels_[step.kernel];
    const schedule::DescriptorFormat& format = formats_[step.kernel];
    std::memcpy(to, &step.kernel, sizeof step.kernel);
    if (kernel.reduction) {
      pack(format.arguments, step, fold_geometry(kernel, step, kind_, limits_), to);
    } else {
      pack(format.arguments, step, kOneGroup, to);
    }
    for (const auto [operand, offset] : format.pointers) {
      const Address& first = step.operands[operand].first;
      const uint64_t address =
          first.offset + (limits_.has_raw_pointers ? first.buffer->address : 0);
      std::memcpy(to + offset, &address, sizeof address);
      storage_[operand] = first.buffer;
    }
  }

  Workspace& workspace_;
  const schedule::Limits& limits_;
  LaunchKind kind_;
  std::vector<std::shared_ptr<const ir::Kernel>> kernels_;
  std::vector<schedule::DescriptorFormat> formats_;
  uint32_t descriptor_bytes_;
  std::unique_ptr<LoadedKernel> loaded_;
  std::vector<Buffer*> storage_;  // by operand
};

}  // namespace

std::unique_ptr<Program> build_program(Workspace& workspace, const plan::Launch& launch,
                                       const plan::Variant& variant, Effort effort) {
  if (launch.kind != LaunchKind::Batch && launch.kind != LaunchKind::Chain) {
    auto program = std::make_unique<MapProgram>(workspace, launch.kernels.front(), variant);
    if (!program->load(effort)) return nullptr;
    return program;
  }
  schedule::Batch batch = schedule::batch_threads(launch, variant, workspace.driver.limits());
  std::unique_ptr<LoadedKernel> loaded = LoadedKernel::load(workspace, batch.threads, effort);
  if (!loaded) return nullptr;
  return std::make_unique<BatchProgram>(workspace, launch, std::move(batch), std::move(loaded));
}

}  // namespace freshet::backend::gpu
