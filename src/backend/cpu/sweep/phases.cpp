#include "backend/cpu/sweep/phases.h"

#include <algorithm>
#include <map>

#include "backend/cpu/sweep/storage.h"
#include "backend/cpu/sweep/strands.h"
#include "ir/rewriter.h"
#include "ir/splice.h"

namespace freshet::backend::cpu {
namespace {

using ir::Op;

ir::Type stored_type(ir::Type type) { return type == ir::Type::Bool ? ir::Type::U8 : type; }

// What the phases written so far, which are the later ones, want of the earlier ones.
struct Demands {
  std::map<uint32_t, uint32_t> plane_of;  // by the value's id
  std::vector<Plane> planes;
  std::vector<ir::Halo> halos;  // by plane
};

// Parameters and repeated values appear where they are first used, so that the code owes nothing
// to the phase's place in the sweep.
class PhaseWriter : private ir::Rewriter {
 public:
  PhaseWriter(const ir::Kernel& sweep, const Depths& depths, Demands& demands, Phase& phase,
              ir::Builder& builder, bool wraps_x)
      : Rewriter(sweep, builder),
        depths_(depths),
        demands_(demands),
        phase_(phase),
        wraps_x_(wraps_x) {}

  void write(const Strand& strand) {
    ir::Values made;
    for (const ir::Instr* instr : strand) {
      for (const ir::Value result : instr->results) {
        const auto plane = demands_.plane_of.find(result.id);
        if (plane == demands_.plane_of.end()) continue;
        made.push_back(result);
        phase_.made.push_back(plane->second);
        phase_.halo.include(demands_.halos[plane->second]);
      }
    }
    for (const ir::Instr* instr : strand) {
      if (!depths_.is_repeated(*instr)) append(*instr);
    }
    ir::Values stored;
    for (const ir::Value value : made) {
      provide(value);
      stored.push_back(as(stored_type(value.type), mapped(value)));
    }
    for (size_t i = 0; i < stored.size(); i++) {
      builder().write(add_plane(phase_.made[i], ir::Role::Output, stored[i].type), 0, stored[i]);
    }
  }

  // For a source that is only the combination of one target.
  void write_fold(std::span<const ir::Value> terms, bool commutes) {
    ir::Kernel& kernel = phase_.kernel;
    const ir::Reduction& own = *source().reduction;
    for (const ir::Value term : terms) kernel.body.yields.push_back(look_at(term, {}));
    kernel.reduction = {{param_slot(own.target())}, detached_copy(own.combine), commutes};
  }

 private:
  ir::Values rewrite(const ir::Instr& instr) override {
    switch (instr.op) {
      case Op::Neighbour: return {look_at(instr.args[0], ir::Offset::of(instr))};
      case Op::Position:
      case Op::InputPosition: return {position(instr.field)};
      case Op::Write:
        phase_.moves_streams = true;
        builder().write(param_slot(instr.slot), instr.field, look_at(instr.args[0], {}));
        return {};
      case Op::Read: phase_.moves_streams = true; [[fallthrough]];
      case Op::Scalar:
      case Op::Extent:
      case Op::Gather: return copy(instr, param_slot(instr.slot));
      case Op::ArrayLoad:
      case Op::ArrayStore: return copy(instr, array_slot(instr.slot));
      default: return copy(instr, instr.slot);
    }
  }

  void append(const ir::Instr& original) {
    ir::Instr instr = original;
    // Simplifying put the older operand first, and a constant is the younger only in the first
    // step.
    if (ir::info(instr.op).commutative && is_known(instr.args[0]) && !is_known(instr.args[1])) {
      std::swap(instr.args[0], instr.args[1]);
    }
    if (instr.op != Op::Neighbour && instr.op != Op::Write) {
      const ir::Values& inputs = instr.blocks.empty() ? instr.args : depths_.inputs_of(original);
      for (const ir::Value input : inputs) provide(input);
    }
    bind(instr.results, rewrite(instr));
  }

  // From the position and the call alone.
  bool is_known(ir::Value value) const {
    const ir::Instr& definition = depths_.definition(value);
    return definition.op != Op::Neighbour && depths_.is_repeated(definition);
  }

  void provide(ir::Value value) {
    if (mapped(value)) return;
    const ir::Instr& definition = depths_.definition(value);
    if (depths_.is_repeated(definition)) return append(definition);
    bind({value}, {look_at(value, {})});
  }

  // Loads the value from its plane.
  ir::Value look_at(ir::Value value, const ir::Offset& offset) {
    const ir::Type type = stored_type(value.type);
    const auto [entry, is_new] = demands_.plane_of.emplace(value.id, demands_.planes.size());
    const uint32_t plane = entry->second;
    if (is_new) {
      demands_.planes.push_back({ir::size_of(type)});
      demands_.halos.emplace_back();
    }
    const ir::Halo seen = ir::Halo::of(offset);
    demands_.planes[plane].padding.include(seen);
    demands_.halos[plane].include(phase_.halo + seen);

    ir::Value& read = reads_[plane];
    if (!read) read = builder().read(add_plane(plane, ir::Role::Input, type), 0);
    if (seen == ir::Halo{}) return as(value.type, read);
    const ir::Instr neighbour{.op = Op::Neighbour, .bits = offset.bits(), .args = {read}};
    return as(value.type, builder().emit(neighbour, type));
  }

  ir::Value position(uint32_t axis) {
    ir::Builder& b = builder();
    if (axis != 0 || !wraps_x_) return b.position(axis);
    // Before the edge, the difference is negative and so the larger.
    const ir::Value x = as(ir::Type::U32, b.position(0));
    const ir::Value past_edge = b.sub(x, as(ir::Type::U32, b.space_extent(0)));
    return as(ir::Type::I32, b.apply(Op::Min, {x, past_edge}));
  }

