#include "graph/routine.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <stdexcept>

#include "ir/analysis/shared_gathers.h"
#include "ir/analysis/walks.h"
#include "ir/simplify.h"

namespace freshet::graph {
namespace {

uint32_t number_of(const ir::Layout& layout) {
  static std::mutex mutex;
  static auto& known = *new std::vector<ir::Layout>;  // outlives static streams
  const std::lock_guard lock(mutex);
  const size_t number = std::ranges::find(known, layout) - known.begin();
  if (number == known.size()) known.push_back(layout);
  return number;
}

}  // namespace

Routine::Routine() {
  static std::atomic<uint32_t> count;
  id = ++count;
}

Routine::Routine(ir::Kernel simplified) : Routine() {
  name = simplified.name;
  scalar_words = simplified.scalar_bytes / 8;
  float_mode = simplified.float_mode;
  reduces = simplified.reduction.has_value();
  prints = !simplified.messages.empty();
  is_group = simplified.group_size != 0;
  const std::vector<ir::Usage> usage = ir::usage_of(simplified);
  for (uint32_t slot = 0; slot < usage.size(); slot++) {
    const ir::Param& param = simplified.params[slot];
    if (param.role == ir::Role::Scalar) {
      scalars.push_back({slot, param.binding / 8, (param.layout.size + 7) / 8, false});
    } else {
      ports.push_back(
          {param.role, usage[slot], param.layout.size, number_of(param.layout), param.rank});
    }
  }
  ir::walk(simplified, [&](const ir::Instr& instr) {
    size++;
    has_loop |= instr.op == ir::Op::Loop;
    has_own_memory |= instr.op == ir::Op::Scatter || instr.op == ir::Op::ScatterAtomic ||
                      instr.op == ir::Op::ArrayStore;
    is_sweep |= instr.op == ir::Op::Neighbour;
    if (instr.op != ir::Op::Scalar) return;
    std::ranges::lower_bound(scalars, instr.slot, {}, &ScalarPort::slot)->is_used = true;
  });
  if (!has_loop) may_turn = ir::may_turn_as_rows(simplified);
  if (has_loop) sharing_axes = ir::axes_sharing_gathers(simplified);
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
                        uint32_t scalar_words, std::function<ir::Kernel()> make) {
  Routine routine;
  routine.name = stages.front()->name;
  routine.float_mode = stages.front()->float_mode;
  for (const Routine* stage : stages) {
    routine.size += stage->size;
    routine.has_loop |= stage->has_loop;
    routine.reduces |= stage->reduces;
    routine.is_sweep |= stage->is_sweep;
  }
  routine.ports = std::move(ports);
  routine.scalar_words = scalar_words;
  routine.make_ = std::move(make);
  return routine;
}

Routine Routine::of_collective(const ir::Kernel& signature,
                               std::shared_ptr<const Collective> collective) {
  Routine routine(signature);
  for (Port& port : routine.ports) {
    const bool overwrites = port.role == ir::Role::Output;
    port.usage = {.reads = !overwrites,
                  .writes = overwrites || port.role == ir::Role::Scatter,
                  .overwrites = overwrites};
  }
  routine.collective = std::move(collective);
  routine.code_ = nullptr;
  routine.make_ = []() -> ir::Kernel { throw std::runtime_error("its kernels could not be made"); };
  return routine;
}

const std::shared_ptr<const ir::Kernel>& Routine::code() const {
  if (code_ == nullptr) code_ = std::make_shared<ir::Kernel>(make_());
  return code_;
}

ir::Resize resize_between(uint32_t slot, const ir::Shape& input, const ir::Shape& space) {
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

}  // namespace freshet::graph
