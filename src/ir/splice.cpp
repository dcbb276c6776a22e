#include "ir/splice.h"

#include <algorithm>
#include <map>

#include "ir/dead_code.h"
#include "ir/rewriter.h"
#include "ir/verify.h"

namespace freshet::ir {
namespace {

bool uses_parameter(Op op) {
  return op == Op::Scalar || op == Op::Extent || op == Op::Gather || op == Op::Scatter ||
         op == Op::ScatterRead || op == Op::ScatterAtomic;
}

template <class T>
void append_to(std::vector<T>& list, const std::vector<T>& more) {
  list.insert(list.end(), more.begin(), more.end());
}

// Operand n becomes slot n.
void declare_operands(Kernel& joined, std::span<const Kernel* const> stages,
                      std::span<const Tap> taps) {
  std::map<int16_t, Param> operands;
  const Tap* tap = taps.data();
  for (const Kernel* stage : stages) {
    for (const Param& param : stage->params) {
      if (param.role == Role::Scalar) continue;
      if (tap->operand != Tap::kOpen) {
        const auto [entry, is_new] = operands.emplace(tap->operand, param);
        if (is_new && param.role == Role::Output) entry->second.role = Role::Input;
      }
      if (tap->store != Tap::kOpen) operands.insert_or_assign(tap->store, param);
      tap++;
    }
  }
  for (auto& [number, param] : operands) joined.add_param(std::move(param));
}

// Scalars follow the operands.
uint32_t take_scalar(Kernel& joined, const Param& param, std::span<const int16_t>& scalars) {
  if (scalars.empty()) return joined.add_param(param);
  const uint32_t slot = joined.operand_count + scalars.front();
  const bool is_new = scalars.front() != Tap::kOpen && slot == joined.params.size();
  scalars = scalars.subspan(1);
  return is_new ? joined.add_param(param) : slot;
}

class StageCopier : public Rewriter {
 public:
  // `written` has the fields that each tap ends up with.
  StageCopier(const Kernel& stage, Builder& builder, std::span<const Tap> taps,
              std::span<const int16_t>& scalars, std::vector<Values>& written)
      : Rewriter(stage, builder),
        taps_(taps),
        written_(written),
        first_tap_(written.size()),
        first_array_(builder.kernel().arrays.size()),
        first_file_(builder.kernel().files.size()) {
    Kernel& joined = builder.kernel();
    written.resize(first_tap_ + stage.operand_count);
    for (const Param& param : stage.params) {
      slots_.push_back(param.role == Role::Scalar ? take_scalar(joined, param, scalars)
                                                  : tap(param).operand);
      if (param.role == Role::Output) fields(param).resize(param.layout.fields.size());
    }
    joined.arrays.insert(joined.arrays.end(), stage.arrays.begin(), stage.arrays.end());
    joined.files.insert(joined.files.end(), stage.files.begin(), stage.files.end());
  }

  void append() {
    Kernel& joined = builder().kernel();
    append_to(joined.body.yields, copy_block(source().body));
    for (const Param& param : source().params) {
      if (param.role == Role::Output) keep_unwritten_fields(param);
    }
    if (source().reduction) join(*source().reduction);
  }

 protected:
  Values rewrite(const Instr& instr) override {
    if (instr.op == Op::Read) return {read(source().params[instr.slot], instr.field)};
    if (instr.op == Op::Write) {
      fields(source().params[instr.slot])[instr.field] = mapped(instr.args[0]);
      return {};
    }
    if (instr.op == Op::ArrayLoad || instr.op == Op::ArrayStore) {
      return copy(instr, first_array_ + instr.slot);
    }
    return copy(instr, uses_parameter(instr.op) ? slots_[instr.slot] : instr.slot);
  }

  Location relocate(Location location) const override {
    return {first_file_ + location.file, location.line};
  }

