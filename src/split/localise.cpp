#include "split/localise.h"

#include <cstddef>
#include <map>

#include "ir/passes/lift.h"
#include "ir/rewriter.h"

namespace freshet::split {
namespace {

using ir::Op;
using ir::PartScalar;
using ir::Type;
using ir::Value;

class Localiser : public ir::Rewriter {
 public:
  Localiser(const ir::Kernel& source, ir::Builder& builder, const Localisation& localisation)
      : Rewriter(source, builder), how_(localisation), space_(add_scalar<PartScalar>()) {
    for (const Localisation::Gather& gather : how_.gathers)
      gathers_[gather.port] = {gather, add_scalar<GatherScalar>()};
  }

  void run() {
    ir::Kernel& result = builder().kernel();
    const ir::Values element = copy_block(source().body);
    const std::optional<ir::Reduction>& reduction = source().reduction;
    if (how_.stores_elements) {
      result.params[reduction->target()].role = ir::Role::Output;
      for (uint32_t field = 0; field < element.size(); field++)
        builder().write(reduction->target(), field, element[field]);
    } else if (reduction) {
      result.body.yields = element;
      result.reduction = reduction->with(detached_copy(reduction->combine));
    }
  }

 protected:
  ir::Values rewrite(const ir::Instr& instr) override {
    if (instr.op == Op::Position && instr.field == how_.axis) return {whole_position()};
    if (instr.op == Op::SpaceExtent && instr.field == how_.axis)
      return {member(space_, offsetof(PartScalar, extent))};
    const bool uses_operand = instr.op == Op::Gather || instr.op == Op::Extent;
    const auto found =
        uses_operand ? gathers_.find(source().params[instr.slot].binding) : gathers_.end();
    if (found == gathers_.end()) return copy(instr, instr.slot);
    const auto& [gather, scalar] = found->second;
    if (instr.op == Op::Extent) {
      return instr.field == gather.axis ? ir::Values{member(scalar, offsetof(GatherScalar, extent))}
                                        : copy(instr, instr.slot);
    }
    ir::Values indices = mapped(instr.args);
    indices[gather.axis] = local_index(indices[gather.axis], scalar, gather.wraps);
    return {builder().gather(instr.slot, instr.field, indices)};
  }

 private:
  template <class Scalar>
  uint32_t add_scalar() {
    return builder().kernel().add_param(
        {std::string(ir::kPartScalarName), ir::Role::Scalar,
         ir::Layout::of(Type::I32, sizeof(Scalar) / sizeof(int32_t))});
  }

  Value member(uint32_t scalar, size_t offset) {
    return builder().scalar(scalar, offset / sizeof(int32_t));
  }

  // The index is less than one turn outside.
  Value around_ring(Value index, Value low, Value period) {
    ir::Builder& b = builder();
    const Value from_low = b.sub(index, low);
    return b.select(b.less(from_low, b.integer(Type::I32, 0)), b.add(index, period),
                    b.select(b.less(from_low, period), index, b.sub(index, period)));
  }

  Value whole_position() {
    ir::Builder& b = builder();
    const Value position =
        b.add(b.position(how_.axis), member(space_, offsetof(PartScalar, origin)));
    if (!how_.wraps) return position;
    return around_ring(position, b.integer(Type::I32, 0),
                       member(space_, offsetof(PartScalar, extent)));
  }

  Value local_index(Value index, uint32_t scalar, bool wraps) {
    ir::Builder& b = builder();
    const Value inside = clamped_index(b, index, member(scalar, offsetof(GatherScalar, extent)));
    const Value local = b.add(inside, member(scalar, offsetof(GatherScalar, offset)));
    if (!wraps) return local;
    const Value rise = b.mul(member(scalar, offsetof(GatherScalar, slope)), b.position(how_.axis));
    return around_ring(local, b.add(rise, member(scalar, offsetof(GatherScalar, low))),
                       member(scalar, offsetof(GatherScalar, period)));
  }

  const Localisation& how_;
  uint32_t space_;
  std::map<uint32_t, std::pair<Localisation::Gather, uint32_t>> gathers_;  // by port
};

}  // namespace

bool is_unaffected(const ir::Kernel& kernel, const Localisation& localisation) {
  bool is_affected = localisation.stores_elements || !localisation.gathers.empty();
  ir::walk(kernel, [&](const ir::Instr& instr) {
    is_affected |= (instr.op == Op::Position || instr.op == Op::SpaceExtent) &&
                   instr.field == localisation.axis;
  });
  return !is_affected;
}

ir::Kernel localise(const ir::Kernel& kernel, const Localisation& localisation) {
  ir::Kernel result = ir::without_code(kernel);
  ir::Builder builder(result);
  Localiser(kernel, builder, localisation).run();
  return result;
}

}  // namespace freshet::split
