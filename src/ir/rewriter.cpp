#include "ir/rewriter.h"

namespace freshet::ir {

Values Rewriter::copy_block(const Block& block, const Values& params) {
  bind(block.params, params);
  for (const Instr& instr : block.instrs) {
    builder_.set_location(relocate(instr.location));
    bind(instr.results, rewrite(instr));
  }
  return mapped(block.yields);
}

Values Rewriter::mapped(const Values& values) const {
  Values copies;
  copies.reserve(values.size());
  for (Value value : values) copies.push_back(mapped(value));
  return copies;
}

Values Rewriter::copy(const Instr& instr, uint32_t slot) {
  Instr twin{.op = instr.op,
             .slot = slot,
             .field = instr.field,
             .bits = instr.bits,
             .args = mapped(instr.args),
             .location = relocate(instr.location)};
  for (const Block& block : instr.blocks) twin.blocks.push_back(detached_copy(block));
  return builder_.emit(std::move(twin), types_of(instr.results));
}

Block Rewriter::detached_copy(const Block& block) {
  Block twin;
  for (Value param : block.params) twin.params.push_back(builder_.kernel().new_value(param.type));
  builder_.inside(twin, [&] { twin.yields = copy_block(block, twin.params); });
  return twin;
}

void Rewriter::bind(const Values& from, const Values& to) {
  for (size_t i = 0; i < from.size(); i++) mapped_[from[i].id] = to.at(i);
}

Kernel without_code(const Kernel& kernel) {
  return {.name = kernel.name,
          .float_mode = kernel.float_mode,
          .params = kernel.params,
          .arrays = kernel.arrays,
          .files = kernel.files,
          .messages = kernel.messages,
          .group_size = kernel.group_size,
          .operand_count = kernel.operand_count,
          .scalar_bytes = kernel.scalar_bytes};
}

}  // namespace freshet::ir