 private:
  const Tap& tap(const Param& param) const { return taps_[first_tap_ + param.binding]; }
  Values& fields(const Param& param) { return written_[first_tap_ + param.binding]; }

  Value read(const Param& param, uint32_t field) {
    const Tap& link = tap(param);
    return link.from != Tap::kOpen ? written_[link.from][field]
                                   : builder().read(link.operand, field);
  }

  // Its fields follow those of the earlier stages, in both partial results.
  void join(const Reduction& own) {
    std::optional<Reduction>& all = builder().kernel().reduction;
    if (!all) all.emplace();
    for (const uint32_t target : own.targets) all->targets.push_back(slots_[target]);
    if (own.box) all->box = slots_[*own.box];
    const Block combine = detached_copy(own.combine);
    const auto later = combine.params.begin() + std::ssize(combine.yields);
    Values& params = all->combine.params;
    params.insert(params.begin() + std::ssize(all->combine.yields), combine.params.begin(), later);
    params.insert(params.end(), later, combine.params.end());
    append_to(all->combine.instrs, combine.instrs);
    append_to(all->combine.yields, combine.yields);
  }

  void keep_unwritten_fields(const Param& param) {
    if (tap(param).from == Tap::kOpen && tap(param).operand == Tap::kOpen) return;
    for (uint32_t field = 0; field < fields(param).size(); field++) {
      if (!fields(param)[field]) fields(param)[field] = read(param, field);
    }
  }

  std::span<const Tap> taps_;
  std::vector<Values>& written_;
  size_t first_tap_;
  uint32_t first_array_;
  uint32_t first_file_;
  std::vector<uint32_t> slots_;
};

std::string joined_name(std::span<const Kernel* const> stages) {
  std::vector<std::string_view> seen;
  std::string name;
  for (const Kernel* stage : stages) {
    if (std::ranges::find(seen, stage->name) != seen.end()) continue;
    name += (seen.empty() ? "" : "_") + stage->name;
    seen.emplace_back(stage->name);
  }
  return name + "_x" + std::to_string(stages.size());
}

}  // namespace

Kernel splice(std::span<const Kernel* const> stages, std::span<const Tap> taps,
              std::span<const int16_t> scalars) {
  Kernel joined{.name = joined_name(stages), .float_mode = stages.front()->float_mode};
  declare_operands(joined, stages, taps);
  Builder builder(joined);
  std::vector<Values> written;
  for (const Kernel* stage : stages) StageCopier(*stage, builder, taps, scalars, written).append();
  for (size_t tap = 0; tap < taps.size(); tap++) {
    if (taps[tap].store == Tap::kOpen) continue;
    for (uint32_t field = 0; field < written[tap].size(); field++) {
      builder.write(taps[tap].store, field, written[tap][field]);
    }
  }
  verify(joined, "splice");
  return joined;
}

Kernel combination_for(const Kernel& joined, size_t nth) {
  const Reduction& all = *joined.reduction;
  const auto fields_of = [&](size_t i) {
    return joined.params[all.targets[i]].layout.fields.size();
  };
  size_t first = 0;
  for (size_t i = 0; i < nth; i++) first += fields_of(i);

  Kernel kernel = without_code(joined);
  Builder builder(kernel);
  Block combine;
  builder.inside(combine, [&] {
    Values both;
    for (const Value param : all.combine.params) {
      const bool is_own = both.size() % all.combine.yields.size() - first < fields_of(nth);
      both.push_back(is_own ? combine.params.emplace_back(kernel.new_value(param.type))
                            : builder.constant(param.type, 0));
    }
    const Values results = Rewriter(joined, builder).copy_block(all.combine, both);
    const std::span own = std::span(results).subspan(first, fields_of(nth));
    combine.yields.assign(own.begin(), own.end());
  });
  kernel.reduction = {{all.targets[nth]}, std::move(combine)};
  remove_dead_code(kernel);
  return kernel;
}

}  // namespace freshet::ir
