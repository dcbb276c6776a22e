#include "plan/stages.h"

#include <algorithm>
#include <limits>
#include <map>
#include <ranges>

#include "ir/analysis/monoid.h"

namespace freshet::plan {
namespace {

// The models are rough, so a sweep must promise this share of the maps' time, or less.
constexpr double kWorthSweeping = 0.9;
// Few depths mean few kernels, and these divide the step counts that people choose.
constexpr uint32_t kSweepDepths[] = {1, 2, 3, 4, 6, 8, 12, 16, 24, 32};
constexpr size_t kMaxRememberedSweeps = 128;

// A stage that looks at no neighbour is fused with the one before it.
double as_maps(const Estimate& estimate, std::span<const Stage> stages, const ir::Shape& space) {
  double seconds = 0;
  while (!stages.empty()) {
    size_t length = 1;
    while (length < stages.size() && stages[length].neighbours == 0) length++;
    seconds += estimate({stages.first(length), space});
    stages = stages.subspan(length);
  }
  return seconds;
}

bool follows_from(const ir::Instr& instr, const std::vector<bool>& known) {
  return is_pure(instr.op) && instr.op != ir::Op::Read && instr.op != ir::Op::Gather &&
         std::ranges::all_of(instr.args, [&](ir::Value arg) { return known[arg.id]; });
}

// The Neighbours all see one field.
void add_looks(Stage& stage, const std::vector<const ir::Instr*>& neighbours) {
  const uint32_t bytes = ir::size_of(neighbours.front()->result().type);
  ir::Halo halo;
  for (const ir::Instr* neighbour : neighbours) {
    const ir::Offset offset = ir::Offset::of(*neighbour);
    halo.include(ir::Halo::of(offset));
    stage.looks_diagonally |= offset.is_diagonal() && neighbours.size() > 1;
  }
  stage.neighbours += neighbours.size();
  stage.stencil_bytes += bytes;
  stage.halo.include(halo);
  for (uint32_t axis = 0; axis < ir::kMaxStencilRank; axis++) {
    stage.halo_bytes.before[axis] += bytes * halo.before[axis];
    stage.halo_bytes.after[axis] += bytes * halo.after[axis];
  }
}

}  // namespace

Stage stage_of(const graph::Routine& routine) {
  Stage stage{.has_loop = routine.has_loop};
  for (const graph::Port& port : routine.ports) {
    if (routine.is_copy() && port.usage.writes) stage.written_bytes += port.element_bytes;
    if (port.is_positional())
      stage.widest_element = std::max(stage.widest_element, port.element_bytes);
    if (!port.is_positional() && port.usage.reads) stage.gathered_bytes += port.element_bytes;
    if (port.role == ir::Role::Target) stage.reduced_bytes += port.element_bytes;
  }
  if (routine.is_copy()) return stage;
  stage.needs_tree = ir::needs_tree(*routine.code());
  std::map<uint32_t, std::vector<const ir::Instr*>> looks;  // by the field that they see
  uint32_t read_bytes = 0;
  std::vector<bool> ignores_data(routine.code()->value_count);
  ir::walk(*routine.code(), [&](const ir::Instr& instr) {
    if (follows_from(instr, ignores_data)) {
      ignores_data[instr.result().id] = true;
      if (instr.result().type == ir::Type::Bool) stage.test_cost += ir::info(instr.op).cost;
    }
    if (instr.op == ir::Op::Read) {
      read_bytes += ir::size_of(instr.result().type);
    } else if (instr.op == ir::Op::Write) {
      stage.written_bytes += ir::size_of(instr.args[0].type);
    } else if (instr.op != ir::Op::Neighbour) {
      stage.cost += ir::info(instr.op).cost;
      if (!instr.args.empty() && instr.args[0].type == ir::Type::F64)
        stage.double_cost += ir::info(instr.op).cost;
    } else {
      looks[instr.args[0].id].push_back(&instr);
    }
  });
  for (const auto& [field, neighbours] : looks) add_looks(stage, neighbours);
  stage.private_bytes = read_bytes - stage.stencil_bytes;
  return stage;
}

size_t sweep_length(const Estimate& estimate, std::span<const Stage> stages, const ir::Shape& space,
                    double surcharge) {
  const auto swept = [&](std::span<const Stage> run) {
    return estimate({run, space, true}) + surcharge * static_cast<double>(run.size());
  };
  // Nobody knows how long a loop takes, and so what repeating it in the halo would cost.
  stages = stages.first(std::ranges::find(stages, true, &Stage::has_loop) - stages.begin());
  uint32_t depth = 0;
  const auto is_too_deep = [&](const Stage& stage) {
    return stage.neighbours > 0 && depth++ == std::ranges::max(kSweepDepths);
  };
  stages = stages.first(std::ranges::find_if(stages, std::ref(is_too_deep)) - stages.begin());
  size_t best = 1;
  double best_share = std::numeric_limits<double>::infinity();
  // In a loop, the maps would fuse what comes before the first stencil with the turn before.
  const auto opening = std::ranges::find_if(stages, &Stage::neighbours) - stages.begin();
  const double once =
      opening == std::ssize(stages) ? 0 : as_maps(estimate, stages.first(opening), space);
  depth = 0;
  for (size_t length = 1; length <= stages.size(); length++) {
    if (stages[length - 1].neighbours > 0) depth++;
    // A stage that looks at no neighbour would need a launch of its own if it were left behind.
    const bool can_end = length == stages.size() || (stages[length].neighbours > 0 &&
                                                     std::ranges::count(kSweepDepths, depth) > 0);
    if (length == 1 || !can_end) continue;
    const double seconds = swept(stages.first(length));
    const double plainly = as_maps(estimate, stages.first(length), space);
    const double share = seconds / (plainly - once);
    if (seconds > kWorthSweeping * plainly || share > best_share) continue;
    best_share = share;
    best = length;
  }
  if (best == 1 || best == stages.size() || 2 * best < stages.size()) return best;

  // The end of a run may be worth taking along at a worse rate.
  const auto rest = stages.subspan(best);
  const double apart =
      swept(stages.first(best)) + std::min(as_maps(estimate, rest, space), swept(rest));
  return swept(stages) < apart ? stages.size() : best;
}

const Stage& Costs::stage(const graph::Routine& routine) {
  const auto [entry, is_new] = stages_.try_emplace(routine.id);
  if (is_new) entry->second = stage_of(routine);
  return entry->second;
}

double Costs::of_maps(std::span<const Stage> stages, const ir::Shape& space) const {
  return as_maps(estimate_, stages, space);
}

double Costs::of_sweep(std::span<const Stage> stages, const ir::Shape& space) {
  for (const Sweep& known : std::views::reverse(sweeps_)) {
    if (known.space == space && std::ranges::equal(known.stages, stages)) return known.seconds;
  }
  if (sweeps_.size() == kMaxRememberedSweeps) sweeps_.erase(sweeps_.begin());
  sweeps_.push_back({{stages.begin(), stages.end()}, space, estimate_({stages, space, true})});
  return sweeps_.back().seconds;
}

size_t Costs::sweep_length(std::span<const Stage> stages, const ir::Shape& space,
                           double surcharge) {
  const auto remembering = [this](const Group& group) {
    return group.is_sweep ? of_sweep(group.stages, group.space) : estimate_(group);
  };
  return plan::sweep_length(remembering, stages, space, surcharge);
}

}  // namespace freshet::plan
