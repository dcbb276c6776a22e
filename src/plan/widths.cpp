#include "plan/widths.h"

#include <algorithm>
#include <cstring>

#include "ir/analysis/counted_loop.h"
#include "ir/analysis/tallies.h"
#include "ir/passes/hoist.h"
#include "ir/rewriter.h"
#include "ir/simplify.h"

namespace freshet::plan {
namespace {

constexpr uint32_t kGuessedOuterTrips = 32;

class WidthFixer : public ir::Rewriter {
 public:
  WidthFixer(const ir::Kernel& kernel, ir::Builder& builder, const ir::Instr& origin,
             uint32_t width)
      : Rewriter(kernel, builder), origin_(origin), width_(width) {}

 protected:
  ir::Values rewrite(const ir::Instr& instr) override {
    if (instr.op != origin_.op || instr.slot != origin_.slot || instr.field != origin_.field)
      return copy(instr, instr.slot);
    return {builder().integer(instr.result().type, width_)};
  }

 private:
  const ir::Instr& origin_;
  uint32_t width_;
};

}  // namespace

void Widths::run(Draft& draft) {
  for (Call& call : draft.calls) {
    const Routine& routine = *call.routine;
    if (!routine.has_loop || !routine.can_be_spliced() || routine.reduces ||
        call.node != draft.members_of(call)[0] || call.space.count() != call.space.extents[0] ||
        call.space.count() <= kMaxBatchedInstances) {
      continue;
    }
    const auto [entry, is_new] = sources_.try_emplace(routine.id);
    if (is_new) entry->second = find_source(*routine.code());
    if (!entry->second) continue;
    const Source& source = *entry->second;
    const uint32_t width = width_in(draft, call, source);
    const Routine* fixed = with_width(routine, source, width);
    if (fixed == nullptr) continue;
    if (source.op == ir::Op::Scalar) draft.rely_on_scalars(call, ir::scalar_bit(source.slot));

    const std::span<const Use> own = draft.uses_of(call);
    const std::vector<Use> uses(own.begin(), own.end());
    draft.add_scalars(call.first_word, routine.scalar_words);
    Call result = draft.add_node(*fixed, call.space, uses);
    result.first_member = call.first_member;
    result.member_count = call.member_count;
    Stage gathers{.has_loop = true};
    gathers.cost =
        ir::info(ir::Op::Gather).cost * width * (source.is_nested ? kGuessedOuterTrips : 1);
    result.seconds_saved = static_cast<float>(costs_.of_map(gathers, call.space));
    call = result;
  }
}

std::optional<Widths::Source> Widths::find_source(const ir::Kernel& kernel) {
  const std::vector<const ir::Instr*> definitions = ir::definitions(kernel);
  const ir::Uniformity uniformity(kernel);
  const auto reads_own = [&](const ir::Instr& instr) {
    return instr.op == ir::Op::Gather && !uniformity.is_uniform(instr.result());
  };
  std::optional<Source> found;
  const auto consider = [&](const ir::Instr& loop, bool is_nested) {
    if (found || loop.op != ir::Op::Loop || !any_within(loop, reads_own)) return;
    const std::optional<ir::CountedLoop> counted = ir::CountedLoop::of(loop, definitions);
    if (!counted || !ir::constant_of(counted->first(), definitions)) return;
    const ir::Value limit = counted->limit();
    const ir::Instr* origin = definitions[limit.id];
    if (origin == nullptr || (limit.type != ir::Type::I32 && limit.type != ir::Type::U32)) return;
    if (origin->op == ir::Op::Scalar || origin->op == ir::Op::Extent)
      found = {origin->op, origin->slot, origin->field, is_nested};
  };
  ir::walk(kernel, [&](const ir::Instr& outer) {
    if (outer.op != ir::Op::Loop) return;
    for (const ir::Instr& inner : outer.blocks[0].instrs) consider(inner, true);
  });
  if (!ir::find_tallies(kernel).empty())
    ir::walk(kernel, [&](const ir::Instr& loop) { consider(loop, false); });
  return found;
}

uint32_t Widths::width_in(Draft& draft, const Call& call, const Source& source) {
  const ir::Param& param = call.routine->code()->params[source.slot];
  if (source.op == ir::Op::Extent) {
    const Use& use = draft.uses_of(call)[param.binding];
    return draft.graph().view_of(call, use).box.shape.extents[source.field];
  }
  uint32_t width = 0;
  std::memcpy(
      &width,
      draft.graph().scalars_of(call) + param.binding + param.layout.fields[source.field].offset,
      sizeof width);
  return width;
}

// Null unless that gains something, and leaves what it does with its operands as it was.
const Routine* Widths::with_width(const Routine& routine, const Source& source, uint32_t width) {
  if (width == 0 || width > ir::kMaxHeldWords) return nullptr;
  const auto [entry, is_new] = made_.try_emplace({routine.id, width});
  if (is_new) {
    const ir::Kernel& kernel = *routine.code();
    ir::Kernel code = ir::without_code(kernel);
    ir::Builder builder(code);
    const ir::Instr origin{.op = source.op, .slot = source.slot, .field = source.field};
    WidthFixer(kernel, builder, origin, width).copy_block(kernel.body);
    Routine fixed(ir::simplify(code));
    fixed.can_fail = routine.can_fail;
    const bool gains = source.is_nested
                           ? ir::words_to_hold(*fixed.code()) > ir::words_to_hold(kernel)
                           : !fixed.has_loop;
    if (gains && std::ranges::equal(fixed.ports, routine.ports, {}, &Port::usage, &Port::usage))
      entry->second = std::move(fixed);
  }
  return entry->second ? &*entry->second : nullptr;
}

}  // namespace freshet::plan
