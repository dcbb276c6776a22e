#include "grad/tangent.h"

#include "grad/calculus.h"
#include "ir/rewriter.h"

namespace freshet::grad {
namespace {

using ir::Instr;
using ir::Op;
using ir::Value;
using ir::Values;

class TangentWriter : public ir::Rewriter {
 public:
  TangentWriter(const ir::Kernel& source, ir::Builder& builder, const Variation& variation)
      : Rewriter(source, builder),
        variation_(variation),
        calculus_(source, builder),
        tangents_(source.value_count) {
    for (uint32_t slot = 0; slot < source.arrays.size(); slot++) {
      if (variation.array_has_derivative(slot))
        twin_arrays_[slot] = builder.kernel().add_array(source.arrays[slot]);
    }
  }

  void add_twin(uint32_t slot) {
    ir::Param twin = source().params[slot];
    twin.name = "d_" + twin.name;
    twin_params_[slot] = builder().kernel().add_param(std::move(twin));
  }

 protected:
  Values rewrite(const Instr& instr) override {
    if (instr.op == Op::If) return rewrite_if(instr);
    if (instr.op == Op::Loop) return rewrite_loop(instr);
    if (instr.op == Op::Exit) {
      const Values results(instr.args.begin() + 1, instr.args.end());
      builder().exit(mapped(instr.args[0]), with_tangents(results, loop_->results));
      return {};
    }
    const Values results = copy(instr, instr.slot);
    if (results.empty()) {
      follow_write(instr);
    } else if (variation_.has_derivative(instr.result())) {
      tangents_[instr.result().id] = tangent_of_result(instr, results[0]);
    }
    return results;
  }

 private:
  Value tangent(Value value) {
    if (const auto lost = lost_.find(value.id); lost != lost_.end())
      calculus_.refuse(*lost->second);
    return calculus_.or_zero(tangents_[value.id], value.type);
  }

  // The copies of these values, and then a tangent for each whose receiver has one.
  Values with_tangents(const Values& values, const Values& receivers) {
    Values all = mapped(values);
    for (size_t i = 0; i < values.size(); i++) {
      if (variation_.has_derivative(receivers[i])) all.push_back(tangent(values[i]));
    }
    return all;
  }

  // Takes the tangents off the end of such a list.
  Values receive(const Values& receivers, Values all) {
    size_t next = receivers.size();
    for (const Value receiver : receivers) {
      if (variation_.has_derivative(receiver)) tangents_[receiver.id] = all[next++];
    }
    all.resize(receivers.size());
    return all;
  }

  Values rewrite_if(const Instr& instr) {
    std::array<ir::Block, 2> arms;
    for (size_t i = 0; i < arms.size(); i++) {
      calculus_.inside(arms[i], [&] {
        copy_block(instr.blocks[i]);
        arms[i].yields = with_tangents(instr.blocks[i].yields, instr.results);
      });
    }
    return receive(instr.results,
                   builder().branch(mapped(instr.args[0]), std::move(arms[0]), std::move(arms[1])));
  }

  Values rewrite_loop(const Instr& instr) {
    const ir::Block& body = instr.blocks[0];
    const Values first = with_tangents(instr.args, body.params);
    ir::Block twin;
    for (const Value value : first) twin.params.push_back(builder().kernel().new_value(value.type));
    const Instr* outer = std::exchange(loop_, &instr);
    calculus_.inside(twin, [&] {
      copy_block(body, receive(body.params, twin.params));
      twin.yields = with_tangents(body.yields, body.params);
    });
    loop_ = outer;
    return receive(instr.results, builder().loop(first, std::move(twin)));
  }

  Value tangent_of_result(const Instr& instr, Value result) {
    if (instr.op == Op::ArrayLoad) return copy(instr, twin_arrays_.at(instr.slot))[0];
    if (ir::info(instr.op).effect > ir::Effect::Library)
      return copy(instr, twin_params_.at(instr.slot))[0];
    const Values operands = calculus_.operands_of(instr);
    const Values copies = calculus_.copies_of(operands, *this);
    if (operands.empty()) lost_[instr.result().id] = &instr;
    Value total;
    for (size_t i = 0; i < operands.size(); i++) {
      if (lost_.contains(operands[i].id)) lost_[instr.result().id] = lost_[operands[i].id];
      const Value given = calculus_.convert(result.type, tangents_[operands[i].id]);
      if (given) total = calculus_.sum(total, calculus_.chain(instr, copies, result, i, given));
    }
    return total;
  }

  void follow_write(const Instr& instr) {
    if (instr.op == Op::ArrayStore) {
      if (twin_arrays_.contains(instr.slot))
        builder().array_store(twin_arrays_[instr.slot], mapped(instr.args[0]),
                              tangent(instr.args[1]));
      return;
    }
    const bool is_real = is_float(instr.args[0].type);
    if (!twin_params_.contains(instr.slot) || (!is_real && instr.op != Op::Write)) return;
    if (instr.op == Op::ScatterAtomic) require_addition(source(), instr);
    Values args = mapped(instr.args);
    args[0] = tangent(instr.args[0]);
    builder().emit({instr.op, twin_params_[instr.slot], instr.field, instr.bits, std::move(args)});
  }

  const Variation& variation_;
  Calculus calculus_;
  Values tangents_;                        // by value of the source
  std::map<uint32_t, const Instr*> lost_;  // values that have none, by the cause
  std::map<uint32_t, uint32_t> twin_params_;
  std::map<uint32_t, uint32_t> twin_arrays_;
  const Instr* loop_ = nullptr;
};

}  // namespace

const Tangent& tangent_of(Code& code, std::span<const Varies> given) {
  return code.remember(key_with(Derived::Tangent, given), [&] {
    const Variation& variation = Variation::of(code, given);
    ir::Kernel kernel = ir::without_code(code.kernel());
    kernel.name += "_tangent";
    ir::Builder builder(kernel);
    TangentWriter writer(code.kernel(), builder, variation);
    std::vector<uint32_t> ports;
    for (uint32_t port = 0; port < code.port_count(); port++) {
      const uint32_t slot = code.slot_of(port);
      if (!(variation.before(slot) | variation.after(slot)).reals) continue;
      writer.add_twin(slot);
      ports.push_back(port);
    }
    writer.copy_block(code.kernel().body);
    return Tangent{&code.adopt(kernel), ports};
  });
}

void require_addition(const ir::Kernel& kernel, const ir::Instr& atomic) {
  if (static_cast<ir::Atomic>(atomic.bits) == ir::Atomic::Add) return;
  refuse_at(kernel, atomic.location,
            "changes a scatter by an atomic that is no addition, and also reads one or adds to it");
}

}  // namespace freshet::grad
