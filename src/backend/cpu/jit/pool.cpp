#include <tbb/global_control.h>
#include <tbb/info.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <optional>

#include "backend/cpu/jit/parts.h"

struct FreshetPool {
  explicit FreshetPool(int threads) : arena(threads) {
    if (threads > tbb::info::default_concurrency()) {
      allowance.emplace(tbb::global_control::max_allowed_parallelism, threads);
    }
  }

  std::optional<tbb::global_control> allowance;  // for more threads than processors
  tbb::task_arena arena;
};

namespace freshet::jit {

FreshetPool* open_pool(uint32_t threads) { return new FreshetPool(static_cast<int>(threads)); }

void run_tasks(FreshetPool* pool, uint64_t count, FreshetTask task, void* context) {
  const auto run = [=](uint64_t index) {
    task(context, tbb::this_task_arena::current_thread_index(), index);
  };
  pool->arena.execute([&] {
    if (count <= static_cast<uint64_t>(pool->arena.max_concurrency())) {
      // The same share goes to the same thread each time, and may still be in its cache.
      tbb::parallel_for(uint64_t{0}, count, run, tbb::static_partitioner());
    } else {
      tbb::parallel_for(uint64_t{0}, count, run, tbb::simple_partitioner());
    }
  });
}

void close_pool(FreshetPool* pool) { delete pool; }

}  // namespace freshet::jit
