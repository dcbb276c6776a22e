#include "plan/stencils.h"

#include <algorithm>
#include <set>

namespace freshet::plan {
namespace {

constexpr size_t kMaxRememberedCalls = 256;
constexpr size_t kMaxForms = 16;  // offsets that follow a scalar must not compile without end

SweepStage summarise(const Routine& routine) {
  SweepStage summary{.has_loop = routine.has_loop};
  std::set<uint32_t> shared;
  uint32_t read_bytes = 0;
  ir::walk(*routine.code(), [&](const ir::Instr& instr) {
    if (instr.op == ir::Op::Read) {
      read_bytes += ir::size_of(instr.result().type);
    } else if (instr.op == ir::Op::Write) {
      summary.written_bytes += ir::size_of(instr.args[0].type);
    } else if (instr.op != ir::Op::Neighbour) {
      summary.cost += ir::info(instr.op).cost;
      if (!instr.args.empty() && instr.args[0].type == ir::Type::F64)
        summary.double_cost += ir::info(instr.op).cost;
    } else {
      summary.neighbours++;
      summary.looks_diagonally |= ir::Offset::of(instr).is_diagonal();
      const ir::Value seen = instr.args[0];
      if (shared.insert(seen.id).second) summary.stencil_bytes += ir::size_of(seen.type);
      for (uint32_t axis = 0; axis < ir::kMaxRank; axis++) {
        const int8_t step = ir::Offset::of(instr).steps[axis];
        uint32_t& reach = step < 0 ? summary.before[axis] : summary.after[axis];
        reach = std::max<uint32_t>(reach, std::abs(step));
      }
    }
  });
  summary.private_bytes = read_bytes - summary.stencil_bytes;
  return summary;
}

void append(std::vector<std::byte>& key, const void* data, size_t bytes) {
  key.insert(key.end(), static_cast<const std::byte*>(data),
             static_cast<const std::byte*>(data) + bytes);
}

}  // namespace

Stencils::Study::Study(const Routine& routine)
    : footprints(*routine.code()), plain{&routine, summarise(routine)} {}

const Stage& Stencils::stage_of(const Window& window, uint32_t call) {
  if (by_call_[call] == nullptr) by_call_[call] = &find(window, window.calls[call]);
  return *by_call_[call];
}

const Stage& Stencils::find(const Window& window, const Call& call) {
  Study& study = studies_.try_emplace(call.routine, *call.routine).first->second;
  ir::CallFacts facts{call.space.extents, 0, window.scalars.data() + call.first_scalar};
  const std::span<const Access> accesses = window.accesses_of(call);
  for (size_t port = 0; port < std::min<size_t>(accesses.size(), 64); port++) {
    facts.congruent |= uint64_t{accesses[port].is_congruent} << port;
  }
  if ((facts.congruent & study.footprints.candidates()) == 0) return study.plain;

  key_.clear();
  append(key_, &facts.extents, sizeof facts.extents);
  append(key_, &facts.congruent, sizeof facts.congruent);
  for (uint32_t slot : study.footprints.deciding_scalars()) {
    const ir::Param& param = call.routine->code()->params[slot];
    append(key_, facts.scalars + param.binding, param.layout.size);
  }
  if (const auto known = study.by_facts.find(key_); known != study.by_facts.end()) {
    return *known->second;
  }
  if (study.by_facts.size() == kMaxRememberedCalls) {
    // For a small call, looking costs more than a sweep could save.
    if (call.routine->is_batchable(call.space)) return study.plain;
    study.by_facts.clear();
  }

  const ir::Footprints::Offsets offsets = study.footprints.offsets(facts);
  auto form = study.forms.find(offsets);
  const auto is_near = [](uint64_t offset) { return offset != ir::Footprints::kFar; };
  if (form == study.forms.end() && study.forms.size() < kMaxForms &&
      std::ranges::any_of(offsets, is_near)) {
    form = study.forms.emplace(offsets, Form{Routine(study.footprints.as_stencil(offsets))}).first;
    auto& [routine, stage] = form->second;
    stage = {&routine, summarise(routine)};
  }
  const Stage& stage = form != study.forms.end() ? form->second.stage : study.plain;
  study.by_facts.emplace(key_, &stage);
  return stage;
}

}  // namespace freshet::plan
