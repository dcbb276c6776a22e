#include "ir/passes/ends.h"

#include <map>

#include "ir/passes/factor.h"
#include "ir/rewriter.h"
#include "ir/usage.h"

namespace freshet::ir {
namespace {

constexpr uint32_t kGapField = 0;
constexpr uint32_t kKeptField = 1;

uint32_t add_ends_param(Kernel& kernel) {
  return kernel.add_param({"ends", Role::Scalar, Layout::of(Type::I32, 2)});
}

class EndsRunner : public Rewriter {
 public:
  EndsRunner(const Kernel& source, Builder& builder, uint64_t near)
      : Rewriter(source, builder), near_(near), ends_(add_ends_param(builder.kernel())) {
    const std::vector<Usage> usage = usage_of(source);
    for (uint32_t slot = 0; slot < source.params.size(); slot++) {
      Param param = source.params[slot];
      if (is_near(slot)) builder.kernel().params[slot].rank = 2;
      if (param.role != Role::Output || !usage[slot].writes || !usage[slot].reads) continue;
      param.role = Role::Input;
      old_[slot] = builder.kernel().add_param(std::move(param));
    }
  }

  void run() {
    copy_block(source().body);
    for (const auto& [slot, old] : old_) {
      for (uint32_t field = 0; field < source().params[slot].layout.fields.size(); field++) {
        written_.try_emplace({slot, field}, builder().read(old, field));
      }
    }
    for (const auto& [place, value] : written_) builder().write(place.first, place.second, value);
  }

 protected:
  Values rewrite(const Instr& instr) override {
    Builder& b = builder();
    if (instr.op == Op::Write) {
      written_[{instr.slot, instr.field}] = mapped(instr.args[0]);
      return {};
    }
    if (instr.op == Op::Read && old_.contains(instr.slot)) return copy(instr, old_[instr.slot]);
    if (instr.op == Op::Position) {
      return {instr.field == 0 ? b.add(b.position(0), skipped()) : b.integer(Type::I32, 0)};
    }
    if (instr.op == Op::SpaceExtent || (instr.op == Op::Extent && is_near(instr.slot))) {
      if (instr.field != 0) return {b.integer(Type::I32, 1)};
      return {b.add(b.space_extent(0), b.scalar(ends_, kGapField))};
    }
    if (instr.op != Op::Gather || !is_near(instr.slot)) return copy(instr, instr.slot);
    const Value index = b.sub(b.convert(Type::I32, mapped(instr.args[0])), skipped());
    return {b.gather(instr.slot, instr.field, {index, b.position(1)})};
  }

 private:
  bool is_near(uint32_t slot) const {
    const Param& param = source().params[slot];
    return param.role == Role::Gather && param.binding < 64 && (near_ >> param.binding & 1) != 0;
  }
  Value skipped() {
    return builder().mul(builder().position(1), builder().scalar(ends_, kGapField));
  }

  uint64_t near_;
  uint32_t ends_;
  std::map<uint32_t, uint32_t> old_;                        // by an Output's slot
  std::map<std::pair<uint32_t, uint32_t>, Value> written_;  // by slot and field
};

class EndsKeeper : public Rewriter {
 public:
  EndsKeeper(const Kernel& source, Builder& builder, uint32_t rank)
      : Rewriter(source, builder), rank_(rank), ends_(add_ends_param(builder.kernel())) {
    for (uint32_t slot = 0; slot < source.params.size(); slot++) {
      const Param& param = source.params[slot];
      if (param.role != Role::Output) continue;
      kept_[slot] = builder.kernel().add_param({param.name, Role::Gather, param.layout, 2});
    }
  }

  void run() {
    Builder& b = builder();
    copy_block(source().body);
    // The ends are whole rows or planes, so one test serves all of one.
    const uint32_t slowest = rank_ - 1;
    const Value start = b.mul(b.position(slowest), flat_extent(b, 0, slowest));
    const Value kept = b.scalar(ends_, kKeptField);
    const Value gap = b.scalar(ends_, kGapField);
    const Value is_second = b.apply(Op::Le, {b.add(gap, kept), start});
    const Value is_kept = b.apply(Op::Or, {b.less(start, kept), is_second});
    for (const auto& [slot, fields] : written_) {
      const auto from_ends = [&] {
        const Value end = b.convert(Type::I32, is_second);
        const Values indices = {b.sub(flat_position(b, 0, rank_), b.mul(end, gap)), end};
        Values element;
        for (uint32_t i = 0; i < fields.size(); i++)
          element.push_back(b.gather(kept_[slot], i, indices));
        return element;
      };
      const Values element = b.branch(is_kept, from_ends, [&] { return fields; });
      for (uint32_t field = 0; field < element.size(); field++)
        b.write(slot, field, element[field]);
    }
  }

 protected:
  Values rewrite(const Instr& instr) override {
    if (instr.op != Op::Write) return copy(instr, instr.slot);
    Values& fields = written_[instr.slot];
    fields.resize(source().params[instr.slot].layout.fields.size());
    fields[instr.field] = mapped(instr.args[0]);
    return {};
  }

 private:
  uint32_t rank_;
  uint32_t ends_;
  std::map<uint32_t, uint32_t> kept_;  // by an Output's slot
  std::map<uint32_t, Values> written_;
};

}  // namespace

Kernel over_both_ends(const Kernel& kernel, uint64_t near) {
  Kernel ends = without_code(kernel);
  Builder builder(ends);
  EndsRunner(kernel, builder, near).run();
  return ends;
}

Kernel with_ends_kept(const Kernel& sweep, uint32_t rank) {
  Kernel patched = without_code(sweep);
  Builder builder(patched);
  EndsKeeper(sweep, builder, rank).run();
  return patched;
}

}  // namespace freshet::ir
