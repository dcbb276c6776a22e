// Moves the rows of a sweep's streams between memory and a thread's cells, each in the way that
// suits its elements.
#pragma once

#include <map>

#include "backend/gpu/schedule/sweep/halo_exchange.h"

namespace freshet::backend::gpu::schedule::sweep {

class Traffic {
 public:
  Traffic(ThreadFrame& frame, const Cover& cover, const Placement& placement, Patch& patch,
          HaloExchange& exchange);

  // How many rows before its first use a strip must `load` a row of this stream. One that is
  // transposed is prefetched here instead, as it lies in memory.
  uint32_t prefetch_of(uint32_t param) const;
  // The words that are on their way, for a strip to carry around its loop.
  ir::Values in_flight() const;
  void resume(std::span<const ir::Value> words);

  // The fields of each of the patch's cells in a row. A strip must ask for each row in turn.
  std::vector<ir::Values> load(uint32_t param, int32_t row);
  void store(uint32_t param, int32_t row, std::span<const ir::Values> elements);

 private:
  struct Input {
    std::vector<bool> wanted;
    bool is_transposed = false;
    ir::Values in_flight;  // the oldest first
  };

  Transposer::Line line_of(uint32_t param) const;
  uint32_t shared_words_of(uint32_t param) const;
  bool is_like_space(uint32_t param) const;
  bool can_transpose(uint32_t param) const;
  Transposer transposer_of(uint32_t param);

  ThreadFrame& frame_;
  const Cover& cover_;
  const Placement& placement_;
  Patch& patch_;
  HaloExchange& exchange_;
  std::map<uint32_t, Input> inputs_;
};

}  // namespace freshet::backend::gpu::schedule::sweep
