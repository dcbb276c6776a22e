// How items find their bins, in the terms of histogram.br. These refuse what cannot be binned.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "collectives/job.h"

namespace freshet::collectives {

struct Binning {
  // Each integer is its bin's number.
  static Binning by_value(const Operand& items, const Operand& bins);
  // Of one width: for floats, and for integers.
  static Binning between(const Operand& items, double low, double high, const Operand& bins);
  static Binning between(const Operand& items, long double low, long double high,
                         const Operand& bins);

  std::string template_arguments;  // the item's type, the rule's, and the kernel that applies it
  std::vector<std::byte> rule;
};

}  // namespace freshet::collectives
