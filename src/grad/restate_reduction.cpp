#include <algorithm>

#include "grad/helpers.h"
#include "grad/restate.h"
#include "ir/rewriter.h"

namespace freshet::grad {
namespace {

using ir::Op;
using ir::Role;
using ir::Type;
using ir::Value;
using ir::Values;

// The one operation that folds each float with itself alone. Nothing if some float has none.
std::optional<std::vector<Op>> folds_of(const ir::Block& combine) {
  const size_t fields = combine.yields.size();
  std::vector<Op> folds(fields, Op::Add);
  for (size_t field = 0; field < fields; field++) {
    const Value result = combine.yields[field];
    if (!is_float(result.type)) continue;
    const auto made = std::ranges::find(combine.instrs, Values{result}, &ir::Instr::results);
    const Values pair = {combine.params[field], combine.params[fields + field]};
    if (made == combine.instrs.end() || !std::ranges::is_permutation(made->args, pair) ||
        (made->op != Op::Add && made->op != Op::Min && made->op != Op::Max)) {
      return std::nullopt;
    }
    folds[field] = made->op;
  }
  return folds;
}

// A map with the reduction's parameters, which writes what `element` builds in place of the target.
ir::Kernel as_map(const ir::Kernel& reduction,
                  const std::function<Values(ir::Builder&, ir::Rewriter&)>& element) {
  ir::Kernel map = ir::without_code(reduction);
  const uint32_t target = reduction.reduction->target();
  map.params[target].role = Role::Output;
  ir::Builder builder(map);
  ir::Rewriter rewriter(reduction, builder);
  const Values fields = element(builder, rewriter);
  for (uint32_t field = 0; field < fields.size(); field++)
    builder.write(target, field, fields[field]);
  return map;
}

// Combines neighbours along one axis, within blocks of a length that is a further scalar.
ir::Kernel pairing(const ir::Kernel& reduction, uint32_t axis) {
  return as_map(reduction, [&](ir::Builder& b, ir::Rewriter& rewriter) {
    const ir::Layout layout = reduction.params[reduction.reduction->target()].layout;
    const uint32_t parts = b.kernel().add_param({"parts", Role::Gather, layout, ir::kMaxRank});
    const Value length =
        b.scalar(b.kernel().add_param({"length", Role::Scalar, ir::Layout::of(Type::I32)}));
    const Value one = b.integer(Type::I32, 1);
    const Value position = b.position(axis);
    const Value block = b.apply(Op::Div, {position, b.apply(Op::Shr, {b.add(length, one), one})});
    const Value left =
        b.sub(b.add(position, position), b.mul(block, b.apply(Op::And, {length, one})));
    const auto part_at = [&](Value index) {
      Values indices;
      for (uint32_t each = 0; each < ir::kMaxRank; each++)
        indices.push_back(each == axis ? index : b.position(each));
      Values fields;
      for (uint32_t field = 0; field < layout.fields.size(); field++)
        fields.push_back(b.gather(parts, field, indices));
      return fields;
    };
    Values earlier = part_at(left);
    const auto both = [&] {
      Values pair = earlier;
      std::ranges::copy(part_at(b.add(left, one)), std::back_inserter(pair));
      return rewriter.copy_block(reduction.reduction->combine, pair);
    };
    const Value has_later = b.less(b.add(left, one), b.mul(b.add(block, one), length));
    return b.branch(has_later, both, [&] { return earlier; });
  });
}

// (terms<>, result<>, out ties<>), or else (terms<>, result<>, ties<>, out shares<>).
ir::Kernel tie_kernel(const ir::Kernel& reduction, std::span<const Op> folds, bool shares) {
  const ir::Layout& layout = reduction.params[reduction.reduction->target()].layout;
  ir::Kernel kernel{.name = reduction.name};
  const uint32_t terms = kernel.add_param({"terms", Role::Input, layout});
  const uint32_t result = kernel.add_param({"result", Role::Input, layout});
  const uint32_t ties = kernel.add_param({"ties", shares ? Role::Input : Role::Output, layout});
  const uint32_t output = shares ? kernel.add_param({"shares", Role::Output, layout}) : ties;
  ir::Builder b(kernel);
  for (uint32_t field = 0; field < folds.size(); field++) {
    const Value term = b.read(terms, field);
    const Value zero = b.constant(term.type, 0);
    if (folds[field] == Op::Add) {
      b.write(output, field, shares ? term : zero);
      continue;
    }
    const Value share =
        shares ? b.apply(Op::Div, {term, b.read(ties, field)}) : b.real(term.type, 1);
    b.write(output, field, b.select(b.apply(Op::Eq, {term, b.read(result, field)}), share, zero));
  }
  return kernel;
}

class ReductionRestater {
 public:
  explicit ReductionRestater(Restatement& restatement)
      : out_(restatement),
        call_(restatement.call()),
        kernel_(call_.code->kernel()),
        port_(kernel_.params[kernel_.reduction->target()].binding),
        target_(call_.operands[port_]),
        layout_(call_.code->param(port_).layout),
        results_{target_.box.shape.extents, call_.space.rank} {}

