#include "ir/lower/fold_split.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "ir/dead_code.h"
#include "ir/lower/fold_forms.h"
#include "ir/rewriter.h"

namespace freshet::ir::lowering {
namespace {

using FieldSet = std::set<uint32_t>;
using Replacements = std::map<uint32_t, Value>;  // by id

// Choices are followed field by field, each in a copy of the step.
constexpr size_t kMaxChosenFields = 64;

// One copy of the step, with arrays of its own and without its Writes.
class StepCopy : public Rewriter {
 public:
  StepCopy(const Kernel& step, Builder& builder, Replacements replacements)
      : Rewriter(step, builder),
        replacements_(std::move(replacements)),
        first_array_(static_cast<uint32_t>(builder.kernel().arrays.size())) {
    for (const Array& array : step.arrays) builder.kernel().add_array(array);
    copy_block(step.body);
  }

 protected:
  Values rewrite(const Instr& instr) final {
    if (instr.op == Op::Write) return {};
    const bool is_of_array = instr.op == Op::ArrayLoad || instr.op == Op::ArrayStore;
    Values results = copy(instr, instr.slot + (is_of_array ? first_array_ : 0));
    for (size_t i = 0; i < results.size(); ++i) {
      const auto found = replacements_.find(instr.results[i].id);
      if (found != replacements_.end()) results[i] = found->second;
    }
    return results;
  }

 private:
  Replacements replacements_;
  uint32_t first_array_;
};

// A field that either keeps what it has or takes `candidate`.
struct Choice {
  Value candidate;
  std::set<uint32_t> guards;  // the ids of free conditions without which it keeps what it has
  bool is_strict = true;      // nothing else decides but `<` and `>`
};

class Splitter {
 public:
  Splitter(const Kernel& step, uint32_t target, std::optional<uint32_t> seed)
      : step_(step),
        target_(target),
        seed_(seed),
        forms_(step, target),
        fields_(step.params[target].layout.fields),
        written_(fields_.size()),
        earlier_(fields_.size()),
        seeds_(fields_.size()) {
    for (const Instr& instr : step.body.instrs) {
      if (instr.op == Op::Write) {
        const Form& form = forms_[instr.args[0]];
        if (!form.is_bare || form.field != instr.field) written_[instr.field] = instr.args[0];
      }
      if (instr.op == Op::Read && instr.slot == target) earlier_[instr.field] = instr.result();
      if (instr.op == Op::Read && instr.slot == seed) seeds_[instr.field] = instr.result();
    }
  }

  Split run() {
    FieldSet tangled;
    for (uint32_t field = 0; field < fields_.size(); ++field) {
      if (is_tangled(field)) tangled.insert(field);
    }
    const bool chooses = find_choices(tangled);
    const std::optional<Tangle> tangle =
        tangled.empty() ? std::nullopt : std::optional(describe_tangle(chooses));
    if (chooses && is_whole()) return {Split::Outcome::Whole, {}, tangle};
    for (uint32_t field = 0; field < fields_.size(); ++field) {
      if (has_alike_input() && !choices_.contains(field) && is_plain(field))
        standing_.insert(field);
    }
    if (std::optional<Kernel> kernel = chooses ? build() : std::nullopt)
      return {Split::Outcome::Parted, std::move(*kernel), tangle};
    if (!seed_) return {Split::Outcome::Impossible};

    choices_.clear();
    if (has_alike_input()) standing_.merge(with_sources(tangled, true));
    if (!has_alike_input() || is_whole()) return {Split::Outcome::Whole, {}, tangle};
    return {Split::Outcome::Parted, build().value(), tangle};
  }

 private:
  bool is_whole() const {
    for (uint32_t field = 0; field < fields_.size(); ++field) {
      if (!is_plain(field)) return false;
    }
    return seed_.has_value();
  }

  bool has_alike_input() const {
    return seed_ && step_.params[*seed_].layout == step_.params[target_].layout;
  }

  bool is_folded(uint32_t field) const {
    if (!written_[field]) return false;
    const Form& form = forms_[written_[field]];
    return form.kind == Form::Kind::Folded && form.field == field;
  }

  bool is_tangled(uint32_t field) const {
    return written_[field] && !forms_[written_[field]].is_free() && !is_folded(field);
  }

