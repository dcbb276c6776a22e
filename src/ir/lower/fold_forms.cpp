#include "ir/lower/fold_forms.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "ir/evaluate.h"

namespace freshet::ir::lowering {
namespace {

constexpr uint32_t fold_bits(auto... folds) {
  return ((1U << static_cast<uint32_t>(folds)) | ... | 0U);
}

constexpr uint32_t kArithmeticFolds = fold_bits(Fold::Add, Fold::Mul);
constexpr uint32_t kOrderFolds = fold_bits(Fold::Min, Fold::Max);
constexpr uint32_t kBitwiseFolds = fold_bits(Fold::And, Fold::Or, Fold::Xor);
constexpr uint32_t kFlagFolds = fold_bits(Fold::Any, Fold::All, Fold::Parity);
constexpr Form kTangled{Form::Kind::Tangled};

// The form after something more has been folded in, in one of these ways.
Form limited_to(const Form& form, uint32_t folds) {
  if (form.kind != Form::Kind::Folded || (form.folds & folds) == 0) return kTangled;
  return {form.kind, form.field, form.folds & folds};
}

// Of a value that is one or the other, for reasons that are free.
Form common_form(const Form& a, const Form& b) {
  if (a == b) return a;
  return b.kind == Form::Kind::Folded && a.field == b.field ? limited_to(a, b.folds) : kTangled;
}

bool keeps_order(Type from, Type to) {
  if (is_float(to)) return !is_float(from) || size_of(to) > size_of(from);
  return is_integer(from) && size_of(to) > size_of(from) && (is_signed(to) || !is_signed(from));
}

}  // namespace

uint64_t identity_of(Fold fold, Type type) {
  switch (fold) {
    case Fold::Mul:
    case Fold::All: return integer_bits(type, 1);
    case Fold::Min: return real_bits(type, HUGE_VAL);
    case Fold::Max: return real_bits(type, -HUGE_VAL);
    case Fold::And: return integer_bits(type, -1);
    default: return 0;
  }
}

Op op_of(Fold fold, Type type) {
  static constexpr std::array kOps = {Op::Add, Op::Mul, Op::Min, Op::Max, Op::And,
                                      Op::Or,  Op::Xor, Op::Or,  Op::And, Op::Xor};
  if (is_float(type) && fold >= Fold::Any) return fold == Fold::Any ? Op::Max : Op::Min;
  return kOps[static_cast<size_t>(fold)];
}

// A flag's is preferred, since `all &= x > 0` should start from 1.
Fold Form::fold() const { return static_cast<Fold>(std::bit_width(folds) - 1); }

FoldForms::FoldForms(const Kernel& step, uint32_t target)
    : step_(step),
      target_(target),
      definitions_(definitions(step)),
      forms_(step.value_count),
      is_seen_(step.value_count),
      is_tangled_array_(step.arrays.size()) {
  do {
    has_changed_ = false;
    visit(step.body, false);
  } while (has_changed_);
}

const Instr* FoldForms::made_by(Op op, Value value) const {
  const Instr* instr = definitions_[value.id];
  return instr != nullptr && instr->op == op ? instr : nullptr;
}

// Forms only ever become vaguer, so the passes come to an end.
void FoldForms::set(Value value, const Form& form) {
  Form& known = forms_[value.id];
  const Form next = is_seen_[value.id] ? common_form(known, form) : form;
  has_changed_ |= is_seen_[value.id] && next != known;
  is_seen_[value.id] = true;
  known = next;
}

// A block is steered if the earlier result has a say in whether it runs.
void FoldForms::visit(const Block& block, bool is_steered) {
  const auto is_free = [&](Value value) { return forms_[value.id].is_free(); };
  for (const Instr& instr : block.instrs) {
    if (instr.op == Op::Loop) {
      visit_loop(instr, is_steered);
    } else if (instr.op == Op::If) {
      for (const Block& arm : instr.blocks) visit(arm, is_steered || !is_free(instr.args[0]));
      for (size_t i = 0; i < instr.results.size(); ++i) {
        set(instr.results[i],
            chosen(instr.args[0], instr.blocks[0].yields[i], instr.blocks[1].yields[i]));
      }
    } else if (instr.op == Op::ArrayStore) {
      if (!is_steered && std::ranges::all_of(instr.args, is_free)) continue;
      has_changed_ |= !is_tangled_array_[instr.slot];
      is_tangled_array_[instr.slot] = true;
    } else if (!instr.results.empty()) {
      set(instr.result(), form_of(instr));
    }
  }
}

void FoldForms::visit_loop(const Instr& loop, bool is_steered) {
  const Block& body = loop.blocks[0];
  const auto steers = [&](const Instr& instr) {
    return instr.op == Op::Exit && !forms_[instr.args[0].id].is_free();
  };
  const bool had_steered = std::ranges::any_of(body.instrs, steers);
  for (size_t i = 0; i < body.params.size(); ++i) set(body.params[i], forms_[loop.args[i].id]);
  visit(body, is_steered || had_steered);
  for (size_t i = 0; i < body.params.size(); ++i)
    set(body.params[i], either(body.params[i], body.yields[i]));
  const bool has_steered = std::ranges::any_of(body.instrs, steers);
  has_changed_ |= has_steered != had_steered;

  for (size_t i = 0; i < loop.results.size(); ++i) {
    std::optional<Form> form;
    std::vector<Value> constants;  // as in `found = 1; break;`, which need the others' form first
    for (const Instr& exit : body.instrs) {
      if (exit.op != Op::Exit) continue;
      const Value value = exit.args[i + 1];
      if (made_by(Op::Const, value) != nullptr) {
        constants.push_back(value);
      } else {
        form = form ? either(*form, value) : forms_[value.id];
      }
    }
    for (const Value value : constants) form = either(form.value_or(Form()), value);
    set(loop.results[i], has_steered ? kTangled : form.value_or(Form()));
  }
}

Form FoldForms::form_of(const Instr& instr) const {
  const Values& args = instr.args;
  if (instr.op == Op::Read && instr.slot == target_) {
    const uint32_t folds = kArithmeticFolds | kOrderFolds | kBitwiseFolds | kFlagFolds;
    const uint32_t lacking = is_float(instr.result().type) ? fold_bits(Fold::Parity) : 0;
    return {Form::Kind::Folded, instr.field, folds & ~lacking, true};
  }
  if (instr.op == Op::ArrayLoad && is_tangled_array_[instr.slot]) return kTangled;
  const auto is_free = [&](Value value) { return forms_[value.id].is_free(); };
  if (std::ranges::all_of(args, is_free)) return {};
  if (instr.op == Op::Select) return chosen(args[0], args[1], args[2]);
  if (instr.op == Op::Convert) return converted(args[0], instr.result().type);
  if (std::ranges::count_if(args, is_free) + 1 != std::ssize(args)) return kTangled;
  switch (instr.op) {
    case Op::Fma: return limited_to(forms_[args[2].id], fold_bits(Fold::Add));
    case Op::Sub: return limited_to(forms_[args[0].id], fold_bits(Fold::Add));
    case Op::Div:
      return limited_to(forms_[args[0].id], is_float(args[0].type) ? fold_bits(Fold::Mul) : 0);
    default:
      if (args.size() != 2) return kTangled;
      return is_free(args[0]) ? applied(instr.op, args[1], args[0])
                              : applied(instr.op, args[0], args[1]);
  }
}

Form FoldForms::applied(Op op, Value earlier, Value term) const {
  const uint32_t on_flags = is_flag(term) ? kFlagFolds : 0;
  uint32_t folds = 0;
  switch (op) {
    case Op::Add: folds = fold_bits(Fold::Add); break;
    case Op::Mul: folds = fold_bits(Fold::Mul); break;
    case Op::Min: folds = fold_bits(Fold::Min); break;
    case Op::Max: folds = fold_bits(Fold::Max); break;
    case Op::And: folds = fold_bits(Fold::And) | (on_flags & fold_bits(Fold::All)); break;
    case Op::Or: folds = fold_bits(Fold::Or) | (on_flags & fold_bits(Fold::Any)); break;
    case Op::Xor: folds = fold_bits(Fold::Xor) | (on_flags & fold_bits(Fold::Parity)); break;
    case Op::Ne:
      if (is_number(term, 0)) return converted(earlier, Type::Bool);
      folds = on_flags & fold_bits(Fold::Parity);
      break;
    default: break;
  }
  Form form = limited_to(forms_[earlier.id], folds);
  if (form != kTangled && forms_[earlier.id].is_bare) form.term = term;
  return form;
}

// C computes in a wider type and converts back. That rounds differently from converting the term,
// but only for floats.
Form FoldForms::converted(Value value, Type to) const {
  Form form = forms_[value.id];
  if (form.kind != Form::Kind::Folded) return form;
  const Type own = step_.params[target_].layout.fields[form.field].type;
  uint32_t kept = kFlagFolds;
  if (to == own || keeps_order(value.type, to)) kept |= kOrderFolds;
  if (size_of(to) >= size_of(own) && is_float(to) == is_float(own) && to != Type::Bool)
    kept |= kArithmeticFolds | kBitwiseFolds;
  form.folds &= kept;
  return form.folds == 0 ? kTangled : form;
}

Form FoldForms::chosen(Value condition, Value a, Value b) const {
  const Form& test = forms_[condition.id];
  if (test.is_free()) return either(a, b);
  if (test.kind == Form::Kind::Folded) {
    // `found || ...` and `all && ...`
    const auto is_free_flag = [&](Value value) {
      return forms_[value.id].is_free() && is_flag(value);
    };
    if (is_number(a, 1) && is_free_flag(b)) return limited_to(test, fold_bits(Fold::Any));
    return is_number(b, 0) && is_free_flag(a) ? limited_to(test, fold_bits(Fold::All)) : kTangled;
  }
  const Instr* origin = definitions_[condition.id];
  if (origin == nullptr) return kTangled;
  if (origin->op == Op::Not) return chosen(origin->args[0], b, a);
  if (origin->op == Op::Lt || origin->op == Op::Le) return extremum(*origin, a, b);
  if (origin->op != Op::And && origin->op != Op::Or) return kTangled;
  const size_t guard = forms_[origin->args[0].id].is_free() ? 0 : 1;
  if (!forms_[origin->args[guard].id].is_free()) return kTangled;
  return either(chosen(origin->args[1 - guard], a, b), origin->op == Op::And ? b : a);
}

// `comparison ? a : b`, if that is the lesser or the greater of the two.
Form FoldForms::extremum(const Instr& comparison, Value a, Value b) const {
  const Value lesser = comparison.args[0];
  const Value greater = comparison.args[1];
  const bool takes_lesser = are_one(a, lesser) && are_one(b, greater);
  if (!takes_lesser && !(are_one(a, greater) && are_one(b, lesser))) return kTangled;
  const Op op = takes_lesser ? Op::Min : Op::Max;
  const bool is_new_first = forms_[a.id].is_free();
  if (!forms_[(is_new_first ? a : b).id].is_free()) return kTangled;
  const Value compared = forms_[lesser.id].is_free() ? greater : lesser;
  if (limited_to(forms_[compared.id], kOrderFolds) == kTangled) return kTangled;
  return is_new_first ? applied(op, b, a) : applied(op, a, b);
}

Form FoldForms::either(Value a, Value b) const {
  return forms_[a.id].is_free() ? either(forms_[b.id], a) : either(forms_[a.id], b);
}

Form FoldForms::either(const Form& a, Value b) const {
  if (a.kind == Form::Kind::Folded && is_number(b, 1)) return limited_to(a, fold_bits(Fold::Any));
  if (a.kind == Form::Kind::Folded && is_number(b, 0)) return limited_to(a, fold_bits(Fold::All));
  return common_form(a, forms_[b.id]);
}

bool FoldForms::is_number(Value value, int64_t number) const {
  const Instr* constant = made_by(Op::Const, value);
  return constant != nullptr && constant->bits == integer_bits(value.type, number);
}

bool FoldForms::is_flag(Value value) const {
  const Instr* conversion = made_by(Op::Convert, value);
  return value.type == Type::Bool || (conversion != nullptr && is_flag(conversion->args[0]));
}

// But for a conversion.
bool FoldForms::are_one(Value a, Value b) const {
  const auto source = [&](Value value) {
    const Instr* conversion = made_by(Op::Convert, value);
    return conversion != nullptr ? conversion->args[0] : value;
  };
  return a == b || source(a) == b || a == source(b) || source(a) == source(b);
}

}  // namespace freshet::ir::lowering
