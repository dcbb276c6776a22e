// What a scan folds with, in the form that scan.br takes it.
#pragma once

#include <span>

#include "collectives/job.h"
#include "freshet/module.h"

namespace freshet::collectives {

// Its program has scan.br or, if it rounds, rounded_scan.br; the types freshet_Item and
// freshet_Result; and the kernels that those files ask for.
struct Operator {
  // What a stream's elements must be.
  struct Element {
    std::string name;
    uint32_t bytes;
    const lang::Type* numeric;  // null for a struct

    void require_of(const Operand& operand) const;
  };

  // A constant or a gather.
  struct Extra {
    std::string name;
    Element element;
    uint32_t rank;  // 0 for a constant

    void check(const Job& job, const Argument& given) const;
  };

  static const Operator& sum(const lang::Type& item, const lang::Type& result);
  // Refuses a kernel that is no reduction, or takes another number of extras.
  static const Operator& of(brook::detail::Kernel& reduction,
                            std::span<const detail::TypedArgument> extras);

  Program program;
  Element item;
  Element result;
  // Items become results only through the reduction, as in `t += x * x`. The program then scans
  // those terms, and has no extras.
  bool has_terms = false;
  bool rounds;            // so that the grouping of its items shows in the results
  uint32_t words;         // that a result takes in registers
  uint32_t posted_words;  // of a slot on the board
  std::vector<Extra> extras;
};

// Refuses a sum whose type would cut its items short.
void require_room(const lang::Type& item, const lang::Type& result);

}  // namespace freshet::collectives
