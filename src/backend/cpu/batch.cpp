#include "backend/cpu/batch.h"

#include "backend/cpu/reduce.h"
#include "backend/host/memory.h"

namespace freshet::backend::cpu {
namespace {

// A batch's operands lie anywhere, so the processor cannot foresee them.
constexpr size_t kStepsAhead = 2;
constexpr uint64_t kMaxPrefetchedRun = 1024;

void prefetch(const std::byte* first, uint64_t length, const Stream& stream) {
  const uint64_t bytes = std::min(length * stream.element_size, kMaxPrefetchedRun);
  for (uint64_t line = 0; line < bytes; line += kCacheLine) {
    __builtin_prefetch(first + line);
    asm volatile("");  // GCC drops a function that only prefetches
  }
}

}  // namespace

void run_small_steps(std::span<const Executable> executables, plan::Steps steps, Runner& runner) {
  for (size_t i = 0; i < steps.size(); i++) {
    if (i + kStepsAhead < steps.size()) {
      const plan::Step& coming = steps[i + kStepsAhead];
      for (const Stream& stream : executables[coming.kernel].blueprint.streams) {
        prefetch(host::pointer_to(coming.operands[stream.binding].first), coming.space.extents[0],
                 stream);
      }
    }
    const plan::Step& step = steps[i];
    const Executable& executable = executables[step.kernel];
    if (executable.blueprint.target) {
      run_reduction(executable, step, Team(runner));
    } else {
      runner.bind(executable, step);
      runner.run(0, step.space.count());
    }
  }
}

bool Lines::can_hold(const Blueprint& blueprint) {
  return blueprint.tables.empty() && !blueprint.target;
}

void Lines::assign(std::span<const Executable> executables, plan::Steps steps) {
  executables_ = executables;
  lines_.clear();
  streams_.clear();
  scalars_.clear();
  for (const plan::Step& step : steps) {
    const Blueprint& blueprint = executables[step.kernel].blueprint;
    lines_.push_back({step.kernel, step.space.extents[0], static_cast<uint32_t>(streams_.size()),
                      static_cast<uint32_t>(scalars_.size())});
    for (const Stream& stream : blueprint.streams) {
      streams_.push_back(host::pointer_to(step.operands[stream.binding].first));
    }
    if (blueprint.scalar_bytes == 0) continue;
    scalars_.insert(scalars_.end(), step.scalars, step.scalars + blueprint.scalar_bytes);
  }
}

void Lines::run(uint64_t first, uint64_t count, Runner& runner) const {
  for (uint64_t i = first; i < first + count; i++) {
    if (i + kStepsAhead < first + count) {
      const Line& coming = lines_[i + kStepsAhead];
      uint32_t next = coming.first_stream;
      for (const Stream& stream : executables_[coming.kernel].blueprint.streams) {
        prefetch(streams_[next++], coming.length, stream);
      }
    }
    const Line& line = lines_[i];
    runner.run_line(executables_[line.kernel], line.length, streams_.data() + line.first_stream,
                    scalars_.data() + line.first_scalar);
  }
}

}  // namespace freshet::backend::cpu
