// Finds the launches whose few instances each add up a very long run of floats. Such a loop must
// keep its order, and so runs no faster than one addition after another; a reduction need not.
#pragma once

#include <string>
#include <vector>

#include "runtime/profile/record.h"

namespace freshet::runtime::profile {

class LongSums {
 public:
  explicit LongSums(const ir::Kernel& kernel);

  void advise(const plan::Step& step, const Label& launch, Record& record) const;

 private:
  // A gather whose elements a loop adds up.
  struct Sum {
    uint32_t binding;
    uint32_t element_bytes;
    std::string name;
    std::string line;
  };

  std::vector<Sum> sums_;
};

}  // namespace freshet::runtime::profile
