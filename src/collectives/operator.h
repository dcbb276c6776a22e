// What a scan folds with, in the form that scan.br takes it.
#pragma once

#include <span>

#include "collectives/job.h"
#include "freshet/module.h"

namespace freshet::collectives {

// Its program has scan.br, the types freshet_Item and freshet_Result, and the kernels freshet_fold
// and, if a result fits a tile, freshet_pack and freshet_unpack.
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
  uint32_t words;  // that freshet_pack makes of a result
  std::vector<Extra> extras;
};

}  // namespace freshet::collectives
