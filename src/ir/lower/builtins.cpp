// The built-ins that reach beyond one instance: groups, atomics, pushes and messages.
#include <stdexcept>

#include "ir/lower/casts.h"
#include "ir/lower/frame.h"

namespace freshet::ir::lowering {
namespace {

using lang::Builtin;

constexpr Atomic atomic_of(Builtin builtin) {
  return static_cast<Atomic>(static_cast<int>(builtin) - static_cast<int>(Builtin::AtomicAdd));
}

static_assert(atomic_of(Builtin::AtomicCompareExchange) == Atomic::CompareExchange);

}  // namespace

Values Frame::builtin(const lang::Expr& expr) {
  if (expr.builtin->is_atomic()) return atomic(expr);
  const auto operands = [&] {
    Values values;
    for (const lang::Expr* operand : expr.operands) {
      const Values scalars = evaluate(*operand);
      values.insert(values.end(), scalars.begin(), scalars.end());
    }
    emit_.locate(expr.location);
    return values;
  };
  switch (expr.builtin->builtin) {
    case Builtin::InstanceInGroup: {
      Values position = emit_.zeros(expr.type);
      position[0] = emit_.convert(Type::I32, emit_.emit({Op::ThreadId}, Type::U32));
      return position;
    }
    case Builtin::SyncGroup: return emit_.emit({Op::Barrier});
    case Builtin::MemoryFence: return emit_.emit({Op::Fence});
    case Builtin::Shuffle:
    case Builtin::ShuffleXor: return shuffle(expr.builtin->builtin, operands());
    case Builtin::Ballot: return {emit_.emit({.op = Op::Ballot, .args = operands()}, Type::U32)};
    case Builtin::Printf: print({std::string(expr.text)}, operands()); return {};
    case Builtin::Assert:
      emit_.when(emit_.negation(operands().front()),
                 [&] { print({std::string(expr.text), true}, {}); });
      return {};
    case Builtin::Push: push(*expr.operands[0]->variable); return {};
    default: throw std::logic_error("this built-in has an expression of its own");
  }
}

Values Frame::atomic(const lang::Expr& expr) {
  const Place target = place_of(*expr.operands[0]);
  std::vector<Values> operands;
  for (const lang::Expr* operand : std::span(expr.operands).subspan(1))
    operands.push_back(evaluate(*operand));
  emit_.locate(expr.location);
  return target.update(emit_, atomic_of(expr.builtin->builtin), operands);
}

// The last operand says whose values are wanted. They travel in pieces of 32 bits.
Values Frame::shuffle(Builtin builtin, Values operands) {
  const Op op = builtin == Builtin::Shuffle ? Op::ShuffleFrom : Op::Shuffle;
  const Value source = operands.back();
  operands.pop_back();
  for (Value& value : operands) {
    const Type type = value.type;
    const Type carrier = size_of(type) < 4 ? Type::U32 : type;
    Values words = reinterpret(emit_, {emit_.convert(carrier, value)}, Type::U32);
    for (Value& word : words) word = emit_.emit({.op = op, .args = {word, source}}, Type::U32);
    value = emit_.convert(type, reinterpret(emit_, words, carrier).front());
  }
  return operands;
}

void Frame::push(const lang::Variable& vout) {
  const Sink& sink = sinks_.at(&vout);
  const Value at = emit_.get(sink.cursor);
  emit_.set(sink.cursor, emit_.add(at, emit_.number(Type::U32, 1)));
  if (!sink.scatter) return;
  const Value width = emit_.convert(Type::U32, emit_.extent(*sink.scatter, 0));
  const Values indices{emit_.apply(Op::Rem, {at, width}), emit_.apply(Op::Div, {at, width})};
  const Values values = load(vout);
  for (uint32_t field = 0; field < values.size(); ++field) {
    const Type stored = emit_.kernel().params[*sink.scatter].layout.fields[field].type;
    emit_.scatter(*sink.scatter, field, emit_.to_stored(stored, values[field]), indices);
  }
}

void Frame::print(Message message, Values values) {
  if (!emit_.prints()) return;
  std::vector<Message>& messages = emit_.kernel().messages;
  emit_.emit(
      {.op = Op::Print, .slot = static_cast<uint32_t>(messages.size()), .args = std::move(values)});
  messages.push_back(std::move(message));
}

}  // namespace freshet::ir::lowering
