#pragma once

#include <freshet/stats.h>

#include <string_view>
#include <vector>

namespace freshet::test {

inline bool is_on_cuda() { return std::string_view(backend_name()) == "cuda"; }

// One item, a ragged run, one whole tile, and several tiles or levels of chunks. A GPU also gets
// enough for tiles to wait for each other.
inline std::vector<size_t> sizes() {
  if (is_on_cuda()) return {1, 35, 8192, 20'011, 5'000'003};
  return {1, 35, 8192, 20'011};
}

inline size_t ample_size() { return is_on_cuda() ? 3'000'001 : 9001; }

}  // namespace freshet::test
