#include "grad/adjoint.h"

#include <algorithm>
#include <set>

#include "grad/helpers.h"
#include "grad/reverser.h"
#include "grad/tangent.h"
#include "ir/analysis/operands.h"

namespace freshet::grad {
namespace {

using ir::Instr;
using ir::Op;
using ir::Role;
using ir::Value;
using ir::Values;
using Kind = Adjoint::Extra::Kind;

// The `bits` of a Gather that stands for a read of what the instance may itself have scattered.
// That is not to be had again, so it must turn out to be dead.
constexpr uint64_t kLost = 1;

class AdjointWriter : public Reverser {
 public:
  AdjointWriter(const Routes& routes, ir::Builder& builder, const Variation& variation,
                const std::vector<bool>& seeded)
      : Reverser(routes.code->kernel(), builder, variation),
        routes_(routes),
        seeded_(seeded),
        lost_reads_(reads_after_writes(source())) {
    for (ir::Param& param : builder.kernel().params) {
      if (param.role == Role::Output) param.role = Role::Input;
      if (param.role == Role::Scatter) param.role = Role::Gather;
    }
    ir::walk(source(), [&](const Instr& instr) {
      if (instr.op == Op::Gather) numbers_.emplace(&instr, numbers_.size());
      if (instr.op == Op::Write) written_.emplace(instr.slot, instr.field);
      if (instr.op == Op::ScatterRead) read_scatters_.insert(instr.slot);
      if (instr.op == Op::ScatterRead || instr.op == Op::Scatter) changed_seeds_.insert(instr.slot);
    });
  }

  Adjoint write() {
    reverse_body();
    for (uint32_t port = 0; port < routes_.code->port_count(); port++) write_own(port);
    adjoint_.fields.resize(routes_.gathers.size());
    for (uint32_t temporary = 0; temporary < routes_.temporaries.size(); temporary++)
      write_temporary(temporary);
    return std::move(adjoint_);
  }

 protected:
  Values rewrite(const Instr& instr) override {
    if (instr.op == Op::Write || instr.op == Op::Scatter || instr.op == Op::ScatterAtomic)
      return {};
    if (instr.op != Op::ScatterRead) return copy(instr, instr.slot);
    const uint64_t bits = lost_reads_.contains(&instr) ? kLost : 0;
    return {builder().emit({Op::Gather, instr.slot, instr.field, bits, mapped(instr.args)},
                           instr.result().type)};
  }

  void pull_access(const Instr& instr) override {
    if (instr.op == Op::Write) {
      if (is_seeded(instr.slot) && variation().has_derivative(instr.args[0]))
        give(instr.args[0], builder().read(seed_for(instr.slot), instr.field));
    } else if (instr.results.empty()) {
      pull_scattered(instr);
    } else if (const Value adjoint = take(instr.result())) {
      pull_read(instr, adjoint);
    }
  }

 private:
  using Pair = std::pair<uint32_t, uint32_t>;

  uint32_t port_of(uint32_t slot) const { return source().params[slot].binding; }
  bool is_seeded(uint32_t slot) const { return seeded_[port_of(slot)]; }

  uint32_t add_extra(Kind kind, uint32_t number, ir::Param param) {
    adjoint_.extras.push_back({kind, number});
    return builder().kernel().add_param(std::move(param));
  }

  // A parameter like this one of the source, added when it is first asked for.
  uint32_t extra_for(uint32_t slot, Kind kind, Role role) {
    const auto [entry, is_new] = extras_.try_emplace({slot, kind});
    if (!is_new) return entry->second;
    const ir::Param& param = source().params[slot];
    const bool is_positional = role == Role::Input || role == Role::Output;
    return entry->second =
               add_extra(kind, param.binding,
                         {"d_" + param.name, role, param.layout, is_positional ? 0 : param.rank});
  }

  bool returns_seed(uint32_t slot) const {
    return variation().before(slot).reals && routes_.code->usage(port_of(slot)).reads;
  }

