#include "plan/routine.h"

#include <algorithm>
#include <atomic>
#include <mutex>

#include "ir/simplify.h"

namespace freshet::plan {
namespace {

uint32_t number_of(const ir::Layout& layout) {
  static std::mutex mutex;
  static auto& known = *new std::vector<ir::Layout>;  // outlives static streams
  const std::lock_guard lock(mutex);
  const size_t number = std::ranges::find(known, layout) - known.begin();
  if (number == known.size()) known.push_back(layout);
  return number;
}

// An index that comes from the instance's own elements, as in a walk along its list of neighbours,
// cannot be known to equal another instance's.
bool loops_over_shareable_gather(const ir::Kernel& kernel) {
  std::vector<bool> is_own(kernel.value_count);
  ir::walk(kernel, [&](const ir::Instr& instr) {
    const bool uses_own =
        std::ranges::any_of(instr.args, [&](ir::Value arg) { return bool{is_own[arg.id]}; });
    for (ir::Value result : instr.results) is_own[result.id] = uses_own || instr.op == ir::Op::Read;
    if (instr.op != ir::Op::Loop) return;
    for (size_t i = 0; i < instr.args.size(); i++) {
      is_own[instr.blocks[0].params[i].id] = is_own[instr.args[i].id];
    }
  });
  bool found = false;
  ir::walk(kernel, [&](const ir::Instr& loop) {
    if (loop.op != ir::Op::Loop || found) return;
    ir::walk(loop.blocks[0], [&](const ir::Instr& instr) {
      found |= instr.op == ir::Op::Gather && !is_own[instr.result().id];
    });
  });
  return found;
}

}  // namespace

Routine::Routine() {
  static std::atomic<uint64_t> count;
  id = ++count;
}

Routine::Routine(ir::Kernel simplified) : Routine() {
  name = simplified.name;
  scalar_bytes = simplified.scalar_bytes;
  float_mode = simplified.float_mode;
  reduces = simplified.reduction.has_value();
  prints = !simplified.messages.empty();
  is_group = simplified.group_size != 0;
  const std::vector<ir::Usage> usage = ir::usage_of(simplified);
  for (size_t slot = 0; slot < usage.size(); slot++) {
    const ir::Param& param = simplified.params[slot];
    if (param.role == ir::Role::Scalar) continue;
    ports.push_back(
        {param.role, usage[slot], param.layout.size, number_of(param.layout), param.rank});
  }
  ir::walk(simplified, [&](const ir::Instr& instr) {
    size++;
    has_loop |= instr.op == ir::Op::Loop;
    has_own_memory |= instr.op == ir::Op::Scatter || instr.op == ir::Op::ScatterAtomic ||
                      instr.op == ir::Op::ArrayStore;
    is_sweep |= instr.op == ir::Op::Neighbour;
  });
  gathers_in_loop = has_loop && loops_over_shareable_gather(simplified);
  code_ = std::make_shared<ir::Kernel>(std::move(simplified));
}

Routine Routine::compiled(const ir::Kernel& lowered, std::span<const ir::Resize> resizes) {
  return Routine(ir::simplify(ir::resolve_resizes(lowered, resizes)));
}

Routine Routine::interpreted(const ir::Kernel& lowered) {
  Routine routine = compiled(lowered);
  for (Port& port : routine.ports) port.usage.reads = !port.usage.overwrites;
  routine.code_ = std::make_shared<ir::Kernel>(lowered);
  return routine;
}

const Routine& Routine::copy() {
  static const Routine& routine = *[] {
    auto* made = new Routine;
    made->name = "copy";
    made->ports = {{ir::Role::Gather, {.reads = true}},
                   {ir::Role::Output, {.writes = true, .overwrites = true}}};
    return made;
  }();
  return routine;
}

Routine Routine::merged(std::span<const Routine* const> stages, std::vector<Port> ports,
                        std::function<ir::Kernel()> make) {
  Routine routine;
  routine.name = stages.front()->name;
  routine.float_mode = stages.front()->float_mode;
  routine.reduces = stages.back()->reduces;
  for (const Routine* stage : stages) {
    routine.scalar_bytes += stage->scalar_bytes;
    routine.size += stage->size;
    routine.has_loop |= stage->has_loop;
    routine.is_sweep |= stage->is_sweep;
  }
  routine.ports = std::move(ports);
  routine.make_ = std::move(make);
  return routine;
}

const std::shared_ptr<const ir::Kernel>& Routine::code() const {
  if (code_ == nullptr) code_ = std::make_shared<ir::Kernel>(make_());
  return code_;
}

ir::Resize resize_between(uint32_t slot, const Shape& input, const Shape& space) {
  using Kind = ir::AxisMap::Kind;
  ir::Resize resize{.slot = slot, .rank = input.rank};
  for (uint32_t axis = 0; axis < input.rank; axis++) {
    const uint32_t from = input.extents[axis];
    if (axis + space.rank < input.rank || from == 1) continue;
    const auto space_axis = static_cast<uint8_t>(axis + space.rank - input.rank);
    const uint32_t to = space.extents[space_axis];
    const Kind scaled = uint64_t{from} * to <= UINT32_MAX ? Kind::Scaled : Kind::WideScaled;
    resize.axes[axis] = {from == to && from <= INT32_MAX ? Kind::Same : scaled, space_axis};
  }
  return resize;
}

}  // namespace freshet::plan
