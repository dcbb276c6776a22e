#include "runtime/profile/traffic.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "ir/analysis/coalescing.h"
#include "ir/analysis/strides.h"
#include "ir/analysis/walks.h"
#include "ir/implied.h"

namespace freshet::runtime::profile {
namespace {

using ir::Op;

constexpr uint64_t kUnbounded = UINT32_MAX;
// A shorter stride still uses some of each piece that memory delivers.
constexpr uint64_t kSectorBytes = 32;

// By slot, and whether they are written.
using InstanceBytes = std::map<std::pair<uint32_t, bool>, uint64_t>;

void count_accesses(const ir::Kernel& kernel, const ir::Block& block, bool is_in_loop,
                    InstanceBytes& bytes) {
  for (const ir::Instr& instr : block.instrs) {
    for (const ir::Block& nested : instr.blocks) {
      count_accesses(kernel, nested, is_in_loop || instr.op == Op::Loop, bytes);
    }
    if (instr.op < Op::Read || instr.op > Op::ScatterAtomic) continue;
    if (instr.op == Op::Scatter && instr.bits == ir::kImplied) continue;  // a guard's report
    const bool writes =
        instr.op == Op::Write || instr.op == Op::Scatter || instr.op == Op::ScatterAtomic;
    const ir::Type type = kernel.params[instr.slot].layout.fields[instr.field].type;
    uint64_t& sum = bytes[{instr.slot, writes}];
    sum = is_in_loop ? kUnbounded : std::min(sum + ir::size_of(type), kUnbounded);
  }
}

// Such as a position along a ray, whose step is as likely as not to be less than one element.
bool is_rounded_from_float(ir::Value index, std::span<const ir::Instr* const> definitions) {
  std::vector<ir::Value> sources = {index};
  std::set<uint32_t> seen;
  while (!sources.empty()) {
    const ir::Value value = sources.back();
    sources.pop_back();
    if (is_float(value.type)) return true;
    const ir::Instr* instr = definitions[value.id];
    if (instr != nullptr && seen.insert(value.id).second)
      sources.insert(sources.end(), instr->args.begin(), instr->args.end());
  }
  return false;
}

}  // namespace

Traffic::Traffic(const ir::Kernel& kernel) : long_sums_(kernel) {
  InstanceBytes counts;
  count_accesses(kernel, kernel.body, false, counts);
  if (kernel.reduction) {
    for (const uint32_t target : kernel.reduction->targets) counts[{target, true}] = kUnbounded;
  }
  for (const auto& [key, instance_bytes] : counts) {
    const ir::Param& param = kernel.params[key.first];
    flows_.push_back({param.binding, param.layout.size, instance_bytes});
  }
  if (!is_own_kernel(kernel.name)) find_strides(kernel);
}

void Traffic::find_strides(const ir::Kernel& kernel) {
  const std::vector<const ir::Instr*> along_rows = ir::gathers_along_rows(kernel);
  const std::vector<const ir::Instr*> definitions = ir::definitions(kernel);
  for (const auto& [instr, pattern, stride] : ir::indexed_accesses(kernel)) {
    if (std::ranges::count(along_rows, instr) > 0) continue;
    const ir::Param& param = kernel.params[instr->slot];
    const bool is_short = stride != 0 && stride < kSectorBytes / param.layout.size;
    if (pattern < ir::Pattern::Strided || is_short) continue;
    const bool is_unknown = pattern == ir::Pattern::Strided && stride == 0;
    if (is_unknown && is_rounded_from_float(ir::indices_of(*instr)[0], definitions)) continue;
    const std::string line = line_of(kernel, instr->location);
    const auto is_same = [&](const Stride& known) {
      return known.line == line && known.flow.binding == param.binding;
    };
    if (std::ranges::any_of(strides_, is_same)) continue;
    std::string distance = "a whole row";
    if (pattern == ir::Pattern::Strided)
      distance = stride != 0 ? fmt::format("{} elements", stride) : "a stride";
    strides_.push_back(
        {{param.binding, param.layout.size, param.layout.size},
         line,
         fmt::format("strided {} '{}': neighbouring instances are {} apart, which does not "
                     "coalesce",
                     instr->op == Op::Gather ? "gather from" : "scatter to", param.name, distance),
         instr->op != Op::Gather && pattern == ir::Pattern::AcrossRows
             ? "Let each instance gather its own result instead: a transpose by gathers is tiled."
             : fmt::format("Lay out '{}' so that instance().x steps its last subscript by 1.",
                           param.name)});
  }
}

uint64_t Traffic::bytes(const Flow& flow, const plan::Step& step) {
  const uint64_t all = step.operands[flow.binding].shape.count() * flow.element_bytes;
  return all / step.space.count() < flow.instance_bytes ? all
                                                        : step.space.count() * flow.instance_bytes;
}

uint64_t Traffic::bytes(const plan::Step& step) const {
  uint64_t sum = 0;
  for (const Flow& flow : flows_) sum += bytes(flow, step);
  return sum;
}

void Traffic::advise(const plan::Step& step, const Label& launch, Record& record) const {
  long_sums_.advise(step, launch, record);
  if (step.space.count() <= plan::kMaxBatchedInstances || step.space.extents[0] == 1) return;
  for (const Stride& stride : strides_) {
    const std::lock_guard lock(record.mutex);
    record.advise(stride.line + stride.text, bytes(stride.flow, step), [&] {
      return Advice{.fallback = stride.line,
                    .text = stride.text,
                    .cure = stride.cure,
                    .loss = Loss::Stride,
                    .kernels = launch.kernels};
    });
  }
}

}  // namespace freshet::runtime::profile
