#include "ir/passes/inline_producer.h"

#include <algorithm>

#include "ir/passes/lift.h"
#include "ir/rewriter.h"

namespace freshet::ir {
namespace {

// Runs the producer for the instance that a gather names.
class ProducerCopier : public Rewriter {
 public:
  ProducerCopier(const Kernel& producer, Builder& builder, uint32_t gathered)
      : Rewriter(producer, builder),
        gathered_(gathered),
        first_array_(builder.kernel().arrays.size()),
        first_file_(builder.kernel().files.size()) {
    Kernel& joined = builder.kernel();
    for (Param param : producer.params) {
      const bool is_output = param.role == Role::Output;
      if (param.role == Role::Input) {
        param.role = Role::Gather;
        param.rank = joined.params[gathered].rank;
      }
      slots_.push_back(is_output ? gathered : joined.add_param(std::move(param)));
    }
    joined.arrays.insert(joined.arrays.end(), producer.arrays.begin(), producer.arrays.end());
    joined.files.insert(joined.files.end(), producer.files.begin(), producer.files.end());
  }

  Value element(Values indices, uint32_t field, Location location) {
    location_ = location;
    indices_ = std::move(indices);
    copy_block(source().body);
    const auto writes_it = [&](const Instr& instr) {
      return instr.op == Op::Write && instr.field == field;
    };
    return mapped(std::ranges::find_if(source().body.instrs, writes_it)->args[0]);
  }

 protected:
  Values rewrite(const Instr& instr) override {
    Builder& b = builder();
    switch (instr.op) {
      case Op::Write: return {};
      case Op::Read:
        b.set_location(location_);
        return {b.gather(slots_[instr.slot], instr.field, indices_)};
      case Op::SpaceExtent: return {b.extent(gathered_, instr.field)};
      case Op::Position:
        if (instr.field >= indices_.size()) return {b.integer(Type::I32, 0)};
        return {clamped_index(b, indices_[instr.field], b.extent(gathered_, instr.field))};
      case Op::Scalar:
      case Op::Extent:
      case Op::Gather: return copy(instr, slots_[instr.slot]);
      case Op::ArrayLoad: return copy(instr, first_array_ + instr.slot);
      default: return copy(instr, instr.slot);
    }
  }

  Location relocate(Location location) const override {
    return {first_file_ + location.file, location.line};
  }

 private:
  uint32_t gathered_;
  uint32_t first_array_;
  uint32_t first_file_;
  std::vector<uint32_t> slots_;
  Values indices_;
  Location location_;  // of the gather, which is to blame for how Inputs are now read
};

class ConsumerCopier : public Rewriter {
 public:
  ConsumerCopier(const Kernel& consumer, Builder& builder, uint32_t gathered,
                 const Kernel& producer)
      : Rewriter(consumer, builder), gathered_(gathered), producer_(producer, builder, gathered) {}

  using Rewriter::detached_copy;

 protected:
  Values rewrite(const Instr& instr) override {
    if (instr.op != Op::Gather || instr.slot != gathered_) return copy(instr, instr.slot);
    return {producer_.element(mapped(instr.args), instr.field, instr.location)};
  }

 private:
  uint32_t gathered_;
  ProducerCopier producer_;
};

}  // namespace

Kernel inline_producer(const Kernel& consumer, uint32_t operand, const Kernel& producer) {
  Kernel joined = without_code(consumer);
  joined.name = producer.name + "_in_" + consumer.name;
  Builder builder(joined);
  const auto is_gathered = [&](const Param& param) {
    return param.role == Role::Gather && param.binding == operand;
  };
  const uint32_t slot =
      std::ranges::find_if(consumer.params, is_gathered) - consumer.params.begin();
  ConsumerCopier copier(consumer, builder, slot, producer);
  joined.body = copier.detached_copy(consumer.body);
  if (const auto& reduction = consumer.reduction) {
    joined.reduction = reduction->with(copier.detached_copy(reduction->combine));
  }
  return joined;
}

}  // namespace freshet::ir