  uint32_t seed_for(uint32_t slot) {
    if (source().params[slot].role == Role::Output) {
      return returns_seed(slot) ? extra_for(slot, Kind::Returned, Role::Output)
                                : extra_for(slot, Kind::Seed, Role::Input);
    }
    return extra_for(slot, Kind::Returned,
                     changed_seeds_.contains(slot) ? Role::Scatter : Role::Gather);
  }

  Value accumulator(std::map<Pair, Value>& table, Pair key, ir::Type type) {
    Value& known = table[key];
    return known ? known : known = new_accumulator(type);
  }

  void add_atomically(uint32_t slot, const Instr& read, Value adjoint) {
    Values args = mapped(read.args);
    args.insert(args.begin(), adjoint);
    builder().emit({Op::ScatterAtomic, slot, read.field, static_cast<uint64_t>(ir::Atomic::Add),
                    std::move(args)});
  }

  void pull_read(const Instr& read, Value adjoint) {
    if (read.op == Op::ScatterRead) return add_atomically(seed_for(read.slot), read, adjoint);
    const uint32_t number = read.op == Op::Gather ? numbers_.at(&read) : 0;
    const Route::Kind kind = read.op == Op::Read ? Route::Kind::Own : routes_.gathers[number].kind;
    if (kind == Route::Kind::Own)
      return give(accumulator(own_, {read.slot, read.field}, adjoint.type), adjoint);
    if (kind == Route::Kind::Atomic)
      return add_atomically(extra_for(read.slot, Kind::Atomic, Role::Scatter), read, adjoint);
    const std::vector<Route::Choice>& choices = routes_.gathers[number].choices;
    for (uint32_t i = 0; i < choices.size(); i++)
      give(accumulator(chosen_, {number, i}, adjoint.type), if_chosen(read, choices[i], adjoint));
  }

  Value if_chosen(const Instr& gather, const Route::Choice& choice, Value adjoint) {
    ir::Builder& b = builder();
    for (uint32_t axis = 0; axis < ir::kMaxRank; axis++) {
      if (!choice.steps[axis]) continue;
      const Value index = b.convert(ir::Type::I32, mapped(gather.args[axis]));
      const Value meant = b.add(b.position(axis), b.integer(ir::Type::I32, *choice.steps[axis]));
      adjoint = b.select(b.apply(Op::Eq, {index, meant}), adjoint, b.constant(adjoint.type, 0));
    }
    return adjoint;
  }

  void pull_scattered(const Instr& write) {
    const Value value = write.args[0];
    if (!is_float(value.type) || !variation().after(write.slot).reals) return;
    if (!is_seeded(write.slot) && !read_scatters_.contains(write.slot)) return;
    if (write.op == Op::ScatterAtomic) require_addition(source(), write);
    ir::Builder& b = builder();
    const uint32_t seed = seed_for(write.slot);
    const Values indices = mapped({write.args.begin() + 1, write.args.end()});
    give(value, b.gather(seed, write.field, indices));
    if (write.op == Op::Scatter) b.scatter(seed, write.field, b.constant(value.type, 0), indices);
  }

  void write_own(uint32_t port) {
    ir::Builder& b = builder();
    const uint32_t slot = routes_.code->slot_of(port);
    const ir::Param& param = source().params[slot];
    const bool returns = seeded_[port] && returns_seed(slot);
    if (param.role == Role::Scatter) {
      if (returns) seed_for(slot);
      return;
    }
    Values adjoints(param.layout.fields.size());
    for (uint32_t field = 0; field < adjoints.size(); field++) {
      if (own_.contains({slot, field})) adjoints[field] = take(own_[{slot, field}]);
      if (returns && !written_.contains({slot, field}))
        adjoints[field] = calculus().sum(b.read(seed_for(slot), field), adjoints[field]);
    }
    if (!returns && std::ranges::count(adjoints, Value()) == std::ssize(adjoints)) return;
    const uint32_t target = returns ? seed_for(slot) : extra_for(slot, Kind::Own, Role::Output);
    for (uint32_t field = 0; field < adjoints.size(); field++)
      b.write(target, field, calculus().or_zero(adjoints[field], param.layout.fields[field].type));
  }