  ir::Value as(ir::Type type, ir::Value value) {
    return value.type == type ? value : builder().convert(type, value);
  }

  uint32_t add_plane(uint32_t plane, ir::Role role, ir::Type type) {
    phase_.operands.push_back({true, plane});
    return phase_.kernel.add_param({.name = "plane", .role = role, .layout = ir::Layout::of(type)});
  }

  uint32_t param_slot(uint32_t slot) {
    const auto [entry, is_new] = params_.emplace(slot, phase_.kernel.params.size());
    if (!is_new) return entry->second;
    const ir::Param& param = source().params[slot];
    if (param.role == ir::Role::Scalar) {
      phase_.scalars.push_back({param.binding, phase_.kernel.scalar_bytes, param.layout.size});
    } else {
      phase_.operands.push_back({false, param.binding});
    }
    return phase_.kernel.add_param(param);
  }

  uint32_t array_slot(uint32_t slot) {
    const auto [entry, is_new] = arrays_.emplace(slot, phase_.kernel.arrays.size());
    return is_new ? phase_.kernel.add_array(source().arrays[slot]) : entry->second;
  }

  const Depths& depths_;
  Demands& demands_;
  Phase& phase_;
  bool wraps_x_;
  std::map<uint32_t, ir::Value> reads_;  // by plane
  std::map<uint32_t, uint32_t> params_;  // the phase's slot for each of the sweep's
  std::map<uint32_t, uint32_t> arrays_;
};

// Which axes have a Neighbour that wraps, or one that does not.
std::array<bool, kSweepRank> axes_that(bool wrap, const ir::Kernel& sweep) {
  std::array<bool, kSweepRank> axes = {};
  for (const ir::Instr& instr : sweep.body.instrs) {
    if (instr.op != Op::Neighbour) continue;
    const ir::Offset offset = ir::Offset::of(instr);
    for (uint32_t axis = 0; axis < kSweepRank; axis++) {
      axes[axis] |= offset.steps[axis] != 0 && offset.wraps[axis] == wrap;
    }
  }
  return axes;
}

// So that what the terms need is found as it is for outputs.
ir::Kernel with_terms_written(ir::Kernel sweep) {
  if (!sweep.reduction) return sweep;
  auto term = sweep.body.yields.begin();
  for (const uint32_t target : sweep.reduction->targets) {
    for (uint32_t field = 0; field < sweep.params[target].layout.fields.size(); field++)
      sweep.body.instrs.push_back(
          {.op = Op::Write, .slot = target, .field = field, .args = {*term++}});
  }
  return sweep;
}

Phase empty_phase(const ir::Kernel& sweep) {
  return {.kernel = {.name = sweep.name, .float_mode = sweep.float_mode, .files = sweep.files}};
}

std::vector<Phase> folds_of(const ir::Kernel& sweep, const Depths& depths, Demands& demands) {
  std::vector<Phase> folds;
  for (std::span terms(sweep.body.yields); !terms.empty();) {
    const ir::Kernel combination = ir::combination_for(sweep, folds.size());
    const size_t fields = combination.reduction->combine.yields.size();
    Phase& phase = folds.emplace_back(empty_phase(sweep));
    ir::Builder builder(phase.kernel);
    PhaseWriter(combination, depths, demands, phase, builder, false)
        .write_fold(terms.first(fields), sweep.reduction->commutative);
    terms = terms.subspan(fields);
  }
  return folds;
}

void insert_fold(Phase fold, std::vector<Phase>& phases) {
  const auto makes_term = [&](const Phase& phase) {
    return std::ranges::any_of(fold.operands, [&](Phase::Operand operand) {
      return operand.is_plane && std::ranges::count(phase.made, operand.index) > 0;
    });
  };
  const auto maker = std::find_if(phases.rbegin(), phases.rend(), makes_term);
  phases.insert(maker.base(), std::move(fold));
}

}  // namespace

Pipeline split_into_phases(const ir::Kernel& sweep) {
  Pipeline pipeline{.wraps = axes_that(true, sweep)};
  const std::array<bool, kSweepRank> stops = axes_that(false, sweep);
  for (uint32_t axis = 0; axis < kSweepRank; axis++) {
    // What lies past an edge can be only one thing.
    if (pipeline.wraps[axis] && stops[axis]) {
      return split_into_phases(ir::with_wrapping_neighbours(sweep));
    }
  }

  const ir::Kernel writing = with_terms_written(sweep);
  const Depths depths(writing);
  Demands demands;
  std::vector<Phase> folds = folds_of(sweep, depths, demands);
  for (uint32_t depth = 0; depth <= depths.deepest(); depth++) {
    for (const Strand& strand : strands_at(depth, writing, depths)) {
      Phase phase = empty_phase(sweep);
      ir::Builder builder(phase.kernel);
      PhaseWriter(writing, depths, demands, phase, builder, pipeline.wraps[0]).write(strand);
      if (!phase.operands.empty()) pipeline.phases.push_back(std::move(phase));
    }
  }
  std::ranges::reverse(pipeline.phases);
  for (Phase& fold : folds) insert_fold(std::move(fold), pipeline.phases);
  if (sweep.reduction && sweep.reduction->box)
    pipeline.box = sweep.params[*sweep.reduction->box].binding;
  pipeline.planes = std::move(demands.planes);
  assign_storage(pipeline);
  return pipeline;
}

}  // namespace freshet::backend::cpu
