// An instance that rereads a scatter sees its own stores, whoever wins the element, so no tie rule
// fits. Its derivative is right if instances keep to elements of their own, and that is checked.
#include <algorithm>

#include "grad/adjoint.h"
#include "grad/helpers.h"
#include "grad/restate.h"
#include "ir/rewriter.h"

namespace freshet::grad {
namespace {

using ir::Instr;
using ir::Op;
using ir::Role;
using ir::Type;
using ir::Value;

// What is noted for each field of a scatter, of the instances that touch it.
enum Note : uint32_t { kHighest, kLowestInverted, kDeeds, kNotes };
// Instances that only add, or only read, may share.
enum Deed : uint32_t { kAdds = 1, kReads = 2, kStores = kAdds | kReads };

struct Rereads {
  std::optional<ir::Location> first;
  std::vector<uint32_t> slots;  // the scatters whose floats change
};

Rereads rereads_in(const ir::Kernel& kernel) {
  const std::set<const Instr*> reads = reads_after_writes(kernel);
  Rereads found;
  ir::walk(kernel, [&](const Instr& instr) {
    if (!found.first && reads.contains(&instr)) found.first = instr.location;
    const bool writes = instr.op == Op::Scatter || instr.op == Op::ScatterAtomic;
    if (writes && is_float(instr.args[0].type) && std::ranges::count(found.slots, instr.slot) == 0)
      found.slots.push_back(instr.slot);
  });
  return found;
}

// It gains a scatter of notes for each of the slots.
class TouchNoter : public ir::Rewriter {
 public:
  TouchNoter(const ir::Kernel& source, ir::Builder& builder, std::span<const uint32_t> slots)
      : Rewriter(source, builder) {
    for (const uint32_t slot : slots) {
      const ir::Param& param = source.params[slot];
      const std::vector types(kNotes * param.layout.fields.size(), Type::U32);
      notes_[slot] =
          builder.kernel().add_param({"touches", Role::Scatter, layout_with(types), param.rank});
    }
  }

 protected:
  ir::Values rewrite(const Instr& instr) override {
    const bool touches = instr.op >= Op::Scatter && instr.op <= Op::ScatterAtomic;
    if (touches && notes_.contains(instr.slot) &&
        is_float(source().params[instr.slot].layout.fields[instr.field].type)) {
      ir::Builder& b = builder();
      const Deed deed = instr.op == Op::Scatter       ? kStores
                        : instr.op == Op::ScatterRead ? kReads
                                                      : kAdds;
      const Value number = instance_number(b);
      note(instr, kHighest, ir::Atomic::Max, number);
      note(instr, kLowestInverted, ir::Atomic::Max, b.apply(Op::Not, {number}));
      note(instr, kDeeds, ir::Atomic::Or, b.integer(Type::U32, deed));
    }
    return copy(instr, instr.slot);
  }

 private:
  void note(const Instr& touch, Note what, ir::Atomic how, Value value) {
    ir::Values args = {value};
    for (const Value index : std::span(touch.args).last(source().params[touch.slot].rank))
      args.push_back(mapped(index));
    builder().emit({Op::ScatterAtomic, notes_[touch.slot], kNotes * touch.field + what,
                    static_cast<uint64_t>(how), args});
  }