  // Whether the value is this field of the input, in the target's type or in C's `int`.
  bool is_own_seed(Value value, uint32_t field) const {
    if (!value || value == seeds_[field]) return static_cast<bool>(value);
    const Instr* conversion = forms_.made_by(Op::Convert, value);
    const Type own = fields_[field].type;
    return conversion != nullptr && conversion->args[0] == seeds_[field] &&
           (value.type == own || (value.type == Type::I32 && size_of(own) < 4));
  }

  // Whether the field's term is just the input's own field.
  bool is_plain(uint32_t field) const {
    const Value value = written_[field];
    if (!value || standing_.contains(field)) return true;
    if (const auto choice = choices_.find(field); choice != choices_.end())
      return choice->second.guards.empty() && is_own_seed(choice->second.candidate, field);
    return is_own_seed(forms_[value].is_free() ? value : forms_[value].term, field);
  }

  // The fields, and all those of the earlier result, and perhaps of the input, that they need.
  FieldSet with_sources(FieldSet fields, bool counts_input) const {
    for (size_t known = 0; known != fields.size();) {
      known = fields.size();
      Kernel slice = step_;
      std::erase_if(slice.body.instrs, [&](const Instr& instr) {
        return instr.op == Op::Write && !fields.contains(instr.field);
      });
      remove_dead_code(slice);
      for (const Instr& instr : slice.body.instrs) {
        if (instr.op == Op::Read && (instr.slot == target_ || counts_input))
          fields.insert(instr.field);
      }
    }
    return fields;
  }

  void note_guards(Value condition, Choice& choice) const {
    if (forms_[condition].is_free()) {
      choice.guards.insert(condition.id);
    } else if (const Instr* both = forms_.made_by(Op::And, condition)) {
      for (const Value part : both->args) note_guards(part, choice);
    } else {
      choice.is_strict &= forms_.made_by(Op::Lt, condition) != nullptr;
    }
  }

  bool follow(Value value, uint32_t field, Choice& choice, std::set<uint32_t>& seen) const {
    if (value == earlier_[field] || !seen.insert(value.id).second) return true;
    if (forms_[value].is_free()) return !std::exchange(choice.candidate, value);
    for (const Op op : {Op::Select, Op::Min, Op::Max}) {
      const Instr* instr = forms_.made_by(op, value);
      if (instr == nullptr) continue;
      const Values& args = instr->args;
      if (op == Op::Select && args[2] == earlier_[field]) {
        note_guards(args[0], choice);
      } else if (op == Op::Select) {
        choice.is_strict = false;
      }
      return follow(args.back(), field, choice, seen) &&
             follow(args[args.size() - 2], field, choice, seen);
    }
    return false;
  }

  // Whether each tangled field, and each that it needs, only chooses. Then notes how.
  bool find_choices(const FieldSet& tangled) {
    if (tangled.size() > kMaxChosenFields) return false;
    std::map<uint32_t, Choice> choices;
    for (const uint32_t field : with_sources(tangled, false)) {
      Choice& choice = choices[field];
      std::set<uint32_t> seen;
      if (!written_[field] || !follow(written_[field], field, choice, seen) || !choice.candidate)
        return false;
    }
    // An element that a guard turns away gets a key that never wins, and then needs no guard.
    choices_ = choices;
    for (const uint32_t field : tangled) {
      const FieldSet& group = groups_[field] = with_sources({field}, false);
      const auto is_alike = [&](uint32_t other) {
        return choices[other].is_strict && choices[other].guards == choices[field].guards;
      };
      const auto is_key = [&](uint32_t other) {
        return is_folded(other) && forms_[written_[other]].fold() <= Fold::Max;
      };
      if (!std::ranges::all_of(group, is_alike) || std::ranges::none_of(group, is_key))
        choices_[field].guards.clear();
    }
    return true;
  }

  Tangle describe_tangle(bool chooses) const {
    Tangle tangle{.expects_negatives = chooses};
    walk(step_, [&](const Instr& instr) {
      const auto is_free = [&](Value value) { return forms_[value].is_free(); };
      const bool has_free_operands = std::ranges::all_of(instr.args, is_free);
      tangle.expects_negatives |= (instr.op == Op::Abs || instr.op == Op::Neg) && has_free_operands;
      tangle.looks_up_results |= instr.op == Op::Gather && !has_free_operands;
    });
    return tangle;
  }