  void run() {
    const uint32_t result = add_with_target(*call_.code, call_.space, results_);
    out_.steps.back().is_constant = true;
    Code& terms_code = call_.code->derive({Derived::Terms, {}}, [&] {
      return as_map(kernel_, [&](ir::Builder&, ir::Rewriter& rewriter) {
        return rewriter.copy_block(kernel_.body);
      });
    });
    const uint32_t terms = add_with_target(terms_code, call_.space, call_.space);
    const std::optional<std::vector<Op>> folds = folds_of(kernel_.reduction->combine);
    const uint32_t folded = folds ? sum_of(shares_of(terms, result, *folds)) : tree_of(terms);
    const uint32_t both = new_value(results_);
    out_.add(Step::Kind::Graft, nullptr, results_,
             {out_.reading(result), out_.writing(both), out_.reading(folded)});
    out_.add(Step::Kind::Copy, nullptr, results_, {out_.reading(both), target_});
  }

 private:
  uint32_t new_value(const ir::Shape& shape) {
    return out_.add_value(out_.value(target_.writes).form.with(shape), &layout_);
  }

  // Adds a call that has the reduction's operands, but writes a new value. Returns that.
  uint32_t add_with_target(Code& code, const ir::Shape& space, const ir::Shape& shape) {
    Step step = call_;
    step.code = &code;
    step.space = space;
    step.operands[port_] = out_.writing(new_value(shape));
    return out_.add(std::move(step)).operands[port_].writes;
  }

  uint32_t sum_of(uint32_t terms) {
    const uint32_t sums = new_value(results_);
    out_.add(Step::Kind::Sum, &summing(layout_), call_.space,
             {out_.reading(terms), out_.writing(sums)});
    return sums;
  }

  uint32_t shares_of(uint32_t terms, uint32_t result, std::span<const Op> folds) {
    if (std::ranges::count(folds, Op::Add) == std::ssize(folds)) return terms;
    const auto code = [&](bool shares) {
      return &call_.code->derive({shares ? Derived::Shares : Derived::Ties, {}},
                                 [&] { return tie_kernel(kernel_, folds, shares); });
    };
    const uint32_t flags = new_value(call_.space);
    out_.add(Step::Kind::Call, code(false), call_.space,
             {out_.reading(terms), out_.reading(result), out_.writing(flags)})
        .is_constant = true;
    const uint32_t ties = sum_of(flags);
    const uint32_t shares = new_value(call_.space);
    out_.add(Step::Kind::Call, code(true), call_.space,
             {out_.reading(terms), out_.reading(result), out_.reading(ties), out_.writing(shares)});
    return shares;
  }

  // Along x first, which keeps the row-major order.
  uint32_t tree_of(uint32_t parts) {
    ir::Shape shape = call_.space;
    for (uint32_t axis = 0; axis < shape.rank; axis++) {
      const uint32_t blocks = results_.extents[axis];
      while (shape.extents[axis] > blocks) {
        const uint32_t length = shape.extents[axis] / blocks;
        shape.extents[axis] = (length + 1) / 2 * blocks;
        Code& code =
            call_.code->derive({Derived::Pairs, {axis}}, [&] { return pairing(kernel_, axis); });
        const uint32_t pairs = add_with_target(code, shape, shape);
        Step& step = out_.steps.back();
        for (uint32_t port = 0; port < step.operands.size(); port++) {
          if (port == port_ || code.usage(port).reads) continue;
          step.operands[port].reads = kNone;
          if (code.param(port).role == Role::Input) step.operands[port].box = {.shape = shape};
        }
        step.operands.push_back(out_.reading(std::exchange(parts, pairs)));
        step.scalars.push_back(length);
      }
    }
    return parts;
  }

  Restatement& out_;
  const Step& call_;
  const ir::Kernel& kernel_;
  uint32_t port_;
  Operand target_;
  const ir::Layout& layout_;
  ir::Shape results_;  // with the rank of the space, so that they can be resized to that
};

}  // namespace

void restate_reduction(Restatement& restatement) { ReductionRestater(restatement).run(); }

}  // namespace freshet::grad