  std::map<uint32_t, uint32_t> notes_;  // by slot
};

// (touches<>, out clash[]): sets the one element of `clash` if instances shared a field.
ir::Kernel clash_finder(const ir::Layout& notes) {
  ir::Kernel kernel{.name = "find_clashes"};
  const uint32_t touches = kernel.add_param({"touches", Role::Input, notes});
  const uint32_t clash =
      kernel.add_param({"clash", Role::Scatter, ir::Layout::of(Type::U32, 1), 1});
  ir::Builder b(kernel);
  for (uint32_t first = 0; first < notes.fields.size(); first += kNotes) {
    const auto noted = [&](Note what) { return b.read(touches, first + what); };
    const Value is_shared = b.less(b.apply(Op::Not, {noted(kLowestInverted)}), noted(kHighest));
    const Value matters = b.apply(Op::Eq, {noted(kDeeds), b.integer(Type::U32, kStores)});
    b.when(b.apply(Op::And, {is_shared, matters}),
           [&] { b.scatter(clash, 0, b.integer(Type::U32, 1), {b.integer(Type::I32, 0)}); });
  }
  return kernel;
}

// Returns a value for each slot, which is zero unless instances clash there.
std::vector<uint32_t> add_search(Restatement& restatement, std::span<const uint32_t> slots) {
  Code& code = *restatement.call().code;
  Step noting = restatement.twin();
  noting.is_constant = true;
  noting.code = &code.derive({Derived::Touches, {}}, [&] {
    ir::Kernel made = ir::without_code(code.kernel());
    ir::Builder builder(made);
    TouchNoter(code.kernel(), builder, slots).copy_block(code.kernel().body);
    return made;
  });
  for (const uint32_t slot : slots) {
    const Operand scatter = noting.operands[code.kernel().params[slot].binding];
    const ir::Layout& layout = noting.code->param(noting.operands.size()).layout;
    const Form form = restatement.value(scatter.writes).form.with(scatter.box.shape, layout);
    noting.operands.push_back(restatement.writing(restatement.add_value(form, &layout)));
  }
  restatement.add(noting);
  std::vector<uint32_t> clashes;
  for (uint32_t port = code.port_count(); port < noting.operands.size(); port++) {
    const uint32_t notes = noting.operands[port].writes;
    const grad::Version touched = restatement.value(notes);
    Code& finder =
        code.derive({Derived::Clashes, {port}}, [&] { return clash_finder(*touched.layout); });
    const ir::Layout& word = finder.param(1).layout;
    clashes.push_back(restatement.add_value(touched.form.with({}, word), &word));
    restatement.add(Step::Kind::Call, &finder, touched.form.shape,
                    {restatement.reading(notes), restatement.writing(clashes.back())});
  }
  return clashes;
}

// Its inputs are the clashes, and then what its outputs are copies of.
Rule unless_clashing(size_t clashes, size_t outputs, const std::string& place) {
  const auto passing = [=](bool is_reverse) {
    return [=](Machine& machine, std::span<const Held> inputs, std::span<const Held> /*outputs*/,
               std::span<const Held> given) {
      for (const Held& clash : inputs.first(clashes)) {
        if (!machine.holds_anything(clash)) continue;
        throw NoDerivative(place +
                           " reads a scatter that it has written, and its instances share an "
                           "element, so no tie rule fits; split it into two kernels");
      }
      std::vector<Held> derivatives(is_reverse ? clashes : 0);
      derivatives.insert(derivatives.end(), given.end() - static_cast<ptrdiff_t>(outputs),
                         given.end());
      return derivatives;
    };
  };
  return {clashes + outputs, passing(true), passing(false), 0};
}

}  // namespace

bool restate_rereads(Restatement& restatement) {
  const Step& call = restatement.call();
  const ir::Kernel& kernel = call.code->kernel();
  const Rereads& rereads =
      call.code->remember({Derived::Reread, {}}, [&] { return rereads_in(kernel); });
  if (!rereads.first) return false;
  if (rereads.slots.empty()) return true;
  if (call.space.count() >= UINT32_MAX)
    refuse_at(kernel, {}, "stores to a scatter from too many instances to have a derivative");
  Step check{Step::Kind::Custom};
  for (const uint32_t clash : add_search(restatement, rereads.slots))
    check.operands.push_back(restatement.reading(clash));
  const Step unchecked = restatement.add(restatement.twin());
  std::map<uint32_t, uint32_t> originals;  // by the twin's values
  for (size_t port = 0; port < call.operands.size(); port++) {
    if (call.operands[port].writes != kNone)
      originals[unchecked.operands[port].writes] = call.operands[port].writes;
  }
  for (const auto& [twin, original] : originals)
    check.operands.push_back(restatement.reading(twin));
  for (const auto& [twin, original] : originals)
    check.operands.push_back({twin, original, restatement.reading(twin).box});
  check.rule = std::make_shared<Rule>(
      unless_clashing(rereads.slots.size(), originals.size(), place_in(kernel, *rereads.first)));
  restatement.add(check);
  return true;
}

}  // namespace freshet::grad
