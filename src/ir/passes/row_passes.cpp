#include "ir/passes/row_passes.h"

#include <algorithm>
#include <cstddef>
#include <map>

#include "ir/analysis/row_phases.h"
#include "ir/dead_code.h"
#include "ir/rewriter.h"
#include "ir/simplify.h"

namespace freshet::ir {
namespace {

// What all passes have in common.
struct PassFrame {
  Kernel kernel;  // with no code
  uint32_t place = 0;
  std::vector<std::pair<const Instr*, uint32_t>> results;  // Folds, and their slots
  std::map<uint32_t, uint32_t> held;                       // slots, by value
  std::map<uint32_t, uint32_t> shared;                     // likewise
  std::optional<std::array<AxisMap::Kind, kMaxRank>> reach;
};

// How a result lies in memory is of no matter, but its size decides the order of a fold.
Layout layout_of_fold(const Instr& fold) {
  Layout layout{.size = fold.field, .fields = {}};
  uint32_t offset = 0;
  for (const Value field : fold.args) {
    const uint32_t size = size_of(field.type);
    offset = (offset + size - 1) / size * size;
    layout.fields.push_back({field.type, offset});
    offset += size;
  }
  return layout;
}

class PassWriter : public Rewriter {
 public:
  PassWriter(const Kernel& whole, const PassFrame& frame, Builder& builder, bool is_per_row)
      : Rewriter(whole, builder), frame_(frame), is_per_row_(is_per_row) {
    std::vector<Param>& params = builder.kernel().params;
    for (Param& param : params) {
      if (param.role == Role::Target) param.role = Role::Output;
    }
    for (const auto& [fold, slot] : frame.results) read(slot_for_row(slot), fold->results);
  }

  using Rewriter::detached_copy;

  void take(const Values& values) {
    for (const Value value : values) {
      const auto held = frame_.held.find(value.id);
      read(held != frame_.held.end() ? held->second : slot_for_row(frame_.shared.at(value.id)),
           {value});
    }
  }

  void copy_slice(const Slice& slice) {
    for (const Instr* instr : slice) {
      builder().set_location(instr->location);
      bind(instr->results, rewrite(*instr));
    }
  }

 protected:
  Values rewrite(const Instr& instr) override {
    const auto of_place = [&](size_t offset) {
      return builder().scalar(frame_.place, offset / sizeof(uint32_t) + instr.field);
    };
    if (instr.op == Op::SpaceExtent) return {of_place(offsetof(RowPlace, space))};
    if (instr.op != Op::Position) return copy(instr, instr.slot);
    Value position = builder().position(instr.field);
    if (is_per_row_) position = builder().mul(position, of_place(offsetof(RowPlace, row)));
    return {builder().add(position, of_place(offsetof(RowPlace, origin)))};
  }

 private:
  uint32_t slot_for_row(uint32_t slot) const {
    return is_per_row_ || frame_.reach ? slot : slot + 1;
  }

  void read(uint32_t slot, const Values& fields) {
    builder().kernel().params[slot].role = Role::Input;
    for (uint32_t field = 0; field < fields.size(); field++) {
      bind({fields[field]}, {builder().read(slot, field)});
    }
  }

  const PassFrame& frame_;
  bool is_per_row_;
};

class PassCutter {
 public:
  PassCutter(const Kernel& kernel, std::optional<std::array<AxisMap::Kind, kMaxRank>> reach)
      : kernel_(kernel), phases_(kernel, Holding::Arithmetic) {
    frame_.kernel = without_code(kernel);
    frame_.reach = reach;
    Kernel& common = frame_.kernel;
    frame_.place = common.add_param(
        {"place", Role::Scalar, Layout::of(Type::I32, sizeof(RowPlace) / sizeof(int32_t))});
    const auto add_for_rows = [&](const Layout& layout) {
      const uint32_t slot =
          for_rows_.emplace_back(common.add_param({"of_row", Role::Target, layout}));
      if (!reach) common.add_param({"repeated", Role::Input, layout});
      return slot;
    };
    for (const RowPhase& phase : phases_.phases()) {
      for (const Instr* fold : phase.folds) {
        frame_.results.emplace_back(fold, add_for_rows(layout_of_fold(*fold)));
      }
      for (const Value value : phase.shared) {
        if (!frame_.shared.contains(value.id))
          frame_.shared[value.id] = add_for_rows(Layout::of(value.type));
      }
      for (const Value value : phase.held) {
        frame_.held[value.id] = common.add_param({"held", Role::Output, Layout::of(value.type)});
      }
    }
  }

