// A small call costs about as much as the cache lines of its values. A loop uses the same values in
// each turn, so a graph is expected to use those of the last one that began as it does.
#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "runtime/memory/value.h"

namespace freshet::runtime {

// For a pass through values in order, which has come to this one.
inline void prefetch_ahead(std::span<Value* const> values, size_t number) {
  constexpr size_t kDistance = 24;  // enough to hide a miss
  if (number + kDistance < values.size()) __builtin_prefetch(values[number + kDistance], 1);
}

class Foresight {
 public:
  // With each value, as a graph numbers it.
  void note(size_t number, const Value& value) {
    if (number == 0) expect_after(value);
    prefetch_ahead(expected_, number);
  }
  // With all of them, as the graph ends.
  void remember(std::span<Value* const> values);

 private:
  __attribute__((noinline)) void expect_after(const Value& first);

  std::unordered_map<const Value*, std::vector<Value*>> graphs_;  // by their first value
  size_t remembered_ = 0;
  std::span<Value* const> expected_;
};

}  // namespace freshet::runtime
