#include "grad/weights.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "grad/helpers.h"
#include "ir/analysis/operands.h"
#include "ir/rewriter.h"

namespace freshet::grad {
namespace {

using ir::Instr;
using ir::Op;
using ir::Value;
using ir::Values;

bool has_parameter(const Instr& instr) {
  return instr.op == Op::Scalar || instr.op == Op::Extent || instr.op == Op::Gather;
}

// A value as one that has no shared factor, times such factors.
struct Product {
  Values stages;  // from that one to the value itself
  std::vector<Factor> factors;
};

class Factorer {
 public:
  Factorer(const ir::Kernel& adjoint, uint32_t call_ports)
      : definitions_(ir::definitions(adjoint)),
        is_shared_(adjoint.value_count),
        is_placed_(adjoint.value_count) {
    for (const Instr& instr : adjoint.body.instrs) {
      const bool reads_call = has_parameter(instr) &&
                              adjoint.params[instr.slot].role == ir::Role::Gather &&
                              adjoint.params[instr.slot].binding < call_ports;
      const bool may_be =
          reads_call || instr.op == Op::Scalar || ir::info(instr.op).effect <= ir::Effect::Library;
      if (may_be && std::ranges::all_of(instr.args, [&](Value arg) { return is_shared(arg); }))
        is_shared_[instr.result().id] = true;
      const auto is_placed = [&](Value arg) { return is_placed_[arg.id]; };
      if (instr.op == Op::Position || instr.op == Op::SpaceExtent ||
          (may_be && (instr.op == Op::Gather ? is_shared(instr.result())
                                             : std::ranges::all_of(instr.args, is_placed)))) {
        is_placed_[instr.result().id] = true;
      }
    }
  }

  Product product_of(Value value) const {
    Product product{{value}};
    while (const auto outer = outer_factor(product.stages.front())) {
      product.stages.insert(product.stages.begin(), outer->first);
      product.factors.insert(product.factors.begin(), outer->second);
    }
    return product;
  }

 private:
  bool is_shared(Value value) const { return is_shared_[value.id]; }

  const Instr* made_by(Op op, Value value) const {
    const Instr* instr = definitions_[value.id];
    return instr != nullptr && instr->op == op ? instr : nullptr;
  }

  bool is_zero(Value value) const {
    const Instr* constant = made_by(Op::Const, value);
    return constant != nullptr && constant->bits == 0;
  }

  std::optional<std::pair<Value, Factor>> outer_factor(Value value) const {
    if (is_shared(value)) return std::nullopt;
    if (const Instr* negation = made_by(Op::Neg, value))
      return {{negation->args[0], {Op::Neg, {}, false}}};
    if (const Instr* quotient = made_by(Op::Div, value); quotient && is_shared(quotient->args[1]))
      return {{quotient->args[0], {Op::Div, quotient->args[1], false}}};
    if (const Instr* product = made_by(Op::Mul, value)) {
      const size_t by = is_shared(product->args[0]) ? 0 : 1;
      if (!is_shared(product->args[by])) return std::nullopt;
      return {{product->args[1 - by], {Op::Mul, product->args[by], false}}};
    }
    const Instr* guard = made_by(Op::Select, value);
    if (guard != nullptr && is_placed_[guard->args[0].id]) {
      if (is_zero(guard->args[1])) return {{guard->args[2], {Op::Not, guard->args[0], false}}};
      if (is_zero(guard->args[2])) return {{guard->args[1], {Op::And, guard->args[0], false}}};
    }
    // As in Calculus::times.
    const Instr* test = guard != nullptr ? made_by(Op::Eq, guard->args[0]) : nullptr;
    if (test == nullptr || !is_zero(guard->args[1])) return std::nullopt;
    const size_t zero = is_zero(test->args[0]) ? 0 : 1;
    auto inner = outer_factor(guard->args[2]);
    if (!inner || !is_zero(test->args[zero]) || inner->first != test->args[1 - zero])
      return std::nullopt;
    inner->second.keeps_zero = true;
    return inner;
  }

  std::vector<const Instr*> definitions_;
  std::vector<bool> is_shared_;
  std::vector<bool> is_placed_;  // it follows from those and the position
};

// Fields that are products of one value become the last stage that they all have.
std::vector<Weight> weights_of(std::span<const Product> products, Values& fields) {
  std::vector<Weight> weights;
  for (const Product& product : products) {
    auto last = product.stages.end() - 1;
    for (const Product& other : products) {
      if (other.stages[0] != product.stages[0]) continue;
      last = std::min(last, std::ranges::mismatch(product.stages, other.stages).in1 - 1);
    }
    const uint32_t field = std::ranges::find(fields, *last) - fields.begin();
    if (field == fields.size()) fields.push_back(*last);
    const auto first = product.factors.begin() + (last - product.stages.begin());
    weights.push_back({field, {first, product.factors.end()}});
  }
  return weights;
}

class Narrower : public ir::Rewriter {
 public:
  Narrower(const ir::Kernel& adjoint, ir::Builder& into, const std::map<uint32_t, Values>& fields)
      : Rewriter(adjoint, into), fields_(fields) {}

  void write() {
    copy_block(source().body);
    for (const auto& [slot, values] : fields_) {
      builder().kernel().params[slot].layout = layout_with(ir::types_of(values));
      for (uint32_t field = 0; field < values.size(); field++)
        builder().write(slot, field, mapped(values[field]));
    }
  }