  RowPasses run() {
    std::ranges::copy_if(frame_.kernel.params, std::back_inserter(result_.operands),
                         [](const Param& param) { return param.role != Role::Scalar; });
    for (const RowPhase& phase : phases_.phases()) {
      if (!phase.shared.empty()) add_shares(phase);
      if (!phase.held.empty()) add_holds(phase);
      for (const Instr* fold : phase.folds) add_fold(phase, *fold);
    }
    if (const RowPhase& last = phases_.phases().back(); !last.instrs.empty()) {
      add(RowPass::Kind::Outputs, [&](Builder&, PassWriter& writer) {
        writer.take(last.given());
        writer.copy_slice(last.instrs);
      });
    }
    if (!phases_.target_writes().empty()) {
      add(RowPass::Kind::Targets, [&](Builder&, PassWriter& writer) {
        writer.copy_slice(phases_.slice_for(phases_.target_writes()));
      });
    }
    return std::move(result_);
  }

 private:
  void add_shares(const RowPhase& phase) {
    add(RowPass::Kind::Targets, [&](Builder& builder, PassWriter& writer) {
      writer.copy_slice(phases_.slice_for({}, phase.shared));
      for (const Value value : phase.shared) {
        builder.write(frame_.shared.at(value.id), 0, writer.mapped(value));
      }
    });
  }

  void add_holds(const RowPhase& phase) {
    add(RowPass::Kind::Holds, [&](Builder& builder, PassWriter& writer) {
      writer.take(phase.given());
      writer.copy_slice(phases_.slice_for({}, phase.held, phase.given()));
      for (const Value value : phase.held) {
        builder.write(frame_.held.at(value.id), 0, writer.mapped(value));
      }
    });
  }

  void add_fold(const RowPhase& phase, const Instr& fold) {
    add(RowPass::Kind::Fold, [&](Builder& builder, PassWriter& writer) {
      Values given = phase.given();
      given.insert(given.end(), phase.held.begin(), phase.held.end());
      writer.take(given);
      writer.copy_slice(phases_.slice_for({}, fold.args, given));
      Kernel& code = builder.kernel();
      code.body.yields = writer.mapped(fold.args);

      Block combine;
      for (const Value param : fold.blocks[0].params)
        combine.params.push_back(code.new_value(param.type));
      builder.inside(combine, [&] {
        writer.copy_slice(phases_.slice_for_combine(fold));
        combine.yields = writer.copy_block(fold.blocks[0], combine.params);
      });
      const uint32_t target =
          std::ranges::find(frame_.results, &fold, &std::pair<const Instr*, uint32_t>::first)
              ->second;
      code.reduction = {{target}, std::move(combine)};
    });
  }

  void add(RowPass::Kind kind, const std::function<void(Builder&, PassWriter&)>& fill) {
    const bool is_per_row = kind == RowPass::Kind::Targets;
    Kernel code = frame_.kernel;
    Builder builder(code);
    PassWriter writer(kernel_, frame_, builder, is_per_row);
    fill(builder, writer);
    remove_dead_code(code);

    std::vector<Resize> resizes;
    for (const uint32_t slot : for_rows_) {
      if (code.reduction && code.reduction->target() == slot) {
        code.params[slot].role = Role::Target;
      } else if (frame_.reach && !is_per_row) {
        Resize& resize = resizes.emplace_back(Resize{slot, kMaxRank, {}});
        for (uint8_t axis = 0; axis < kMaxRank; axis++)
          resize.axes[axis] = {(*frame_.reach)[axis], axis};
      }
    }
    result_.passes.push_back({kind, simplify(resolve_resizes(code, resizes))});
  }

  const Kernel& kernel_;
  RowPhases phases_;
  PassFrame frame_;
  std::vector<uint32_t> for_rows_;  // the slots with an element for each row
  RowPasses result_;
};

}  // namespace

RowPasses row_passes(const Kernel& kernel,
                     std::optional<std::array<AxisMap::Kind, kMaxRank>> reach) {
  return PassCutter(kernel, reach).run();
}

}  // namespace freshet::ir
