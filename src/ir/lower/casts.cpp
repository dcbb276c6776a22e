#include "ir/lower/casts.h"

namespace freshet::ir::lowering {
namespace {

Type unsigned_of(Type type) {
  switch (size_of(type)) {
    case 1: return Type::U8;
    case 2: return Type::U16;
    case 4: return Type::U32;
    default: return Type::U64;
  }
}

uint32_t bit_count(Type type) { return 8 * size_of(type); }

uint64_t highest(Type type) {
  return UINT64_MAX >> (64 - bit_count(type) + (is_signed(type) ? 1 : 0));
}

int64_t lowest(Type type) { return is_signed(type) ? -static_cast<int64_t>(highest(type)) - 1 : 0; }

}  // namespace

Values reinterpret(Emitter& emit, const Values& values, Type type) {
  const Type from = unsigned_of(values.front().type);
  const Type to = unsigned_of(type);
  const Type wide = from == Type::U64 || to == Type::U64 ? Type::U64 : Type::U32;
  const auto shift = [&](Op op, Value value, uint32_t count) {
    value = emit.convert(wide, value);
    return count == 0 ? value : emit.apply(op, {value, emit.number(wide, count)});
  };
  Values result;
  uint32_t filled = 0;  // bits of the last result
  for (const Value value : values) {
    const Value bits = emit.bitcast(from, value);
    if (from == to) {
      result.push_back(bits);
    } else if (size_of(from) > size_of(to)) {
      for (uint32_t at = 0; at < bit_count(from); at += bit_count(to))
        result.push_back(shift(Op::Shr, bits, at));
    } else {
      const Value part = shift(Op::Shl, bits, filled);
      if (filled == 0) {
        result.push_back(part);
      } else {
        result.back() = emit.apply(Op::Or, {result.back(), part});
      }
      filled = (filled + bit_count(from)) % bit_count(to);
    }
  }
  for (Value& value : result) value = emit.bitcast(type, emit.convert(to, value));
  return result;
}

Values saturate(Emitter& emit, Values values, Type type) {
  for (Value& value : values) {
    const Type from = value.type;
    if (lowest(from) < lowest(type))
      value = emit.apply(Op::Max, {value, emit.number(from, lowest(type))});
    if (highest(from) > highest(type))
      value = emit.apply(Op::Min, {value, emit.shared(from, highest(type))});
    value = emit.convert(type, value);
  }
  return values;
}

}  // namespace freshet::ir::lowering