 protected:
  Values rewrite(const Instr& instr) override {
    return instr.op == Op::Write && fields_.contains(instr.slot) ? Values()
                                                                 : copy(instr, instr.slot);
  }

 private:
  const std::map<uint32_t, Values>& fields_;  // by slot
};

Unweighted find_unweighted(const Adjoint& adjoint, const std::vector<bool>& movable) {
  Code& code = *adjoint.code;
  const ir::Kernel& kernel = code.kernel();
  const uint32_t call_ports = code.port_count() - adjoint.extras.size();
  const Factorer factorer(kernel, call_ports);
  Unweighted result{&code, std::vector<std::vector<Weight>>(movable.size())};
  std::map<uint32_t, Values> narrowed;
  for (uint32_t extra = 0; extra < movable.size(); extra++) {
    if (!movable[extra]) continue;
    const uint32_t slot = code.slot_of(call_ports + extra);
    std::vector<Product> products(kernel.params[slot].layout.fields.size());
    for (const Instr& instr : kernel.body.instrs) {
      if (instr.op == Op::Write && instr.slot == slot)
        products[instr.field] = factorer.product_of(instr.args[0]);
    }
    Values fields;
    std::vector<Weight> weights = weights_of(products, fields);
    if (fields.size() == products.size()) continue;
    result.weights[extra] = std::move(weights);
    narrowed[slot] = std::move(fields);
  }
  if (narrowed.empty()) return result;
  ir::Kernel lean = ir::without_code(kernel);
  ir::Builder builder(lean);
  Narrower(kernel, builder, narrowed).write();
  result.code = &code.adopt(lean);
  return result;
}

}  // namespace

const Unweighted& unweighted(const Adjoint& adjoint, const std::vector<bool>& movable) {
  return adjoint.code->remember({Derived::Unweighted, {movable.begin(), movable.end()}},
                                [&] { return find_unweighted(adjoint, movable); });
}

std::vector<uint32_t> ports_of(const ir::Kernel& adjoint, std::span<const Weight> weights) {
  std::vector<bool> is_used(adjoint.value_count);
  for (const Weight& weight : weights) {
    for (const Factor& factor : weight.factors) is_used[factor.by.id] = true;
  }
  std::set<uint32_t> ports;
  for (auto instr = adjoint.body.instrs.rbegin(); instr != adjoint.body.instrs.rend(); ++instr) {
    if (instr->results.empty() || !is_used[instr->result().id]) continue;
    for (const Value arg : instr->args) is_used[arg.id] = true;
    if (has_parameter(*instr) && instr->op != Op::Scalar)
      ports.insert(adjoint.params[instr->slot].binding);
  }
  return {ports.begin(), ports.end()};
}

Weigher::Weigher(const ir::Kernel& adjoint, std::span<const Weight> weights, ir::Builder& builder)
    : b_(builder),
      definitions_(ir::definitions(adjoint)),
      slots_(adjoint.params.size()),
      copies_(adjoint.value_count) {
  const std::vector<uint32_t> ports = ports_of(adjoint, weights);
  for (uint32_t slot = 0; slot < slots_.size(); slot++) {
    const ir::Param& param = adjoint.params[slot];
    if (param.role == ir::Role::Scalar || std::ranges::binary_search(ports, param.binding))
      slots_[slot] = b_.kernel().add_param(param);
  }
}

Value Weigher::passes(const Weight& weight, const Values& place) {
  place_ = place;
  std::ranges::fill(copies_, Value());
  Value all = b_.boolean(true);
  for (const Factor& mask : weight.factors) {
    if (mask.op != Op::And && mask.op != Op::Not) continue;
    const Value holds = copy_of(mask.by);
    all = b_.apply(Op::And, {all, mask.op == Op::And ? holds : b_.apply(Op::Not, {holds})});
  }
  return all;
}

Value Weigher::add(Value sum, Value term, const Weight& weight) {
  const bool may_contract = sum && b_.kernel().float_mode != ir::FloatMode::Strict;
  const Value zero = b_.constant(term.type, 0);
  for (const Factor& factor : weight.factors) {
    if (factor.op == Op::Neg) term = b_.apply(Op::Neg, {term});
    if (factor.op != Op::Mul && factor.op != Op::Div) continue;
    const Value by = copy_of(factor.by);
    const bool is_last = &factor == &weight.factors.back();
    if (may_contract && is_last && factor.op == Op::Mul && !factor.keeps_zero)
      return b_.apply(Op::Fma, {term, by, sum});
    const Value product = b_.apply(factor.op, {term, by});
    term = factor.keeps_zero ? b_.select(b_.apply(Op::Eq, {term, zero}), zero, product) : product;
  }
  return sum ? b_.add(sum, term) : term;
}

Value Weigher::copy_of(Value value) {
  if (copies_[value.id]) return copies_[value.id];
  const Instr& instr = *definitions_[value.id];
  const bool has_axis = instr.field < place_.size();
  if (instr.op == Op::Position) return has_axis ? place_[instr.field] : b_.integer(value.type, 0);
  if (instr.op == Op::SpaceExtent)
    return has_axis ? b_.extent(0, instr.field) : b_.integer(value.type, 1);
  Values args;
  for (const Value arg : instr.args) args.push_back(copy_of(arg));
  const uint32_t slot = has_parameter(instr) ? slots_[instr.slot] : 0;
  return copies_[value.id] =
             b_.emit({instr.op, slot, instr.field, instr.bits, std::move(args)}, value.type);
}

}  // namespace freshet::grad
