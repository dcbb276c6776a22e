#include "ir/passes/factor.h"

#include <algorithm>

#include "ir/rewriter.h"

namespace freshet::ir {
namespace {

class Factorer : public Rewriter {
 public:
  Factorer(const Kernel& source, Builder& builder, uint32_t rank,
           std::span<const Coordinate> coordinates)
      : Rewriter(source, builder), rank_(rank), coordinates_(coordinates) {}

 protected:
  Values rewrite(const Instr& instr) override {
    Builder& b = builder();
    if (instr.op == Op::Position) return {flat_position(b, instr.field, rank_)};
    if (instr.op == Op::SpaceExtent) return {flat_extent(b, instr.field, rank_)};
    if (instr.results.size() == 1) {
      const Value result = instr.result();
      const auto found = std::ranges::lower_bound(coordinates_, result.id, {}, &Coordinate::value);
      if (found != coordinates_.end() && found->value == result.id) {
        return {b.convert(result.type, b.position(found->axis))};
      }
    }
    return copy(instr, instr.slot);
  }

 private:
  uint32_t rank_;
  std::span<const Coordinate> coordinates_;
};

}  // namespace

Kernel factor(const Kernel& kernel, uint32_t rank, std::span<const Coordinate> coordinates) {
  Kernel factored = without_code(kernel);
  Builder builder(factored);
  Factorer(kernel, builder, rank, coordinates).copy_block(kernel.body);
  return factored;
}

Value flat_position(Builder& builder, uint32_t axis, uint32_t rank) {
  if (axis != 0) return builder.integer(Type::I32, 0);
  Value flat = builder.position(rank - 1);
  for (uint32_t faster = rank - 1; faster-- > 0;) {
    flat = builder.add(builder.mul(flat, builder.space_extent(faster)), builder.position(faster));
  }
  return flat;
}

Value flat_extent(Builder& builder, uint32_t axis, uint32_t rank) {
  Value length = builder.integer(Type::I32, 1);
  for (uint32_t each = 0; each < rank && axis == 0; each++) {
    length = builder.mul(length, builder.space_extent(each));
  }
  return length;
}

}  // namespace freshet::ir
