#include "backend/gpu/schedule/assembler.h"

#include <algorithm>

#include "ir/simplify.h"
#include "ir/verify.h"

namespace freshet::backend::gpu::schedule {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;

// While a kernel is being assembled, its arguments come first and its buffers follow.
constexpr uint32_t kArguments = 0;
constexpr uint32_t kFirstBuffer = 1;

template <class T>
uint32_t index_in(std::vector<T>& list, const T& item) {
  const size_t index = std::ranges::find(list, item) - list.begin();
  if (index == list.size()) list.push_back(item);
  return index;
}

void renumber(ir::Block& block, const std::vector<uint32_t>& slots,
              const std::vector<uint32_t>& fields) {
  for (ir::Instr& instr : block.instrs) {
    if (instr.op == Op::Scalar) instr.field = fields[instr.field];
    if (instr.op == Op::Scalar || accesses_buffer(instr.op)) instr.slot = slots[instr.slot];
    for (ir::Block& nested : instr.blocks) renumber(nested, slots, fields);
  }
}

}  // namespace

Assembler::Assembler(ir::FloatMode mode, uint32_t group_size)
    : Assembler(std::make_unique<ir::Kernel>(), group_size) {
  code_->float_mode = mode;
  code_->add_param({.role = ir::Role::Scalar});
}

Assembler::Assembler(std::unique_ptr<ir::Kernel> code, uint32_t group_size)
    : Builder(*code), code_(std::move(code)), group_size_(group_size) {}

uint32_t Assembler::buffer(const Binding& binding) {
  const uint32_t slot = kFirstBuffer + index_in(bindings_, binding);
  if (slot == code_->params.size()) code_->add_param({.role = ir::Role::Buffer});
  return slot;
}

Value Assembler::argument(const Quantity& quantity) {
  const uint32_t field = index_in(quantities_, quantity);
  std::vector<ir::Field>& fields = code_->params[kArguments].layout.fields;
  if (field == fields.size()) fields.push_back({quantity.type, 0});
  return scalar(kArguments, field);
}

void Assembler::keep_argument(const Quantity& quantity) {
  argument(quantity);
  kept_fields_.push_back(index_in(quantities_, quantity));
}

uint32_t Assembler::shared_words(uint32_t length, uint32_t which) {
  std::optional<uint32_t>& slot = shared_words_.at(which);
  if (!slot) slot = code_->add_array({Type::U32, length, ir::Space::Shared});
  ir::Array& array = code_->arrays[*slot];
  array.length = std::max(array.length, length);
  return *slot;
}

Value Assembler::thread(Type type) { return convert(type, emit({.op = Op::ThreadId}, Type::U32)); }

Value Assembler::group(Type type) {
  const Value first =
      argument({.kind = Quantity::Kind::Figure, .type = type, .figure = &Geometry::first_group});
  return add(first, convert(type, emit({.op = Op::GroupId}, Type::U32)));
}

void Assembler::count(Value first, Value end, Value stride,
                      const std::function<void(Value)>& step) {
  loop({first}, [&](const ir::Values& carried) {
    exit(apply(Op::Le, {end, carried[0]}), {});
    step(carried[0]);
    return ir::Values{add(carried[0], stride)};
  });
}

ThreadKernel Assembler::finish() {
  ir::verify(*code_, "expansion to threads");
  ThreadKernel result{.code = ir::simplify(*code_), .group_size = group_size_, .traits = traits_};
  ir::Kernel& code = result.code;
  std::vector<bool> slot_is_used(code.params.size());
  std::vector<bool> field_is_used(quantities_.size());
  for (const uint32_t field : kept_fields_) field_is_used[field] = true;
  ir::walk(code, [&](const ir::Instr& instr) {
    if (instr.op == Op::Scalar) field_is_used[instr.field] = true;
    if (accesses_buffer(instr.op)) slot_is_used[instr.slot] = true;
  });

  code.params.clear();
  code.operand_count = 0;
  std::vector<uint32_t> slots(slot_is_used.size());
  for (uint32_t slot = kFirstBuffer; slot < slots.size(); slot++) {
    if (!slot_is_used[slot]) continue;
    slots[slot] = code.add_param({.role = ir::Role::Buffer});
    result.bindings.push_back(bindings_[slot - kFirstBuffer]);
  }

  // Largest first, so that no compiler pads between them.
  ir::Layout layout;
  std::vector<uint32_t> fields(quantities_.size());
  for (const uint32_t size : {8, 4, 2, 1}) {
    for (uint32_t field = 0; field < fields.size(); field++) {
      const Quantity& quantity = quantities_[field];
      if (!field_is_used[field] || size_of(quantity.type) != size) continue;
      fields[field] = layout.fields.size();
      layout.fields.push_back({quantity.type, layout.size});
      result.arguments.push_back({quantity, layout.size});
      layout.size += size;
    }
  }
  if (!layout.fields.empty()) {
    const uint32_t alignment = size_of(layout.fields[0].type);
    layout.size = (layout.size + alignment - 1) / alignment * alignment;
  }
  slots[kArguments] = code.add_param({.role = ir::Role::Scalar, .layout = std::move(layout)});
  renumber(code.body, slots, fields);
  return result;
}

}  // namespace freshet::backend::gpu::schedule
