#include "ir/analysis/monoid.h"

#include <algorithm>
#include <bit>
#include <limits>

namespace freshet::ir {
namespace {

uint64_t float_bits(Type type, double value) {
  return type == Type::F32 ? std::bit_cast<uint32_t>(static_cast<float>(value))
                           : std::bit_cast<uint64_t>(value);
}

std::optional<uint64_t> float_identity(Op op, Type type) {
  switch (op) {
    case Op::Add: return float_bits(type, -0.0);
    case Op::Mul: return float_bits(type, 1);
    case Op::Min:
    case Op::Max: return float_bits(type, std::numeric_limits<double>::quiet_NaN());
    default: return std::nullopt;
  }
}

std::optional<uint64_t> integer_identity(Op op, Type type) {
  const uint64_t ones = UINT64_MAX >> (64 - 8 * size_of(type));
  const uint64_t highest = is_signed(type) ? ones >> 1 : ones;
  switch (op) {
    case Op::Add:
    case Op::Or:
    case Op::Xor: return 0;
    case Op::Mul: return 1;
    case Op::And: return ones;
    case Op::Min: return highest;
    case Op::Max: return ones - highest;
    default: return std::nullopt;
  }
}

}  // namespace

std::optional<Monoid> monoid_of(const Kernel& kernel) {
  const Block& combine = kernel.reduction->combine;
  const size_t fields = combine.yields.size();
  Monoid monoid;
  for (size_t field = 0; field < fields; field++) {
    const Value result = combine.yields[field];
    const auto instr = std::ranges::find(combine.instrs, Values{result}, &Instr::results);
    const Values pair = {combine.params[field], combine.params[fields + field]};
    if (instr == combine.instrs.end() || !std::ranges::is_permutation(instr->args, pair))
      return std::nullopt;
    const auto identity_of = is_float(result.type) ? float_identity : integer_identity;
    const std::optional<uint64_t> identity = identity_of(instr->op, result.type);
    if (!identity) return std::nullopt;
    monoid.identity.push_back(*identity);
    monoid.is_exact &= !is_float(result.type) || instr->op == Op::Min || instr->op == Op::Max;
  }
  return monoid;
}

bool needs_tree(const Kernel& kernel) {
  if (!kernel.reduction) return false;
  const std::optional<Monoid> monoid = monoid_of(kernel);
  return !monoid || !monoid->is_exact;
}

}  // namespace freshet::ir
