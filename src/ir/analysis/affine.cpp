#include "ir/analysis/affine.h"

#include <algorithm>
#include <bit>

namespace freshet::ir {
namespace {

constexpr size_t kMaxAffineTerms = 6;  // a longer sum is an accumulator, not an index
constexpr uint32_t kMinusOne = UINT32_MAX;
constexpr uint32_t kWordBits = 32;

bool is_word(Type type) { return type == Type::I32 || type == Type::U32; }

}  // namespace

Affine& Affine::add(const Affine& other, uint32_t factor) {
  constant += other.constant * factor;
  for (const Term& term : other.terms) {
    auto place = std::ranges::lower_bound(terms, term.value.id, {},
                                          [](const Term& each) { return each.value.id; });
    if (place == terms.end() || place->value != term.value) {
      place = terms.insert(place, {term.value, 0});
    }
    place->factor += term.factor * factor;
    if (place->factor == 0) terms.erase(place);
  }
  return *this;
}

Value Affine::sole_value() const {
  return constant == 0 && terms.size() == 1 && terms[0].factor == 1 ? terms[0].value : Value{};
}

std::vector<uint64_t> Affine::key() const {
  std::vector<uint64_t> words;
  words.reserve(terms.size());
  for (const auto [value, factor] : terms) words.push_back(uint64_t{value.id} << 32 | factor);
  return words;
}

AffineForms::AffineForms(const Kernel& kernel) {
  walk(kernel, [&](const Instr& instr) {
    if (instr.results.size() != 1 || !is_word(instr.result().type)) return;
    if (std::optional<Affine> form = of(instr, instr.result().type)) {
      define(instr.result(), std::move(*form));
    } else if (const uint32_t bits = zero_bits_of_term(instr); bits > 0) {
      zero_bits_.emplace(instr.result().id, bits);
    }
  });
}

Affine AffineForms::operator[](Value value) const {
  const auto found = forms_.find(value.id);
  return found != forms_.end() ? found->second : Affine{.terms = {{value, 1}}};
}

std::optional<Affine> AffineForms::of(const Instr& instr, Type type) const {
  if (!is_word(type)) return std::nullopt;
  const auto arg = [&](size_t i) { return (*this)[instr.args[i]]; };
  Affine form;
  switch (instr.op) {
    case Op::Const: form.constant = instr.bits; break;
    case Op::Add: form.add(arg(0)).add(arg(1)); break;
    case Op::Sub: form.add(arg(0)).add(arg(1), kMinusOne); break;
    case Op::Neg: form.add(arg(0), kMinusOne); break;
    case Op::Not: form.add(arg(0), kMinusOne).constant -= 1; break;
    case Op::Convert:
    case Op::Bitcast:
      if (!is_word(instr.args[0].type)) return std::nullopt;
      return arg(0);
    case Op::Mul: {
      const size_t fixed = arg(1).terms.empty() ? 1 : 0;
      if (!arg(fixed).terms.empty()) return std::nullopt;
      form.add(arg(1 - fixed), arg(fixed).constant);
      break;
    }
    case Op::Shl:
      if (!arg(1).terms.empty()) return std::nullopt;
      form.add(arg(0), 1U << arg(1).constant % kWordBits);
      break;
    default: return std::nullopt;
  }
  if (form.terms.size() > kMaxAffineTerms) return std::nullopt;
  return form;
}

uint32_t AffineForms::zero_bits_of_terms(const Affine& form) const {
  uint32_t least = kWordBits;
  for (const auto [value, factor] : form.terms) {
    const auto known = zero_bits_.find(value.id);
    const uint32_t own = known != zero_bits_.end() ? known->second : 0;
    least = std::min<uint32_t>(least, own + std::countr_zero(factor));
  }
  return least;
}

uint32_t AffineForms::zero_bits(Value value) const {
  const Affine form = (*this)[value];
  return std::min<uint32_t>(zero_bits_of_terms(form), std::countr_zero(form.constant));
}

uint32_t AffineForms::zero_bits_of_term(const Instr& instr) const {
  const auto arg = [&](size_t i) { return zero_bits(instr.args[i]); };
  switch (instr.op) {
    case Op::Add:
    case Op::Sub:
    case Op::Or: return std::min(arg(0), arg(1));
    case Op::And: return std::max(arg(0), arg(1));
    case Op::Mul: return std::min(arg(0) + arg(1), kWordBits);
    case Op::Shl: return arg(0);
    default: return 0;
  }
}

}  // namespace freshet::ir
