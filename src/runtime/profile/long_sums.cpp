#include "runtime/profile/long_sums.h"

#include <fmt/format.h>

#include <algorithm>

#include "ir/analysis/shared_gathers.h"
#include "ir/analysis/terms.h"

namespace freshet::runtime::profile {
namespace {

// With more instances than these, memory is the limit.
constexpr uint64_t kFewOnHost = 16;
constexpr uint64_t kFewOnDevice = 1024;
constexpr uint64_t kLeastLongSum = 16384;

bool adds_floats(const ir::CountedLoop& loop) {
  const ir::Block& body = loop.body();
  for (size_t i = 0; i < body.params.size(); i++) {
    const ir::Value sum = body.params[i];
    const ir::Instr* next = loop.definitions()[body.yields[i].id];
    if (!is_float(sum.type) || loop.induction(sum) != nullptr || next == nullptr) continue;
    if (next->op == ir::Op::Add && std::ranges::count(next->args, sum) == 1) return true;
    if (next->op == ir::Op::Fma && next->args.back() == sum) return true;
  }
  return false;
}

}  // namespace

LongSums::LongSums(const ir::Kernel& kernel) {
  if (is_own_kernel(kernel.name) || !ir::can_jam(kernel)) return;
  const std::vector<const ir::Instr*> definitions = ir::definitions(kernel);
  ir::walk(kernel, [&](const ir::Instr& instr) {
    if (instr.op != ir::Op::Loop) return;
    const std::optional<ir::CountedLoop> loop = ir::CountedLoop::of(instr, definitions);
    if (!loop || !adds_floats(*loop)) return;
    const ir::Terms terms(*loop, ir::Terms::Reach::Gathers);
    if (terms.gathers.empty()) return;
    const ir::Instr& gather = *terms.gathers.front();
    const ir::Param& param = kernel.params[gather.slot];
    sums_.push_back(
        {param.binding, param.layout.size, param.name, line_of(kernel, gather.location)});
  });
}

void LongSums::advise(const plan::Step& step, const Label& launch, Record& record) const {
  const uint64_t instances = step.space.count();
  const bool is_host = record.traits.host_memory == backend::HostMemory::Unified;
  if (instances > (is_host ? kFewOnHost : kFewOnDevice)) return;
  for (const Sum& sum : sums_) {
    const uint64_t elements = step.operands[sum.binding].shape.count();
    if (elements / instances < kLeastLongSum) continue;
    const std::string text = fmt::format(
        "few instances each add up a long run of '{}', one term after another", sum.name);
    const std::lock_guard lock(record.mutex);
    record.advise(sum.line + text, elements * sum.element_bytes, [&] {
      return Advice{
          .fallback = sum.line,
          .text = text,
          .cure =
              "If the order does not matter, write the terms to a stream and sum that with a "
              "reduce kernel, whose target may have an element for each row or column.",
          .loss = Loss::Arithmetic,
          .kernels = launch.kernels};
    });
  }
}

}  // namespace freshet::runtime::profile
