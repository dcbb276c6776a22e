#include "backend/cpu/stack.h"

#include <algorithm>
#include <deque>

#include "ir/rewriter.h"
#include "ir/uniformity.h"

namespace freshet::backend::cpu {
namespace {

using ir::Op;

constexpr uint32_t kY = 1;
constexpr ir::Axes kAlongXOrY = 0b11;

// Each row also needs a scalar register for every table that it walks.
constexpr uint32_t kMaxHeight = 6;
// For what the rows share.
constexpr uint32_t kSharedRegisters = 2;
// What rows share must cost at least this fraction of a loop.
constexpr uint32_t kLeastSharedPart = 4;
// Keeps the time to compile small, and the code in the processor's cache.
constexpr uint32_t kMaxStackedInstrs = 1200;

class Row : public ir::Rewriter {
 public:
  Row(const ir::Kernel& kernel, ir::Builder& builder, uint32_t number)
      : Rewriter(kernel, builder), number_(number) {}

  using Rewriter::bind;
  void append(const ir::Instr& instr) { bind(instr.results, rewrite(instr)); }

 private:
  ir::Values rewrite(const ir::Instr& instr) override {
    if (instr.op == Op::Read || instr.op == Op::Write) {
      return copy(instr, instr.slot + number_ * source().params.size());
    }
    ir::Values results = copy(instr, instr.slot);
    if ((instr.op == Op::Position || instr.op == Op::InputPosition) && instr.field == kY) {
      results[0] = builder().add(results[0], builder().integer(ir::Type::I32, number_));
    }
    return results;
  }

  uint32_t number_;
};

class Stacker {
 public:
  Stacker(const ir::Kernel& kernel, ir::Builder& builder, uint32_t height)
      : uniformity_(kernel), builder_(builder) {
    for (uint32_t number = 0; number < height; number++)
      rows_.emplace_back(kernel, builder, number);
  }

  void append(const ir::Block& block, const ir::Instr* loop = nullptr) {
    for (const ir::Instr& instr : block.instrs) {
      if (instr.op == Op::Loop && (uniformity_.exit_axes(instr) >> kY & 1) == 0) {
        append_loop(instr);
      } else if (instr.op == Op::If && !varies(instr.args[0])) {
        append_if(instr);
      } else if (instr.op == Op::Exit) {
        builder_.exit(rows_[0].mapped(instr.args[0]),
                      collect(std::span(instr.args).subspan(1), loop->results));
      } else if (instr.blocks.empty() && !instr.results.empty() && !varies(instr.result())) {
        rows_[0].append(instr);
        deal(instr.results, rows_[0].mapped(instr.results));
      } else {
        for (Row& row : rows_) row.append(instr);
      }
    }
  }

 private:
  bool varies(ir::Value value) const { return uniformity_.varies_along(value, kY); }

  void append_loop(const ir::Instr& loop) {
    const ir::Block& body = loop.blocks[0];
    const auto step = [&](const ir::Values& carried) {
      deal(body.params, carried);
      append(body, &loop);
      return collect(body.yields, body.params);
    };
    deal(loop.results, builder_.loop(collect(loop.args, body.params), step));
  }

  void append_if(const ir::Instr& branch) {
    const auto arm = [&](size_t which) {
      append(branch.blocks[which]);
      return collect(branch.blocks[which].yields, branch.results);
    };
    deal(branch.results,
         builder_.branch(
             rows_[0].mapped(branch.args[0]), [&] { return arm(0); }, [&] { return arm(1); }));
  }

  // A value that enters or leaves a block does so once for each row if what it becomes varies.
  ir::Values collect(std::span<const ir::Value> from, const ir::Values& to) const {
    ir::Values all;
    for (size_t i = 0; i < to.size(); i++) {
      const size_t count = varies(to[i]) ? rows_.size() : 1;
      for (size_t row = 0; row < count; row++) all.push_back(rows_[row].mapped(from[i]));
    }
    return all;
  }

  void deal(const ir::Values& to, const ir::Values& collected) {
    size_t next = 0;
    for (const ir::Value value : to) {
      for (size_t row = 0; row < rows_.size(); row++) {
        rows_[row].bind({value}, {collected[next + (varies(value) ? row : 0)]});
      }
      next += varies(value) ? rows_.size() : 1;
    }
  }

  ir::Uniformity uniformity_;
  ir::Builder& builder_;
  std::deque<Row> rows_;
};

bool is_worth_sharing(const ir::Instr& loop, const ir::Uniformity& uniformity) {
  uint32_t all = 0;
  uint32_t shared = 0;
  ir::walk(loop.blocks[0], [&](const ir::Instr& instr) {
    if (instr.results.empty() || !instr.blocks.empty()) return;
    // Scalar arithmetic runs beside the vectors' and costs little.
    if (instr.op != Op::Gather && !uniformity.varies_along(instr.result(), 0)) return;
    all += ir::info(instr.op).cost;
    if (!uniformity.varies_along(instr.result(), kY)) shared += ir::info(instr.op).cost;
  });
  return shared > 0 && shared * kLeastSharedPart >= all;
}

// Those that each row needs to itself: what it carries, and one for what it loads.
uint32_t carrying_registers(const ir::Instr& loop, const ir::Uniformity& uniformity, uint32_t lanes,
                            const InstructionSet& instructions) {
  uint32_t registers = 1;
  for (const ir::Value value : loop.blocks[0].params) {
    if (!uniformity.varies_along(value, kY)) continue;
    const uint32_t bytes = uniformity.varies_along(value, 0) ? lanes * ir::size_of(value.type) : 0;
    registers += std::max(bytes / instructions.vector_bytes, 1U);
  }
  return registers;
}

}  // namespace

uint32_t best_height(const ir::Kernel& kernel, uint32_t lanes, const InstructionSet& instructions) {
  const auto is_private = [](const ir::Array& array) { return array.space == ir::Space::Private; };
  if (kernel.reduction || kernel.group_size != 0 || std::ranges::any_of(kernel.arrays, is_private))
    return 1;
  const ir::Uniformity uniformity(kernel);
  bool has_rows = false;
  bool shares = false;
  bool forbids = false;
  uint32_t instrs = 0;
  uint32_t registers = 1;
  ir::walk(kernel.body, [&](const ir::Instr& instr) {
    instrs++;
    has_rows |= instr.op == Op::Position && instr.field == kY;
    const ir::Effect effect = ir::info(instr.op).effect;
    forbids |=
        instr.op == Op::ScatterRead || (effect == ir::Effect::Mutates && instr.op != Op::Write);
    if (instr.op != Op::Loop) return;
    forbids |= (uniformity.exit_axes(instr) & kAlongXOrY) != 0;
    shares |= is_worth_sharing(instr, uniformity);
    registers = std::max(registers, carrying_registers(instr, uniformity, lanes, instructions));
  });
  if (!has_rows || !shares || forbids) return 1;
  const uint32_t available = instructions.registers - kSharedRegisters;
  return std::clamp(std::min(available / registers, kMaxStackedInstrs / instrs), 1U, kMaxHeight);
}

ir::Kernel stack_rows(const ir::Kernel& kernel, uint32_t height) {
  ir::Kernel stacked = ir::without_code(kernel);
  for (uint32_t row = 1; row < height; row++) {
    stacked.params.insert(stacked.params.end(), kernel.params.begin(), kernel.params.end());
  }
  ir::Builder builder(stacked);
  Stacker(kernel, builder, height).append(kernel.body);
  return stacked;
}

}  // namespace freshet::backend::cpu
