#include "backend/check/debug/suspects.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "backend/host/memory.h"
#include "ir/evaluate.h"
#include "ir/implied.h"

namespace freshet::backend::check::debug {
namespace {

using ir::Op;

bool divides_by_zero(const Code& code, const Instance& instance) {
  if (code.op != Op::Div && code.op != Op::Rem) return false;
  const uint64_t divisor = instance[code.args[1]];
  return ir::is_float(code.type) ? ir::as_real(code.type, divisor) == 0 : divisor == 0;
}

bool clamps_subscript(const Code& code, const Instance& instance) {
  if ((code.op != Op::Min && code.op != Op::Max) || code.field != ir::kImplied) return false;
  const uint64_t index = instance[code.args[0]];
  return ir::evaluate(code.op, code.type, code.type, index, instance[code.args[1]]) != index;
}

}  // namespace

Suspects::Suspects(const Interpreter& interpreter, const Blanks& blanks, Findings& findings)
    : interpreter_(interpreter),
      kernel_(interpreter.kernel()),
      blanks_(blanks),
      findings_(findings) {
  Member member{std::vector<Shadow>(interpreter.bytecode().registers.size())};
  for (const auto [zero, declaration] : interpreter.bytecode().unset) {
    member.registers[zero] = {Finding::UnsetLocal, declaration};
  }
  for (const ir::Array& array : kernel_.arrays) {
    const bool is_private = array.space == ir::Space::Private;
    member.arrays.emplace_back(is_private ? array.length : 0);
    arrays_.emplace_back(is_private ? 0 : array.length);
  }
  members_.assign(std::max(kernel_.group_size, 1U), member);
}

void Suspects::start_group() {
  for (size_t slot = 0; slot < arrays_.size(); slot++) {
    if (kernel_.arrays[slot].space != ir::Space::Shared) continue;
    std::ranges::fill(arrays_[slot], Suspicion{Finding::UnsetShared});
  }
}

void Suspects::before(const Code& code, const Instance& instance) {
  std::vector<Shadow>& registers = members_[instance.member].registers;
  Shadow result;
  switch (code.kind) {
    case Kind::Compute: result = computed(code, instance); break;
    case Kind::Access: result = accessed(code, instance); break;
    case Kind::Move: registers[code.result] = registers[code.args[0].id]; return;
    case Kind::JumpUnless: use(code.args[0].id, code.location, instance); break;
    case Kind::Meet:
      // What an instance offers to a shuffle may never be taken.
      if (code.arg_count > 0) use(code.args[code.arg_count - 1].id, code.location, instance);
      break;
    default: break;
  }
  if (result && result->first_use.line == 0) {
    // A Read is located at its parameter.
    (code.op == Op::Read ? result->declaration : result->first_use) = code.location;
  }
  if (code.result != 0) registers[code.result] = result;
}

Suspects::Shadow Suspects::computed(const Code& code, const Instance& instance) const {
  const std::vector<Shadow>& registers = members_[instance.member].registers;
  if (code.op == Op::Select && !registers[code.args[0].id]) {
    return registers[code.args[instance[code.args[0]] != 0 ? 1 : 2].id];
  }
  const std::span<const ir::Value> args = std::span(code.args).first(code.arg_count);
  if (code.type == ir::Type::Bool && (code.op == Op::And || code.op == Op::Or)) {
    const auto decides = [&](ir::Value arg) {
      return !registers[arg.id] && (instance[arg] != 0) == (code.op == Op::Or);
    };
    if (std::ranges::any_of(args, decides)) return std::nullopt;
  }
  for (const ir::Value arg : args) {
    if (registers[arg.id]) return registers[arg.id];
  }
  if (divides_by_zero(code, instance)) {
    return Suspicion{ir::is_float(code.type) ? Finding::FloatDivision : Finding::IntegerDivision};
  }
  if (clamps_subscript(code, instance)) return Suspicion{Finding::ArrayOutOfRange};
  return std::nullopt;
}

Suspects::Shadow Suspects::accessed(const Code& code, const Instance& instance) {
  if (code.op == Op::ArrayStore) {
    use(code.args[0].id, code.location, instance);
    element(code, instance) = members_[instance.member].registers[code.args[1].id];
    return std::nullopt;
  }
  for (const ir::Value arg : std::span(code.args).first(code.arg_count)) {
    // A Write is located at its parameter, which says less than the declaration does.
    use(arg.id, code.op == Op::Write ? ir::Location() : code.location, instance);
  }
  switch (code.op) {
    case Op::ArrayLoad: return element(code, instance);
    case Op::ArrayAtomic: {
      const Shadow old = std::exchange(element(code, instance), std::nullopt);
      if (code.atomic == ir::Atomic::Exchange) return old;
      if (old) report(*old, code.location, instance);
      return std::nullopt;
    }
    case Op::Read:
    case Op::Gather: return loaded(code.slot);
    default: return std::nullopt;
  }
}

// An output may count on its first zeros, as a sum does.
Suspects::Shadow Suspects::loaded(uint32_t slot) const {
  const Address first = interpreter_.operands()[slot].first;
  if (blanks_.empty() || kernel_.params[slot].role == ir::Role::Output) return std::nullopt;
  const auto holds = [place = host::pointer_to(first)](std::span<const std::byte> blank) {
    return std::less_equal()(blank.data(), place) &&
           std::less()(place, blank.data() + blank.size());
  };
  if (std::ranges::none_of(blanks_, holds)) return std::nullopt;
  return Suspicion{.kind = Finding::NeverWritten, .slot = slot};
}

Suspects::Shadow& Suspects::element(const Code& code, const Instance& instance) {
  const bool is_private = kernel_.arrays[code.slot].space == ir::Space::Private;
  ArrayShadows& arrays = is_private ? members_[instance.member].arrays : arrays_;
  return arrays[code.slot].at(instance[code.args[0]]);
}

void Suspects::use(Register value, ir::Location location, const Instance& instance) {
  if (const Shadow& shadow = members_[instance.member].registers[value]) {
    report(*shadow, location, instance);
  }
}

void Suspects::report(const Suspicion& suspicion, ir::Location location, const Instance& instance) {
  if (suspicion.first_use.line != 0) location = suspicion.first_use;
  if (location.line == 0) location = suspicion.declaration;
  findings_.add(suspicion.kind, location, suspicion.slot, instance, [&]() -> std::string {
    switch (suspicion.kind) {
      case Finding::UnsetLocal:
        return fmt::format("a variable declared at {} is used before it is assigned",
                           findings_.spell(suspicion.declaration, location));
      case Finding::UnsetShared: return "shared memory is read before the group has written it";
      case Finding::IntegerDivision: return "an integer is divided by zero";
      case Finding::FloatDivision: return "a division by zero gives an infinity or a NaN";
      case Finding::ArrayOutOfRange: return "a subscript is outside its array, and is clamped";
      default:
        return fmt::format("the stream given for '{}' was never written, and so holds zeros",
                           kernel_.params[suspicion.slot].name);
    }
  });
}

}  // namespace freshet::backend::check::debug
