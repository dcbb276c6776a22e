#include <tbb/global_control.h>
#include <tbb/info.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <optional>
#include <vector>

#include "backend/cpu/jit/parts.h"

#ifdef FRESHET_THREAD_SANITIZER
#include <sanitizer/tsan_interface.h>
#endif

namespace freshet::jit {

// Tells ThreadSanitizer of an order that oneTBB keeps, whose own code it does not see.
struct Baton {
#ifdef FRESHET_THREAD_SANITIZER
  void pass() { __tsan_release(this); }
  void take() { __tsan_acquire(this); }
#else
  void pass() {}
  void take() {}
#endif
};

}  // namespace freshet::jit

struct FreshetPool {
  explicit FreshetPool(int threads) : arena(threads), seats(threads) {
    if (threads > tbb::info::default_concurrency()) {
      allowance.emplace(tbb::global_control::max_allowed_parallelism, threads);
    }
    // oneTBB shuts down with its own static objects, unless an arena is in use by then. Those of
    // the program may be older, and call kernels from their destructors.
    arena.initialize();
  }

  std::optional<tbb::global_control> allowance;  // for more threads than processors
  tbb::task_arena arena;
  std::vector<freshet::jit::Baton> seats;  // a thread's index may go to another
};

namespace freshet::jit {

FreshetPool* open_pool(uint32_t threads) { return new FreshetPool(static_cast<int>(threads)); }

void run_tasks(FreshetPool* pool, uint64_t count, FreshetTask task, void* context) {
  Baton start;
  Baton end;
  const auto run = [&](uint64_t index) {
    const int thread = tbb::this_task_arena::current_thread_index();
    start.take();
    pool->seats[thread].take();
    task(context, thread, index);
    pool->seats[thread].pass();
    end.pass();
  };
  start.pass();
  pool->arena.execute([&] {
    if (count <= static_cast<uint64_t>(pool->arena.max_concurrency())) {
      // The same share goes to the same thread each time, and may still be in its cache.
      tbb::parallel_for(uint64_t{0}, count, run, tbb::static_partitioner());
    } else {
      tbb::parallel_for(uint64_t{0}, count, run, tbb::simple_partitioner());
    }
  });
  end.take();
}

void close_pool(FreshetPool* pool) { delete pool; }

}  // namespace freshet::jit
