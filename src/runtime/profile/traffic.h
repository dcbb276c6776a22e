// What a kernel asks of memory.
#pragma once

#include <vector>

#include "runtime/profile/long_sums.h"
#include "runtime/profile/record.h"

namespace freshet::runtime::profile {

class Traffic {
 public:
  explicit Traffic(const ir::Kernel& kernel);

  // The least that the step could move: no element is counted twice in one direction.
  uint64_t bytes(const plan::Step& step) const;
  // Adds the strided accesses and the long sums that matter in this step.
  void advise(const plan::Step& step, const Label& launch, Record& record) const;

 private:
  struct Flow {
    uint32_t binding;
    uint32_t element_bytes;
    uint64_t instance_bytes;  // the most that one instance can touch
  };
  struct Stride {
    Flow flow;
    std::string line;
    std::string text;
    std::string cure;
  };

  static uint64_t bytes(const Flow& flow, const plan::Step& step);
  void find_strides(const ir::Kernel& kernel);

  std::vector<Flow> flows_;
  std::vector<Stride> strides_;
  LongSums long_sums_;
};

}  // namespace freshet::runtime::profile
