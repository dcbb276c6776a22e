#include "backend/gpu/schedule/copy.h"

#include "backend/gpu/schedule/assembler.h"
#include "backend/gpu/schedule/memory.h"

namespace freshet::backend::gpu::schedule {

using ir::Op;
using ir::Type;
using ir::Value;

ThreadKernel copy_threads(const Limits& limits) {
  Assembler assembler(ir::FloatMode::Default, group_size_of(LaunchKind::Batch, limits));
  const uint32_t table =
      assembler.buffer({.kind = Binding::Kind::Descriptors, .memory = Binding::Memory::Fixed});
  const uint32_t destination = assembler.buffer({Binding::Kind::Operand, 0});
  const uint32_t source = assembler.buffer({Binding::Kind::Operand, 1});
  const ir::Layout layout = ir::Layout::of(Type::U64, 3);
  const Value at = assembler.with(Op::Mul, assembler.group(Type::U64), sizeof(CopyDescriptor));
  const ir::Values descriptor = load_element(assembler, {table, at, &layout});
  const Value to = descriptor[0];
  const Value from = descriptor[1];

  // Each size of access moves what it can of what the wider ones have left.
  Value done = assembler.integer(Type::U64, 0);
  for (const ir::Layout& unit :
       {ir::Layout::of(Type::U32, 4), ir::Layout::of(Type::U32), ir::Layout::of(Type::U8)}) {
    const Value misalignment =
        assembler.with(Op::And, assembler.apply(Op::Or, {to, from}), unit.size - 1);
    const Value whole = assembler.with(Op::And, descriptor[2], -int64_t{unit.size});
    const Value end = assembler.select(assembler.with(Op::Eq, misalignment, 0), whole, done);
    const Value first =
        assembler.add(done, assembler.with(Op::Mul, assembler.thread(Type::U64), unit.size));
    const Value stride = assembler.integer(Type::U64, int64_t{unit.size} * assembler.group_size());
    assembler.count(first, end, stride, [&](Value offset) {
      const ir::Values words =
          load_element(assembler, {source, assembler.add(from, offset), &unit, 1, true});
      store(assembler, {destination, assembler.add(to, offset), &unit, 1, true}, {&words, 1});
    });
    done = end;
  }
  return assembler.finish();
}

}  // namespace freshet::backend::gpu::schedule
