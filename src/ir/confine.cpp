#include "ir/confine.h"

#include "ir/rewriter.h"

namespace freshet::ir {
namespace {

class Confiner : public Rewriter {
 public:
  Confiner(const Kernel& source, Builder& builder, uint32_t confinement)
      : Rewriter(source, builder), confinement_(confinement) {}

 protected:
  Values rewrite(const Instr& instr) override {
    Builder& b = builder();
    if (instr.op == Op::Position) {
      return {b.add(b.position(instr.field), b.scalar(confinement_, instr.field))};
    }
    if (instr.op == Op::SpaceExtent) return {b.scalar(confinement_, kMaxRank + instr.field)};
    return copy(instr, instr.slot);
  }

 private:
  uint32_t confinement_;
};

}  // namespace

Kernel confine(const Kernel& kernel) {
  Kernel confined = without_code(kernel);
  const uint32_t confinement =
      confined.add_param({"confinement", Role::Scalar, Layout::of(Type::I32, 2 * kMaxRank)});
  Builder builder(confined);
  Confiner(kernel, builder, confinement).copy_block(kernel.body);
  return confined;
}

}  // namespace freshet::ir
