#include "ir/algebra.h"

#include <utility>

#include "ir/evaluate.h"

namespace freshet::ir {
namespace {

// Whether converting keeps every value of an integer or Bool.
bool keeps_value(Type from, Type to) {
  if (is_float(from) || !is_integer(to)) return false;
  if (from == Type::Bool) return true;
  return size_of(to) > size_of(from) && (is_signed(to) || !is_signed(from));
}

bool is_associative_on_integers(Op op) {
  return op == Op::Add || op == Op::Mul || op == Op::And || op == Op::Or || op == Op::Xor ||
         op == Op::Min || op == Op::Max;
}

}  // namespace

Algebra::Scope::Scope(Algebra& algebra)
    : algebra_(algebra), made_(algebra.made_.size()), assumed_(algebra.assumed_.size()) {}

Algebra::Scope::~Scope() {
  for (auto& made = algebra_.made_; made.size() > made_; made.pop_back()) {
    algebra_.available_.erase(made.back());
  }
  for (auto& assumed = algebra_.assumed_; assumed.size() > assumed_; assumed.pop_back()) {
    algebra_.known_.erase(assumed.back());
  }
}

size_t Algebra::KeyHash::operator()(const Key& key) const {
  uint64_t hash = 0;
  for (uint64_t word : key.words) hash = (hash ^ word ^ hash >> 29) * 0x9e3779b97f4a7c15;
  return hash;
}

Algebra::Key Algebra::key_of(const Instr& instr, Type type) {
  Key key{{static_cast<uint64_t>(instr.op) << 8 | static_cast<uint64_t>(type),
           uint64_t{instr.slot} << 32 | instr.field, instr.bits}};
  for (size_t i = 0; i < instr.args.size(); i++) {
    key.words.at(3 + i / 2) |= uint64_t{instr.args[i].id} << (i % 2 * 32);
  }
  return key;
}

const Instr* Algebra::definition(Value value) const {
  const auto found = definitions_.find(value.id);
  return found == definitions_.end() ? nullptr : &found->second;
}

const Instr* Algebra::made_by(Op op, Value value) const {
  const Instr* instr = definition(value);
  return instr != nullptr && instr->op == op ? instr : nullptr;
}

std::optional<uint64_t> Algebra::constant_bits(Value value) const {
  const Instr* instr = made_by(Op::Const, value);
  return instr != nullptr ? std::optional(instr->bits) : std::nullopt;
}

void Algebra::assume(Value condition, bool holds) {
  if (known_.emplace(condition.id, holds).second) assumed_.push_back(condition.id);
  if (const Instr* negation = made_by(Op::Not, condition)) assume(negation->args[0], !holds);
}

Value Algebra::resolve(Value value) {
  if (value.type != Type::Bool || constant_bits(value)) return value;
  const auto found = known_.find(value.id);
  return found == known_.end() ? value : constant(Type::Bool, found->second ? 1 : 0);
}

Value Algebra::make(const Instr& instr, Type type) {
  Instr canonical = instr;
  Values& args = canonical.args;
  for (Value& arg : args) arg = resolve(arg);
  // Constants go last, and other operands in order of definition.
  const auto order = [&](Value value) { return std::pair(!!constant_bits(value), value.id); };
  if (info(instr.op).commutative && order(args[1]) < order(args[0])) std::swap(args[0], args[1]);

  if (Value simpler = fold(canonical, type)) return simpler;
  const Key key = key_of(canonical, type);
  if (const auto found = available_.find(key); found != available_.end()) {
    return resolve(found->second);
  }
  const Value value = builder_.emit(canonical, type);
  definitions_.emplace(value.id, std::move(canonical));
  available_.emplace(key, value);
  made_.push_back(key);
  return value;
}

Value Algebra::fold(const Instr& instr, Type type) {
  const Values& args = instr.args;
  if (info(instr.op).effect != Effect::None || args.empty()) return {};
  std::array<uint64_t, 3> bits{};
  bool all_constant = true;
  for (size_t i = 0; i < args.size(); i++) {
    const std::optional<uint64_t> known = constant_bits(args[i]);
    all_constant &= known.has_value();
    bits.at(i) = known.value_or(0);
  }
  if (all_constant) {
    return constant(type, evaluate(instr.op, type, args[0].type, bits[0], bits[1], bits[2]));
  }
  switch (instr.op) {
    case Op::Not: return reduce_not(args[0]);
    case Op::Select: return reduce_select(args[0], args[1], args[2]);
    case Op::Convert: return reduce_convert(type, args[0]);
    case Op::Bitcast: return args[0].type == type ? args[0] : Value{};
    case Op::Eq:
    case Op::Ne:
    case Op::Lt:
    case Op::Le: return reduce_comparison(instr.op, args[0], args[1]);
    default: break;
  }
  // Floats have no identities to speak of: even x + 0 changes -0.
  return args.size() == 2 && !is_float(type) ? reduce_integer(instr.op, args[0], args[1]) : Value{};
}

Value Algebra::reduce_integer(Op op, Value a, Value b) {
  const Type type = a.type;
  if (a == b) {
    if (op == Op::And || op == Op::Or || op == Op::Min || op == Op::Max) return a;
    if (op == Op::Sub || op == Op::Xor) return constant(type, 0);
  }
  const std::optional<uint64_t> bits = constant_bits(b);
  if (!bits) return {};
  if (*bits == 0) {
    if (op == Op::Mul || op == Op::And || op == Op::Div) return b;
    if (op == Op::Add || op == Op::Or || op == Op::Xor || op == Op::Shl || op == Op::Shr) return a;
  }
  if (*bits == 1 && (op == Op::Mul || op == Op::Div)) return a;
  if (*bits == 1 && op == Op::Rem) return constant(type, 0);
  if (*bits == integer_bits(type, -1)) {
    if (op == Op::And) return a;
    if (op == Op::Or) return b;
  }
  if (op == Op::Sub) return make(Op::Add, type, {a, make(Op::Neg, type, {b})});
  const Instr* inner = made_by(op, a);
  if (inner != nullptr && is_associative_on_integers(op) && constant_bits(inner->args[1])) {
    return make(op, type, {inner->args[0], make(op, type, {inner->args[1], b})});
  }
  return {};
}

// Undoes C's habit of turning a condition into a number and testing that.
Value Algebra::reduce_comparison(Op op, Value a, Value b) {
  if (a == b && !is_float(a.type)) return constant(Type::Bool, op == Op::Eq || op == Op::Le);
  const Instr* source = definition(a);
  if (source == nullptr || !constant_bits(b)) return {};
  const auto decided_by = [&](Value condition, Value if_true, Value if_false) {
    return make(
        Op::Select, Type::Bool,
        {condition, make(op, Type::Bool, {if_true, b}), make(op, Type::Bool, {if_false, b})});
  };
  if (source->op == Op::Convert && source->args[0].type == Type::Bool) {
    return decided_by(source->args[0], constant(a.type, integer_bits(a.type, 1)),
                      constant(a.type, 0));
  }
  if (source->op == Op::Select && constant_bits(source->args[1]) &&
      constant_bits(source->args[2])) {
    return decided_by(source->args[0], source->args[1], source->args[2]);
  }
  return {};
}

Value Algebra::reduce_not(Value value) {
  const Instr* source = definition(value);
  if (source == nullptr) return {};
  const Values& args = source->args;
  switch (source->op) {
    case Op::Not: return args[0];
    case Op::Eq: return make(Op::Ne, Type::Bool, args);
    case Op::Ne: return make(Op::Eq, Type::Bool, args);
    case Op::Lt:
    case Op::Le:
      if (is_float(args[0].type)) return {};
      return make(source->op == Op::Lt ? Op::Le : Op::Lt, Type::Bool, {args[1], args[0]});
    default: return {};
  }
}

Value Algebra::reduce_select(Value condition, Value a, Value b) {
  const Type type = a.type;
  if (const auto holds = constant_bits(condition)) return *holds != 0 ? a : b;
  if (a == b) return a;
  if (const Instr* negation = made_by(Op::Not, condition)) {
    return make(Op::Select, type, {negation->args[0], b, a});
  }
  const auto decided_alike = [&](Value value) {
    const Instr* inner = value.id >= first_of_step_ ? made_by(Op::Select, value) : nullptr;
    return inner != nullptr && inner->args[0] == condition ? inner : nullptr;
  };
  if (const Instr* inner = decided_alike(a)) {
    return make(Op::Select, type, {condition, inner->args[1], b});
  }
  if (const Instr* inner = decided_alike(b)) {
    return make(Op::Select, type, {condition, a, inner->args[2]});
  }
  if (type == Type::Bool) {
    const auto negated = [&] { return make(Op::Not, type, {condition}); };
    if (const auto bit = constant_bits(a)) {
      return *bit != 0 ? make(Op::Or, type, {condition, b}) : make(Op::And, type, {negated(), b});
    }
    if (const auto bit = constant_bits(b)) {
      return *bit != 0 ? make(Op::Or, type, {negated(), a}) : make(Op::And, type, {condition, a});
    }
  }
  const Instr* test = definition(condition);
  if (is_integer(type) && test != nullptr && (test->op == Op::Lt || test->op == Op::Le)) {
    if (test->args == Values{a, b}) return make(Op::Min, type, {a, b});
    if (test->args == Values{b, a}) return make(Op::Max, type, {a, b});
  }
  return {};
}

Value Algebra::reduce_convert(Type type, Value value) {
  if (value.type == type) return value;
  if (type == Type::Bool) return make(Op::Ne, type, {value, constant(value.type, 0)});
  const Instr* inner = made_by(Op::Convert, value);
  if (inner == nullptr) return {};
  const Value origin = inner->args[0];
  const bool keeps_low_bits = is_integer(origin.type) && is_integer(value.type) &&
                              is_integer(type) && size_of(type) <= size_of(value.type);
  if (keeps_value(origin.type, value.type) || keeps_low_bits) {
    return make(Op::Convert, type, {origin});
  }
  return {};
}

}  // namespace freshet::ir
