#pragma once

#include "collectives/job.h"

namespace freshet::collectives {

// How items find their bins, in the terms of histogram.br.
struct Binning {
  std::string_view item_type;
  std::string_view rule_type;
  std::string_view kernel;
  Argument rule;
  uint32_t bins;
  uint32_t votes = 1;
};

inline constexpr uint32_t kMaxTiledBins = 8192;

// Adds to the counts, in one pass. The program must have the binning's kernel.
void count_in_tiles(Program program, const stream& items, const Binning& binning,
                    const stream& counts);

}  // namespace freshet::collectives
