#include "runtime/execute/buffer_sorter.h"

#include <algorithm>

namespace freshet::runtime {

void BufferSorter::add(const plan::Step& step, size_t operand_count) {
  const auto admits = [&](const Group& group) {
    for (size_t i = 0; i < std::min(operand_count, group.buffers.size()); i++) {
      const backend::Buffer* wanted = step.operands[i].first.buffer;
      if (wanted != nullptr && group.buffers[i] != nullptr && group.buffers[i] != wanted) {
        return false;
      }
    }
    return true;
  };
  const size_t index = std::ranges::find_if(groups(), admits) - groups().begin();
  if (index == groups_.size()) groups_.emplace_back();
  Group& group = groups_[index];
  if (index == count_) {
    count_++;
    group.buffers.clear();
    group.steps.clear();
  }
  group.buffers.resize(std::max(operand_count, group.buffers.size()));
  for (size_t i = 0; i < operand_count; i++) {
    if (group.buffers[i] == nullptr) group.buffers[i] = step.operands[i].first.buffer;
  }
  group.steps.push_back(step);
}

}  // namespace freshet::runtime
