#include "backend/cpu/emit/partials.h"

#include <algorithm>

#include "backend/cpu/emit/copies.h"
#include "ir/dead_code.h"
#include "ir/rewriter.h"

namespace freshet::backend::cpu {
namespace {

void read_all(ir::Builder& builder, uint32_t slot, ir::Values& fields) {
  for (uint32_t i = 0; i < builder.kernel().params[slot].layout.fields.size(); i++)
    fields.push_back(builder.read(slot, i));
}

ir::Kernel storing_partials(const ir::Kernel& reduction, bool folds) {
  const std::vector<uint32_t>& targets = reduction.reduction->targets;
  ir::Kernel kernel = ir::without_code(reduction);
  ir::Builder builder(kernel);
  ir::Rewriter rewriter(reduction, builder);
  ir::Values fields = rewriter.copy_block(reduction.body);
  if (folds) {
    ir::Values both;
    for (const uint32_t target : targets) read_all(builder, target, both);
    both.insert(both.end(), fields.begin(), fields.end());
    fields = rewriter.copy_block(reduction.reduction->combine, both);
  }
  auto next = fields.begin();
  for (const uint32_t target : targets) {
    for (uint32_t i = 0; i < kernel.params[target].layout.fields.size(); i++)
      builder.write(target, i, *next++);
  }
  ir::remove_dead_code(kernel);
  return kernel;
}

}  // namespace

bool has_large_partials(const ir::Kernel& reduction) {
  return std::ranges::any_of(reduction.reduction->targets, [&](uint32_t target) {
    return reduction.params[target].layout.fields.size() > kMaxUnrolledCells;
  });
}

ir::Kernel starting_partials(const ir::Kernel& reduction) {
  return storing_partials(reduction, false);
}

ir::Kernel folding_into_partials(const ir::Kernel& reduction) {
  return storing_partials(reduction, true);
}

ir::Kernel folding_two_partials(const ir::Kernel& combination) {
  ir::Kernel kernel = combination;
  const uint32_t later = kernel.add_param(
      {"later", ir::Role::Input, kernel.params[kernel.reduction->target()].layout});
  ir::Builder builder(kernel);
  read_all(builder, later, kernel.body.yields);
  return folding_into_partials(kernel);
}

}  // namespace freshet::backend::cpu
