#include "ir/passes/jam.h"

#include <deque>

#include "ir/rewriter.h"

namespace freshet::ir {
namespace {

class JammedRow : public Rewriter {
 public:
  JammedRow(const Kernel& kernel, Builder& builder, uint32_t number)
      : Rewriter(kernel, builder), number_(number) {}

  std::array<uint32_t, 2> offset() const { return {0, number_}; }
  void run(const Instr& instr) { bind(instr.results, rewrite(instr)); }
  void set(Value value, Value twin) { bind({value}, {twin}); }

 private:
  Values rewrite(const Instr& instr) override {
    if (instr.op == Op::Read || instr.op == Op::Write) {
      return copy(instr, instr.slot + number_ * source().params.size());
    }
    Values results = copy(instr, instr.slot);
    if ((instr.op == Op::Position || instr.op == Op::InputPosition) && instr.field == 1) {
      results[0] = builder().add(results[0], builder().integer(Type::I32, number_));
    }
    return results;
  }

  uint32_t number_;
};

}  // namespace

Kernel jam_rows(const Kernel& kernel, uint32_t rows) {
  Kernel jammed = without_code(kernel);
  Builder builder(jammed);
  std::deque<JammedRow> storage;
  std::vector<JammedRow*> all;
  for (uint32_t row = 0; row < rows; row++) {
    all.push_back(&storage.emplace_back(kernel, builder, row));
    if (row == 0) continue;
    jammed.params.insert(jammed.params.end(), kernel.params.begin(), kernel.params.end());
  }
  const Uniformity uniformity(kernel);
  Jam<JammedRow> jam(uniformity, builder);
  for (const Instr& instr : kernel.body.instrs) jam.run(instr, all);
  return jammed;
}

}  // namespace freshet::ir
