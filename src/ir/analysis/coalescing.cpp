#include "ir/analysis/coalescing.h"

#include <algorithm>
#include <cmath>

#include "ir/analysis/strides.h"
#include "ir/analysis/walks.h"

namespace freshet::ir {
namespace {

IndexedAccess classify(const Instr& instr, std::span<const Value> indices, const Strides& strides) {
  using enum Stride::Kind;
  constexpr double kFarthest = 1e18;
  const auto is_irregular = [&](Value index) { return strides[index].kind == Irregular; };
  const auto leaps = [&](Value index) {
    return strides[index].kind == Scaled || std::abs(strides[index].step) >= 1;
  };
  if (std::ranges::any_of(indices, is_irregular)) return {&instr, Pattern::Irregular};
  if (std::ranges::any_of(indices.subspan(1), leaps)) return {&instr, Pattern::AcrossRows};
  const Stride along = strides[indices[0]];
  const double step = std::abs(along.step);
  if (along.kind == Scaled || !(step < kFarthest)) return {&instr, Pattern::Strided};
  if (step >= 2) return {&instr, Pattern::Strided, static_cast<uint64_t>(step)};
  return {&instr, step == 0 ? Pattern::Broadcast : Pattern::Consecutive};
}

// Only a kernel without a loop is sure of its tiles.
std::vector<const Instr*> transposes_in(const Kernel& kernel) {
  bool has_loop = false;
  walk(kernel, [&](const Instr& instr) { has_loop |= instr.op == Op::Loop; });
  if (has_loop || kernel.reduction || kernel.group_size != 0) return {};
  return turned_gathers(kernel, 1);
}

}  // namespace

std::vector<IndexedAccess> indexed_accesses(const Kernel& kernel) {
  const Strides strides = Strides::along(kernel, 0);
  const std::vector<const Instr*> transposes = transposes_in(kernel);
  std::vector<IndexedAccess> accesses;
  walk(kernel, [&](const Instr& instr) {
    const std::span<const Value> indices = indices_of(instr);
    if (indices.empty()) return;
    accesses.push_back(std::ranges::count(transposes, &instr) > 0
                           ? IndexedAccess{&instr, Pattern::Transposed}
                           : classify(instr, indices, strides));
  });
  return accesses;
}

}  // namespace freshet::ir
