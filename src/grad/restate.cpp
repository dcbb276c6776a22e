#include "grad/restate.h"

#include <algorithm>
#include <cstring>

#include "ir/passes/lift.h"

namespace freshet::grad {
namespace {

// The box that all the outputs have, if it is most of streams of one shape.
const Operand* dense_output(const Program& program, const Step& call) {
  const Operand* first = nullptr;
  const auto shape_of = [&](const Operand& each) { return program.values[each.writes].form.shape; };
  for (uint32_t port = 0; port < call.operands.size(); port++) {
    const Operand& operand = call.operands[port];
    if (call.code->param(port).role == ir::Role::Scatter) return nullptr;
    if (operand.writes == kNone) continue;
    if (first == nullptr) first = &operand;
    if (operand.box != first->box || shape_of(operand) != shape_of(*first)) return nullptr;
  }
  const ir::Shape whole = shape_of(*first);
  const uint64_t count = first->box.shape.count();
  return count < whole.count() && 2 * count >= whole.count() ? first : nullptr;
}

void append_box(std::vector<uint64_t>& scalars, const ir::Box& box) {
  const ir::BoxScalar scalar{box.origin, box.shape.extents};
  scalars.resize(scalars.size() + sizeof scalar / sizeof(uint64_t));
  std::memcpy(&*(scalars.end() - sizeof scalar / sizeof(uint64_t)), &scalar, sizeof scalar);
}

void restate_lifted(Restatement& restatement, const Operand& output) {
  const Step& call = restatement.call();
  Step lifted = restatement.twin();
  lifted.space = restatement.value(output.writes).form.shape;
  append_box(lifted.scalars, output.box);
  ir::Lifting how;
  Key key{Derived::Lifted, {}};
  for (uint32_t axis = 0; axis < ir::kMaxRank; axis++)
    key.second.push_back(how.is_cut[axis] =
                             output.box.shape.extents[axis] != lifted.space.extents[axis]);
  const auto are_twins = [&](uint32_t a, uint32_t b) {
    return a != b && call.operands[a].reads == call.operands[b].reads &&
           call.code->param(a).role == ir::Role::Input &&
           call.code->param(b).role == ir::Role::Input &&
           call.code->param(a).layout == call.code->param(b).layout;
  };
  for (uint32_t port = 0; port < call.operands.size(); port++) {
    Operand& operand = lifted.operands[port];
    const ir::Param& param = call.code->param(port);
    const bool is_positional = param.role != ir::Role::Gather;
    ir::Lifting::Operand& moved = how.operands.emplace_back();
    if (operand.reads == kNone) {
      if (is_positional) operand.box = {.shape = lifted.space};
    } else {
      const ir::Box whole = restatement.value(operand.reads).form.whole();
      uint32_t twin = 0;
      while (twin < call.operands.size() && !are_twins(twin, port)) twin++;
      const bool is_aligned = whole.shape == lifted.space && twin == call.operands.size() &&
                              operand.box.origin == output.box.origin;
      moved.is_moved = is_positional ? !is_aligned : operand.box != whole;
      if (moved.is_moved) append_box(lifted.scalars, operand.box);
      if (moved.is_moved) moved.rank = std::max(param.rank, whole.shape.rank);
      if (twin < port) moved.twin = twin;
      operand = moved.twin ? Operand{.box = {.shape = lifted.space}}
                           : Operand{operand.reads, operand.writes, whole};
    }
    key.second.insert(key.second.end(), {moved.is_moved, moved.rank, moved.twin.value_or(kNone)});
  }
  lifted.code = &call.code->derive(key, [&] { return ir::lift(call.code->kernel(), how); });
  Step contents = restatement.twin();
  contents.is_constant = true;
  restatement.add(contents);
  restatement.add(lifted);
  restatement.graft(contents, lifted);
}

}  // namespace

std::vector<Step> restated(Program& program, const Step& call, bool is_for_adjoint) {
  Restatement restatement(program, call);
  if (call.code->kernel().reduction) {
    restate_reduction(restatement);
  } else if (const Operand* output = is_for_adjoint ? dense_output(program, call) : nullptr) {
    restate_lifted(restatement, *output);
  } else if (!restate_rereads(restatement)) {
    restate_stores(restatement);
  }
  return std::move(restatement.steps);
}

Step Restatement::twin() {
  Step made = call_;
  for (size_t port = 0; port < made.operands.size(); port++) {
    const uint32_t written = call_.operands[port].writes;
    if (written == kNone) continue;
    const size_t first =
        std::ranges::find(call_.operands, written, &Operand::writes) - call_.operands.begin();
    made.operands[port].writes = first < port
                                     ? made.operands[first].writes
                                     : add_value(value(written).form, value(written).layout);
  }
  return made;
}

Step& Restatement::add(Step step) {
  step.turn = call_.turn;
  step.leaks = call_.leaks;
  return steps.emplace_back(std::move(step));
}

Step& Restatement::add(Step::Kind kind, Code* code, const ir::Shape& space,
                       std::vector<Operand> operands) {
  return add({kind, code, space, std::move(operands)});
}

void Restatement::graft(const Step& contents, const Step& derivative) {
  for (size_t port = 0; port < call_.operands.size(); port++) {
    const uint32_t written = call_.operands[port].writes;
    if (written == kNone ||
        &*std::ranges::find(call_.operands, written, &Operand::writes) != &call_.operands[port]) {
      continue;
    }
    add(Step::Kind::Graft, nullptr, value(written).form.shape,
        {reading(contents.operands[port].writes), writing(written),
         reading(derivative.operands[port].writes)});
  }
}

}  // namespace freshet::grad
