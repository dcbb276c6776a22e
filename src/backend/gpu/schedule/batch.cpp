#include "backend/gpu/schedule/batch.h"

#include <algorithm>
#include <stdexcept>

#include "backend/gpu/schedule/assembler.h"
#include "backend/gpu/schedule/chain.h"
#include "backend/gpu/schedule/fold.h"
#include "backend/gpu/schedule/map.h"
#include "backend/gpu/schedule/memory.h"
#include "ir/rewriter.h"
#include "support/numbers.h"

namespace freshet::backend::gpu::schedule {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;
using ir::Values;

constexpr Binding kDescriptors = {.kind = Binding::Kind::Descriptors,
                                  .memory = Binding::Memory::Fixed};

// What stands for a Buffer parameter: a place in another one.
struct Base {
  uint32_t buffer;
  Value address;
};

// Copies one thread kernel into another, with values in place of its parameters.
class Inliner : public ir::Rewriter {
 public:
  Inliner(const ir::Kernel& code, Assembler& assembler, Values arguments, std::vector<Base> bases)
      : Rewriter(code, assembler), arguments_(std::move(arguments)), bases_(std::move(bases)) {
    // A group runs only one kernel, so theirs can all be the same shared memory.
    bool has_shared_words = false;
    for (const ir::Array& array : code.arrays) {
      const bool shares =
          !has_shared_words && array.space == ir::Space::Shared && array.type == Type::U32;
      has_shared_words |= shares;
      arrays_.push_back(shares ? assembler.shared_words(array.length)
                               : assembler.kernel().add_array(array));
    }
  }

 private:
  Values rewrite(const ir::Instr& instr) override {
    if (instr.op == Op::Scalar) return {arguments_[instr.field]};
    if (accesses_array(instr.op)) return copy(instr, arrays_[instr.slot]);
    if (!accesses_buffer(instr.op)) return copy(instr, instr.slot);
    const Base& base = bases_[instr.slot];
    Values args = mapped(instr.args);
    args[0] = builder().add(base.address, args[0]);
    return builder().emit(
        {.op = instr.op, .slot = base.buffer, .bits = instr.bits, .args = std::move(args)},
        ir::types_of(instr.results));
  }

  Values arguments_;
  std::vector<Base> bases_;
  std::vector<uint32_t> arrays_;
};

// One of a batch's kernels. The layout has a field for each argument and then for each pointer.
struct Member {
  ThreadKernel threads;
  DescriptorFormat format;
  ir::Layout layout;
};

// Small fields come first, to fill the room after the kernel's number.
Member describe(ThreadKernel threads) {
  Member member{.format = {.arguments = threads.arguments}, .layout = threads.argument_layout()};
  uint32_t end = sizeof(uint32_t);
  const auto place = [&](Type type) {
    end = round_up(end, size_of(type)) + size_of(type);
    return end - size_of(type);
  };
  for (size_t i = member.layout.fields.size(); i-- > 0;) {
    ir::Field& field = member.layout.fields[i];
    field.offset = member.format.arguments[i].offset = place(field.type);
  }
  for (const Binding& binding : threads.bindings) {
    member.layout.fields.push_back({Type::U64, place(Type::U64)});
    member.format.pointers.push_back({binding.operand, member.layout.fields.back().offset});
  }
  member.layout.size = round_up(end, kWidestAccess);
  member.threads = std::move(threads);
  return member;
}

void run_member(Assembler& assembler, const Member& member, const Values& fields,
                const Limits& limits) {
  std::vector<Base> bases;
  for (const Binding& binding : member.threads.bindings) {
    const Binding shared = limits.has_raw_pointers
                               ? Binding{Binding::Kind::Everything}
                               : Binding{Binding::Kind::Storage, binding.operand};
    bases.push_back(
        {assembler.buffer(shared), fields[member.format.arguments.size() + bases.size()]});
  }
  Inliner(member.threads.code, assembler, fields, std::move(bases))
      .copy_block(member.threads.code.body);
}

// A binary search for the kernel. With only one, its number is never loaded.
void dispatch(Assembler& assembler, std::span<const Member> members, const ReadDescriptor& read,
              const Limits& limits) {
  const Value number = read(ir::Layout::of(Type::U32)).front();
  const std::function<Values(uint32_t, uint32_t)> among = [&](uint32_t first, uint32_t end) {
    if (end - first == 1) {
      run_member(assembler, members[first], read(members[first].layout), limits);
      return Values{};
    }
    const uint32_t middle = (first + end) / 2;
    return assembler.branch(
        assembler.with(Op::Lt, number, middle), [&] { return among(first, middle); },
        [&] { return among(middle, end); });
  };
  among(0, members.size());
}

ir::FloatMode shared_float_mode(const Launch& launch) {
  const auto is_fast = [](const auto& kernel) { return kernel->float_mode == ir::FloatMode::Fast; };
  if (std::ranges::none_of(launch.kernels, is_fast)) return ir::FloatMode::Default;
  if (std::ranges::all_of(launch.kernels, is_fast)) return ir::FloatMode::Fast;
  throw std::logic_error("a batch mixes fast and exact arithmetic");
}

}  // namespace

Batch batch_threads(const Launch& launch, const Variant& variant, const Limits& limits) {
  Batch batch;
  std::vector<Member> members;
  for (const auto& kernel : launch.kernels) {
    const auto threads_of = kernel->reduction ? fold_threads : map_threads;
    members.push_back(describe(threads_of(*kernel, variant, launch.kind, limits)));
    batch.formats.push_back(members.back().format);
    batch.descriptor_bytes = std::max(batch.descriptor_bytes, members.back().layout.size);
  }

  Assembler assembler(shared_float_mode(launch), group_size_of(launch.kind, limits));
  const uint32_t table = assembler.buffer(kDescriptors);
  const auto run = [&](const ReadDescriptor& read) { dispatch(assembler, members, read, limits); };
  if (launch.kind == LaunchKind::Chain) {
    walk_chain(assembler, table, batch.descriptor_bytes, run);
  } else {
    const Value descriptor =
        assembler.with(Op::Mul, assembler.group(Type::U64), batch.descriptor_bytes);
    run([&](const ir::Layout& layout) {
      return load_element(assembler, {table, descriptor, &layout, 1, true});
    });
  }
  batch.threads = assembler.finish();
  batch.threads.traits.has_large_partials = std::ranges::any_of(
      members, [](const Member& member) { return member.threads.traits.has_large_partials; });
  return batch;
}

ThreadKernel with_arguments_in_memory(const ThreadKernel& threads) {
  Assembler assembler(threads.code.float_mode, threads.group_size);
  const Value start = assembler.integer(Type::U64, 0);
  const Values arguments = load_element(
      assembler, {assembler.buffer(kDescriptors), start, &threads.argument_layout(), 1, true});
  std::vector<Base> bases;
  for (const Binding& binding : threads.bindings)
    bases.push_back({assembler.buffer(binding), start});
  Inliner(threads.code, assembler, arguments, std::move(bases)).copy_block(threads.code.body);
  assembler.traits() = threads.traits;
  return assembler.finish();
}

}  // namespace freshet::backend::gpu::schedule
