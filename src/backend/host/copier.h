// Moving bytes in the host's memory, as fast as its bus allows.
#pragma once

#include <mutex>

#include "backend/device.h"
#include "backend/host/workers.h"

namespace freshet::backend::host {

// Shares large jobs among at most `threads` threads, which start on first need and are then kept.
// Thread-safe: large jobs take turns, since each fills the bus. Every call returns when done.
class Copier {
 public:
  explicit Copier(uint32_t threads) : threads_(threads) {}

  void copy(void* to, const void* from, uint64_t bytes);
  void copy(const Rows& rows);
  void zero(void* to, uint64_t bytes);

 private:
  template <class Work>
  void share(uint64_t items, uint64_t bytes, const Work& work);

  uint32_t threads_;
  std::mutex mutex_;
  Workers workers_;
};

}  // namespace freshet::backend::host
