#include "backend/gpu/loaded_kernel.h"

#include <fmt/format.h>

#include <algorithm>

#include "backend/gpu/atomics.h"
#include "backend/gpu/emitter.h"
#include "backend/gpu/pocl.h"
#include "backend/gpu/schedule/batch.h"
#include "backend/partly_run.h"

namespace freshet::backend::gpu {

namespace {

uint64_t private_bytes_of(const ir::Kernel& code) {
  uint64_t bytes = 0;
  for (const ir::Array& array : code.arrays) {
    if (array.space == ir::Space::Private) bytes += uint64_t{array.length} * size_of(array.type);
  }
  return bytes;
}

}  // namespace

uint32_t buffer_parameter_bytes(Language language) { return language == Language::Cuda ? 8 : 16; }

std::unique_ptr<LoadedKernel> LoadedKernel::load(Workspace& workspace,
                                                 const schedule::ThreadKernel& threads,
                                                 Effort effort) {
  Driver& driver = workspace.driver;
  const schedule::Limits& limits = driver.limits();
  if (!limits.has_doubles && uses_doubles(threads.code)) {
    throw Error(
        fmt::format("{} has no double precision, and this kernel uses double; use float instead, "
                    "or run on the host with FRESHET_BACKEND=cpu",
                    driver.name()));
  }
  if (!limits.has_64bit_atomics && uses_wide_atomics(threads.code)) {
    throw Error(
        fmt::format("{} has no 64-bit atomics; use 32-bit ones instead, or run on the host with "
                    "FRESHET_BACKEND=cpu",
                    driver.name()));
  }
  const uint64_t room = limits.private_bytes / threads.group_size;
  const uint64_t needed = must_resume(threads, limits)
                              ? private_bytes_of(made_resumable(threads).code)
                              : private_bytes_of(threads.code);
  if (room != 0 && needed > room) {
    throw Error(fmt::format("{} has room for {} bytes of local arrays, and this kernel needs {}",
                            driver.name(), room, needed));
  }
  const auto fits = [&](const schedule::ThreadKernel& kernel) {
    return kernel.bindings.size() * buffer_parameter_bytes(driver.language()) +
               kernel.argument_layout().size <=
           limits.parameter_bytes;
  };
  std::optional<schedule::ThreadKernel> spilled;
  if (!fits(threads)) spilled = schedule::with_arguments_in_memory(threads);
  const schedule::ThreadKernel& chosen = spilled ? *spilled : threads;
  if (!fits(chosen)) {
    throw Error(fmt::format("{} cannot pass {} streams to one kernel", driver.name(),
                            threads.bindings.size()));
  }

  auto loaded = std::make_unique<LoadedKernel>(workspace, threads);
  loaded->function_ = driver.load(emit(chosen, driver.language(), limits), effort);
  if (!loaded->function_) return nullptr;
  if (loaded->function_->max_group_size() < threads.group_size) {
    throw Error(fmt::format("{} cannot run this kernel in groups of {}", driver.name(),
                            threads.group_size));
  }
  loaded->arguments_in_memory_ = spilled.has_value();
  loaded->buffers_.resize(chosen.bindings.size());
  return loaded;
}

LoadedKernel::LoadedKernel(Workspace& workspace, const schedule::ThreadKernel& threads)
    : workspace_(workspace),
      bindings_(threads.bindings),
      arguments_(threads.arguments),
      group_size_(threads.group_size),
      max_groups_(workspace.driver.limits().max_groups[0]),
      compute_units_(workspace.driver.limits().compute_units),
      scalars_(threads.argument_layout().size) {
  if (threads.argument_for(&schedule::Geometry::transients))
    transients_ = std::make_shared<uint32_t>();
}

void LoadedKernel::launch(const plan::Step& step, schedule::Geometry geometry, Order order) {
  Dispatch dispatch{.group_size = group_size_, .buffers = buffers_, .order = order};
  if (geometry.groups >= compute_units_) workspace_.transients.note_launch(buffers_, transients_);
  if (transients_ != nullptr) geometry.transients = *transients_;
  const auto launch_part = [&] {
    dispatch.groups[0] = std::min(geometry.groups - geometry.first_group, max_groups_);
    if (arguments_in_memory_) {
      pack(arguments_, step, geometry, workspace_.tables.start(scalars_.size()));
      buffers_[0] = workspace_.tables.publish(dispatch.order);
    } else {
      pack(arguments_, step, geometry, scalars_.data());
      dispatch.scalars = scalars_;
    }
    function_->launch(dispatch);
  };
  for (; geometry.first_group < geometry.groups; geometry.first_group += max_groups_) {
    geometry.first_group == 0 ? launch_part() : continue_run(launch_part);
  }
}

}  // namespace freshet::backend::gpu
