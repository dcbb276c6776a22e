#include "ir/passes/rows.h"

#include "ir/rewriter.h"
#include "ir/simplify.h"

namespace freshet::ir {
namespace {

bool is_among(const Param& param, uint64_t operands) {
  return param.role != Role::Scalar && param.binding < 64 && (operands >> param.binding & 1) != 0;
}

class RowReader : public Rewriter {
 public:
  RowReader(const Kernel& kernel, Builder& builder, uint64_t at_own_row)
      : Rewriter(kernel, builder), at_own_row_(at_own_row) {}

  using Rewriter::detached_copy;

 protected:
  Values rewrite(const Instr& instr) override {
    if (instr.op == Op::Gather && is_among(source().params[instr.slot], at_own_row_)) {
      return {builder().read(instr.slot, instr.field)};
    }
    return copy(instr, instr.slot);
  }

 private:
  uint64_t at_own_row_;
};

}  // namespace

std::optional<Kernel> as_map_in_rows(const Kernel& kernel, uint64_t at_own_row) {
  Kernel map = without_code(kernel);
  for (Param& param : map.params) {
    if (is_among(param, at_own_row))
      param = {param.name, Role::Input, param.layout, 0, param.binding};
    if (param.role == Role::Target) param.role = Role::Output;
  }
  Builder builder(map);
  RowReader reader(kernel, builder, at_own_row);
  const Values element = reader.copy_block(kernel.body);
  if (const auto& reduction = kernel.reduction) {
    const Values folded = builder.emit({.op = Op::Fold,
                                        .field = kernel.params[reduction->target()].layout.size,
                                        .bits = reduction->commutative ? 1U : 0U,
                                        .args = element,
                                        .blocks = {reader.detached_copy(reduction->combine)}},
                                       types_of(element));
    for (uint32_t field = 0; field < folded.size(); field++) {
      builder.write(reduction->target(), field, folded[field]);
    }
  }
  map = simplify(map);
  bool needs_extents = false;
  walk(map, [&](const Instr& instr) {
    needs_extents |= instr.op == Op::Extent && is_among(map.params[instr.slot], at_own_row);
  });
  if (needs_extents) return std::nullopt;
  return map;
}

Kernel with_rows_declared(Kernel spliced, uint64_t targets) {
  for (Param& param : spliced.params) {
    if (is_among(param, targets)) param.role = Role::Target;
  }
  spliced.add_param({"rows", Role::Gather, Layout::of(Type::U8), kMaxRank});
  return spliced;
}

}  // namespace freshet::ir
