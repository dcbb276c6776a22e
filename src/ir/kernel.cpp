#include "ir/kernel.h"

namespace freshet::ir {

uint32_t Kernel::add_param(Param param) {
  if (param.role == Role::Scalar) {
    param.binding = scalar_bytes;
    scalar_bytes += (param.layout.size + 7) / 8 * 8;
  } else {
    param.binding = operand_count++;
  }
  params.push_back(std::move(param));
  return params.size() - 1;
}

uint32_t Kernel::add_array(Array array) {
  arrays.push_back(std::move(array));
  return arrays.size() - 1;
}

std::vector<const Instr*> definitions(const Kernel& kernel) {
  std::vector<const Instr*> table(kernel.value_count);
  walk(kernel, [&](const Instr& instr) {
    for (Value result : instr.results) table[result.id] = &instr;
  });
  return table;
}

}  // namespace freshet::ir