  void write_temporary(uint32_t temporary) {
    Values distinct;
    for (const auto& [place, each] : chosen_) {
      const auto [gather, choice] = place;
      if (routes_.gathers[gather].temporary != temporary) continue;
      const Value adjoint = take(each);
      const uint32_t field = std::ranges::find(distinct, adjoint) - distinct.begin();
      if (field == distinct.size()) distinct.push_back(adjoint);
      adjoint_.fields[gather].resize(routes_.gathers[gather].choices.size());
      adjoint_.fields[gather][choice] = field;
    }
    if (distinct.empty()) return;
    const uint32_t slot = add_extra(Kind::Temporary, temporary,
                                    {"terms", Role::Output, layout_with(ir::types_of(distinct))});
    for (uint32_t field = 0; field < distinct.size(); field++)
      builder().write(slot, field, distinct[field]);
  }

  const Routes& routes_;
  const std::vector<bool>& seeded_;
  std::set<const Instr*> lost_reads_;
  std::map<const Instr*, uint32_t> numbers_;  // of the gathers
  std::set<Pair> written_;                    // by slot and field
  std::set<uint32_t> read_scatters_;
  std::set<uint32_t> changed_seeds_;
  std::map<Pair, Value> own_;     // accumulators, by slot and field
  std::map<Pair, Value> chosen_;  // and by gather and choice
  std::map<std::pair<uint32_t, Kind>, uint32_t> extras_;
  Adjoint adjoint_{};
};

Key key_of(const Routes& routes, std::span<const Varies> given, const std::vector<bool>& seeded) {
  Key key = key_with(Derived::Adjoint, given);
  std::vector<int64_t>& words = key.second;
  words.insert(words.end(), seeded.begin(), seeded.end());
  for (const Route& route : routes.gathers) {
    words.insert(words.end(),
                 {static_cast<int64_t>(route.kind), route.temporary, std::ssize(route.choices)});
    for (const Route::Choice& choice : route.choices) {
      for (const std::optional<int64_t>& step : choice.steps)
        words.push_back(step.value_or(INT64_MAX));
    }
  }
  return key;
}

}  // namespace

std::set<const Instr*> reads_after_writes(const ir::Kernel& kernel) {
  std::set<const Instr*> reads;
  std::set<std::pair<uint32_t, uint32_t>> written;
  const auto note_write = [&](const Instr& instr) {
    if (instr.op == Op::Scatter || instr.op == Op::ScatterAtomic)
      written.emplace(instr.slot, instr.field);
  };
  ir::walk(kernel, [&](const Instr& instr) {
    instr.op == Op::Loop ? ir::walk_from(instr, note_write) : note_write(instr);
    if (instr.op == Op::ScatterRead && written.contains({instr.slot, instr.field}))
      reads.insert(&instr);
  });
  return reads;
}

const Adjoint& adjoint_of(const Routes& routes, std::span<const Varies> given,
                          const std::vector<bool>& seeded) {
  Code& code = *routes.code;
  return code.remember(key_of(routes, given, seeded), [&] {
    ir::Kernel kernel = ir::without_code(code.kernel());
    kernel.name += "_adjoint";
    ir::Builder builder(kernel);
    Adjoint adjoint = AdjointWriter(routes, builder, Variation::of(code, given), seeded).write();
    adjoint.code = &code.adopt(kernel);
    ir::walk(adjoint.code->kernel(), [&](const Instr& instr) {
      if (instr.op != Op::Gather || instr.bits != kLost) return;
      refuse_at(code.kernel(), instr.location,
                "reads a scatter that it may already have written, and its gradient needs that "
                "value, which is gone");
    });
    return adjoint;
  });
}

}  // namespace freshet::grad
