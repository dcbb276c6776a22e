#pragma once

#include <freshet/stats.h>

#include <string_view>
#include <vector>

namespace freshet::test {

inline bool is_on_cuda() { return std::string_view(backend_name()) == "cuda"; }

// One item, a ragged run, whole tiles, and several tiles or levels of chunks. A GPU also gets
// enough for tiles to wait for each other.
inline std::vector<size_t> sizes() {
  if (is_on_cuda()) return {1, 35, 16'384, 20'011, 2'000'003};
  return {1, 35, 16'384, 20'011};
}

inline size_t ample_size() { return is_on_cuda() ? 1'000'001 : 9001; }

}  // namespace freshet::test
