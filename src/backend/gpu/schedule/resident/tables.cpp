#include "backend/gpu/schedule/resident/tables.h"

#include <algorithm>

#include "ir/analysis/bounds.h"
#include "ir/rewriter.h"
#include "support/numbers.h"

namespace freshet::backend::gpu::schedule::resident {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;
using ir::Values;

constexpr int64_t kMaxTableWidth = 8192;

class TableReader : public ir::Rewriter {
 public:
  TableReader(const ir::Kernel& source, ir::Builder& builder, std::span<const Table> tables)
      : Rewriter(source, builder), tables_(tables) {}

 protected:
  Values rewrite(const ir::Instr& instr) override {
    const auto table = std::ranges::find(tables_, instr.slot, &Table::slot);
    if (instr.op != Op::Gather || table == tables_.end()) return copy(instr, instr.slot);
    ir::Builder& b = builder();
    const auto number = [&](int64_t value) { return b.integer(Type::I32, value); };
    Value element = b.convert(Type::I32, mapped(instr.args[0]));
    if (instr.args.size() > 1) {
      const Value y = mapped(instr.args[1]);
      const Value last = b.convert(y.type, b.sub(b.extent(instr.slot, 1), number(1)));
      const Value row = b.apply(Op::Min, {b.apply(Op::Max, {y, b.integer(y.type, 0)}), last});
      element = b.add(b.mul(b.convert(Type::I32, row), number(table->width)), element);
    }
    const auto fields = std::ssize(source().params[instr.slot].layout.fields);
    return {b.array_load(source().arrays.size() + (table - tables_.begin()),
                         b.add(b.mul(element, number(fields)), number(instr.field)))};
  }

 private:
  std::span<const Table> tables_;
};

}  // namespace

std::vector<Table> find_tables(const ir::Kernel& kernel, const Profile& profile) {
  const ir::Bounds bounds(kernel, true);
  std::vector<Table> tables;
  for (const uint32_t slot : profile.tables) {
    const ir::Layout& layout = kernel.params[slot].layout;
    int64_t reach = 0;
    ir::walk(kernel, [&](const ir::Instr& instr) {
      if (instr.op != Op::Gather || instr.slot != slot) return;
      const ir::Interval range = bounds[instr.args[0]];
      reach = std::max(reach, range.low < 0 ? kMaxTableWidth : range.high);
    });
    if (reach < kMaxTableWidth && kernel.params[slot].rank <= 2 &&
        layout == ir::Layout::of(layout.fields[0].type, layout.fields.size())) {
      tables.push_back(
          {slot, round_up(static_cast<uint32_t>(reach + 1), whole_run_length(layout))});
    }
  }
  return tables;
}

TableCopies::TableCopies(const ir::Kernel& source, std::span<const Table> tables, uint32_t rows)
    : kernel_(ir::without_code(source)), tables_(tables), first_array_(source.arrays.size()) {
  for (const auto [slot, width] : tables) {
    const std::vector<ir::Field>& fields = source.params[slot].layout.fields;
    const uint32_t length = (source.params[slot].rank > 1 ? rows : 1) * width * fields.size();
    kernel_.add_array({fields[0].type, length, ir::Space::Shared});
  }
  ir::Builder builder(kernel_);
  TableReader(source, builder, tables).copy_block(source.body);
}

void TableCopies::fill(ThreadFrame& frame) const {
  for (uint32_t i = 0; i < tables_.size(); i++) {
    const Table& table = tables_[i];
    const auto extent = [&](uint32_t axis) {
      return frame.argument(
          {Quantity::Kind::Extent, Type::U32, kernel_.params[table.slot].binding, axis});
    };
    const auto copy_element = [&](Value element) {
      const Value x = frame.with(Op::Rem, element, table.width);
      const Values coordinates = {frame.apply(Op::Min, {x, frame.with(Op::Sub, extent(0), 1)}),
                                  frame.with(Op::Div, element, table.width)};
      const Values fields = load_element(frame, frame.element_at(table.slot, coordinates));
      const Value first =
          frame.with(Op::Mul, frame.convert(Type::I32, element), std::ssize(fields));
      for (uint32_t field = 0; field < fields.size(); field++)
        frame.array_store(first_array_ + i, frame.with(Op::Add, first, field), fields[field]);
    };
    frame.count(frame.thread(Type::U32), frame.with(Op::Mul, extent(1), table.width),
                frame.integer(Type::U32, frame.group_size()), copy_element);
  }
}

}  // namespace freshet::backend::gpu::schedule::resident
