// Splits a batch for a device without raw pointers, where a launch has one buffer for each operand.
#pragma once

#include <span>
#include <vector>

#include "plan/launch.h"

namespace freshet::runtime {

class BufferSorter {
 public:
  struct Group {
    std::vector<backend::Buffer*> buffers;  // by operand; null while no step has a preference
    std::vector<plan::Step> steps;
  };

  void clear() { count_ = 0; }
  void add(const plan::Step& step, size_t operand_count);
  std::span<const Group> groups() const { return {groups_.data(), count_}; }

 private:
  std::vector<Group> groups_;
  size_t count_ = 0;
};

}  // namespace freshet::runtime