  Values build_terms(Builder& builder) const {
    Replacements identities;
    for (uint32_t field = 0; field < fields_.size(); ++field) {
      if (!earlier_[field]) continue;
      const Type type = fields_[field].type;
      identities[earlier_[field].id] = builder.constant(
          type, is_folded(field) ? identity_of(forms_[written_[field]].fold(), type) : 0);
    }
    const StepCopy copy(step_, builder, std::move(identities));
    Values terms;
    for (uint32_t field = 0; field < fields_.size(); ++field) {
      if (standing_.contains(field) || (!written_[field] && has_alike_input())) {
        terms.push_back(builder.read(*seed_, field));
      } else if (!written_[field]) {
        terms.push_back(builder.constant(fields_[field].type, 0));
      } else {
        terms.push_back(
            copy.mapped(is_tangled(field) ? choices_.at(field).candidate : written_[field]));
      }
    }
    return terms;
  }

  Values build_combination(Builder& builder, const Values& params) const {
    const auto later = [&](uint32_t field) { return params[fields_.size() + field]; };
    Replacements results;
    for (uint32_t field = 0; field < fields_.size(); ++field)
      results[earlier_[field].id] = params[field];
    std::optional<StepCopy> standing;
    if (!standing_.empty()) {
      for (const uint32_t field : standing_) results[seeds_[field].id] = later(field);
      standing.emplace(step_, builder, results);
    }

    Values combined;
    for (uint32_t field = 0; field < fields_.size(); ++field) {
      const Value value = written_[field];
      if (!value) {
        combined.push_back(params[field]);
      } else if (standing_.contains(field)) {
        combined.push_back(standing->mapped(value));
      } else if (is_folded(field)) {
        const Op op = op_of(forms_[value].fold(), value.type);
        combined.push_back(builder.apply(op, {params[field], later(field)}));
      } else if (forms_[value].is_free()) {
        combined.push_back(later(field));
      } else {
        Replacements replacements = results;
        for (const uint32_t other : groups_.at(field)) {
          const Value candidate = choices_.at(other).candidate;
          if (forms_.made_by(Op::Const, candidate) == nullptr)
            replacements[candidate.id] = later(other);
        }
        for (const uint32_t guard : choices_.at(field).guards)
          replacements[guard] = builder.boolean(true);
        combined.push_back(StepCopy(step_, builder, std::move(replacements)).mapped(value));
      }
    }
    return combined;
  }

  // None if combining two results would need more of an element than a result keeps.
  std::optional<Kernel> build() const {
    Kernel kernel = without_code(step_);
    kernel.arrays.clear();
    kernel.params[target_].role = Role::Target;
    Builder builder(kernel);
    kernel.body.yields = build_terms(builder);
    Block combine;
    for (int side = 0; side < 2; ++side) {
      for (const Field& field : fields_) combine.params.push_back(kernel.new_value(field.type));
    }
    builder.inside(combine, [&] { combine.yields = build_combination(builder, combine.params); });
    kernel.reduction = {{target_}, std::move(combine)};
    remove_dead_code(kernel);
    const std::vector<Instr>& instrs = kernel.reduction->combine.instrs;
    if (std::ranges::count(instrs, Op::Read, &Instr::op) > 0) return std::nullopt;
    return kernel;
  }

  const Kernel& step_;
  uint32_t target_;
  std::optional<uint32_t> seed_;
  FoldForms forms_;
  const std::vector<Field>& fields_;
  // By field; no value where the step has none.
  Values written_;
  Values earlier_;
  Values seeds_;
  FieldSet standing_;  // those whose terms are the input's, combined as the step says
  std::map<uint32_t, Choice> choices_;
  std::map<uint32_t, FieldSet> groups_;  // what each tangled choice depends on
};

}  // namespace

Split split_step(const Kernel& step, uint32_t target, std::optional<uint32_t> seed) {
  return Splitter(step, target, seed).run();
}

}  // namespace freshet::ir::lowering
