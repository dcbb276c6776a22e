#include <algorithm>

#include "grad/helpers.h"
#include "grad/restate.h"
#include "ir/rewriter.h"

namespace freshet::grad {
namespace {

using ir::Instr;
using ir::Op;
using ir::Type;
using ir::Value;

bool replaces(const Instr& instr) {
  if (instr.op == Op::Scatter) return true;
  const auto kind = static_cast<ir::Atomic>(instr.bits);
  return instr.op == Op::ScatterAtomic &&
         (kind == ir::Atomic::Min || kind == ir::Atomic::Max || kind == ir::Atomic::Exchange);
}

// How a kernel changes the floats of one scatter.
struct Changes {
  bool stores = false;
  bool replaces_atomically = false;
  bool adds = false;
};

std::map<uint32_t, Changes> changes_in(const ir::Kernel& kernel) {
  std::map<uint32_t, Changes> all;
  ir::walk(kernel, [&](const Instr& instr) {
    if ((instr.op != Op::Scatter && instr.op != Op::ScatterAtomic) || !is_float(instr.args[0].type))
      return;
    Changes& changes = all[instr.slot];
    (instr.op == Op::Scatter ? changes.stores
     : replaces(instr)       ? changes.replaces_atomically
                             : changes.adds) = true;
  });
  return all;
}

// The scatters in which instances may replace each other's floats.
std::vector<uint32_t> contested_slots(const ir::Kernel& kernel) {
  std::vector<uint32_t> slots;
  for (const auto& [slot, changes] : changes_in(kernel)) {
    if (changes.replaces_atomically ? !changes.adds : changes.stores) slots.push_back(slot);
  }
  return slots;
}

ir::Layout claims_for(const ir::Layout& layout) {
  return layout_with(std::vector(layout.fields.size(), Type::U32));
}

// Each contested scatter gains two parameters: what it held in the end, and the claims on each of
// its fields. Of the instances that wrote what it held, the one with the highest number wins.
class Arbiter : public ir::Rewriter {
 public:
  Arbiter(const ir::Kernel& source, ir::Builder& builder, std::span<const uint32_t> slots,
          bool claims)
      : Rewriter(source, builder), claims_(claims), changes_(changes_in(source)) {
    ir::Kernel& kernel = builder.kernel();
    for (ir::Param& param : kernel.params) {
      if (claims && param.role == ir::Role::Output) param.role = ir::Role::Input;
    }
    for (const uint32_t slot : slots) {
      const ir::Param param = source.params[slot];
      outcomes_[slot] = kernel.add_param({"outcome", ir::Role::Gather, param.layout, param.rank});
      kernel.add_param({"claims", claims ? ir::Role::Scatter : ir::Role::Gather,
                        claims_for(param.layout), param.rank});
    }
  }

 protected:
  ir::Values rewrite(const Instr& instr) override {
    const bool writes =
        instr.op == Op::Write || instr.op == Op::Scatter || instr.op == Op::ScatterAtomic;
    if (replaces(instr) && outcomes_.contains(instr.slot) && is_float(instr.args[0].type)) {
      contest(instr);
      return {};
    }
    return writes && claims_ ? ir::Values() : copy(instr, instr.slot);
  }

 private:
  void contest(const Instr& write) {
    ir::Builder& b = builder();
    const uint32_t outcome = outcomes_[write.slot];
    const uint32_t claims = outcome + 1;
    ir::Values args = mapped(write.args);
    const Value value = args[0];
    const ir::Values indices(args.begin() + 1, args.end());
    const Value held = b.gather(outcome, write.field, indices);
    const auto is_nan = [&](Value each) { return b.apply(Op::Ne, {each, each}); };
    Value wins = b.apply(
        Op::Or, {b.apply(Op::Eq, {value, held}), b.apply(Op::And, {is_nan(value), is_nan(held)})});
    args[0] = b.add(instance_number(b), b.integer(Type::U32, 1));
    if (!claims_) {
      const Value claim = b.gather(claims, write.field, indices);
      const Value is_own = b.apply(Op::Eq, {claim, args[0]});
      // Nobody claims an element that an instance has stored to and then added to.
      wins = changes_[write.slot].adds
                 ? b.apply(Op::Or, {is_own, b.apply(Op::Eq, {claim, b.integer(Type::U32, 0)})})
                 : b.apply(Op::And, {wins, is_own});
    }
    b.when(wins, [&] {
      if (!claims_) return b.scatter(write.slot, write.field, value, indices);
      b.emit(
          {Op::ScatterAtomic, claims, write.field, static_cast<uint64_t>(ir::Atomic::Max), args});
    });
  }

  bool claims_;
  std::map<uint32_t, Changes> changes_;    // by slot
  std::map<uint32_t, uint32_t> outcomes_;  // by slot
};

}  // namespace

void restate_stores(Restatement& restatement) {
  const Step& call = restatement.call();
  const ir::Kernel& kernel = call.code->kernel();
  const std::vector<uint32_t>& slots =
      call.code->remember({Derived::Contested, {}}, [&] { return contested_slots(kernel); });
  if (slots.empty()) return;
  if (call.space.count() >= UINT32_MAX)
    refuse_at(kernel, {}, "stores to a scatter from too many instances to have a derivative");
  const auto code = [&](bool claims) {
    return &call.code->derive({claims ? Derived::Claims : Derived::Gated, {}}, [&] {
      ir::Kernel made = ir::without_code(kernel);
      ir::Builder builder(made);
      Arbiter(kernel, builder, slots, claims).copy_block(kernel.body);
      return made;
    });
  };
  Step contents = restatement.twin();
  Step gated = restatement.twin();
  Step claiming = call;
  contents.is_constant = claiming.is_constant = true;
  claiming.code = code(true);
  gated.code = code(false);
  for (Operand& operand : claiming.operands) operand.writes = kNone;
  for (const uint32_t slot : slots) {
    const Operand& scatter = contents.operands[kernel.params[slot].binding];
    const ir::Layout& layout = claiming.code->param(claiming.operands.size() + 1).layout;
    const Form form = restatement.value(scatter.writes).form.with(scatter.box.shape, layout);
    const uint32_t claims = restatement.add_value(form, &layout);
    const Operand outcome{scatter.writes, kNone, scatter.box};
    claiming.operands.insert(claiming.operands.end(), {outcome, restatement.writing(claims)});
    gated.operands.insert(gated.operands.end(), {outcome, restatement.reading(claims)});
  }
  restatement.add(contents);
  restatement.add(claiming);
  restatement.add(gated);
  restatement.graft(contents, gated);
}

}  // namespace freshet::grad
