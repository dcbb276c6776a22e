#include "plan/lifting.h"

#include <algorithm>

#include "ir/simplify.h"

namespace freshet::plan {
namespace {

constexpr uint32_t kMaxSparseWrites = 8;  // the faces of a cube, and two sources

bool is_map(const Routine& routine) { return routine.can_be_spliced() && !routine.reduces; }

ir::Kernel copying_kernel(const ir::Layout& layout) {
  ir::Kernel kernel{.name = "copy"};
  const uint32_t from = kernel.add_param({"from", ir::Role::Input, layout});
  const uint32_t to = kernel.add_param({"to", ir::Role::Output, layout});
  ir::Builder builder(kernel);
  for (uint32_t field = 0; field < layout.fields.size(); field++) {
    builder.write(to, field, builder.read(from, field));
  }
  return kernel;
}

}  // namespace

void Lifting::run(Draft& draft) {
  makers_.assign(draft.value_count(), {});
  totals_.begin(draft);
  const DomainTotals::IsMade is_made = [&](uint32_t value) {
    return makers_[value].routine != nullptr;
  };
  for (Call& call : draft.calls) {
    uint32_t sparse_writes = 0;
    if (const Use* output = partial_output(draft, call)) {
      const graph::View written = draft.graph().views[output->view];
      const Maker& maker = makers_[output->reads];
      const bool is_dense = 2 * written.box.shape.count() >= written.whole_shape().count();
      const bool rides_along = maker.routine != nullptr && maker.sparse_writes < kMaxSparseWrites;
      const Routine* routine = is_dense || rides_along ? code_of(draft, call) : nullptr;
      if (routine != nullptr) {
        call = lifted(draft, call, *routine, written);
        call.lift = is_dense ? Call::Lift::Dense : Call::Lift::Sparse;
        sparse_writes = is_dense ? 0 : maker.sparse_writes + 1;
      }
    } else if (const std::optional<graph::View> read = totals_.prepare(draft, call, is_made)) {
      call = lifted(draft, call, *call.routine, *read);
      call.lift = Call::Lift::Dense;
    }
    const std::span<const Use> uses = draft.uses_of(call);
    for (uint32_t port = 0; port < uses.size() && is_map(*call.routine); port++) {
      if (!uses[port].makes_value() || uses[port].view != kNone) continue;
      if (call.routine->ports[port].role != ir::Role::Output) continue;
      makers_[uses[port].writes] = {call.routine, port, sparse_writes};
    }
  }
  std::erase_if(draft.calls, [](const Call& call) { return call.member_count == 0; });
}

// The first, if all its outputs are one box of large streams of one shape.
const Use* Lifting::partial_output(const Draft& draft, const Call& call) const {
  if (!is_map(*call.routine) && !call.routine->is_copy()) return nullptr;
  const graph::Graph& graph = draft.graph();
  const Use* first = nullptr;
  const Port* port = call.routine->ports.data();
  for (const Use& use : draft.uses_of(call)) {
    if (port++->role == ir::Role::Scatter || use.is_in_place()) return nullptr;
    if (use.view != kNone && std::ranges::max(graph.views[use.view].whole) > INT32_MAX)
      return nullptr;
    if (use.writes == kNone) continue;
    if (first == nullptr) first = &use;
    if (!graph.is_partial(use) || graph.views[use.view] != graph.views[first->view]) return nullptr;
  }
  const bool is_large =
      first != nullptr && graph.views[first->view].whole_shape().count() > kMaxBatchedInstances;
  return is_large ? first : nullptr;
}

// A copy knows only bytes, so it borrows its element type from the map that made either side.
const Routine* Lifting::code_of(const Draft& draft, const Call& call) {
  if (!call.routine->is_copy()) return call.routine;
  for (const Use& use : draft.uses_of(call)) {
    const Maker& maker = makers_[use.reads];
    if (maker.routine == nullptr || maker.routine->is_fast()) continue;
    const auto is_made = [&](const ir::Param& param) {
      return param.role == ir::Role::Output && param.binding == maker.port;
    };
    const uint32_t layout = maker.routine->ports[maker.port].layout;
    if (!copiers_.contains(layout)) {
      copiers_.emplace(
          layout,
          copying_kernel(std::ranges::find_if(maker.routine->code()->params, is_made)->layout));
    }
    return &copiers_.at(layout);
  }
  return nullptr;
}

Call Lifting::lifted(Draft& draft, const Call& call, const Routine& routine,
                     const graph::View& written) {
  const Shape whole = written.whole_shape();
  const auto add_box = [&](const ir::Box& box) {
    draft.add_literal(ir::BoxScalar{box.origin, box.shape.extents});
  };
  draft.add_scalars(call.first_word, routine.scalar_words);
  add_box(written.box);
  for (uint32_t axis = 0; axis < ir::kMaxRank; axis++) {
    lifting_.is_cut[axis] = written.box.shape.extents[axis] != whole.extents[axis];
  }
  lifting_.operands.clear();
  uses_.clear();
  const std::span<const Use> uses = draft.uses_of(call);
  // Views of one value become one stencil.
  const auto are_twins = [&](uint32_t a, uint32_t b) {
    const auto whole_of = [&](uint32_t port) {
      return draft.graph().view_of(call, uses[port]).whole_shape();
    };
    return a != b && uses[a].reads == uses[b].reads && whole_of(a) == whole_of(b) &&
           routine.ports[a].role == ir::Role::Input && routine.ports[b].role == ir::Role::Input &&
           routine.ports[a].layout == routine.ports[b].layout;
  };
  for (uint32_t number = 0; number < uses.size(); number++) {
    const Use use = uses[number];
    const Port& port = routine.ports[number];
    const graph::View view = draft.graph().view_of(call, use);
    uint32_t twin = 0;
    while (twin < uses.size() && !are_twins(twin, number)) twin++;
    const bool is_aligned =
        view.whole == written.whole && view.box.origin == written.box.origin && twin == uses.size();
    ir::Lifting::Operand& operand = lifting_.operands.emplace_back();
    operand.is_moved = use.reads != kNone && port.role != ir::Role::Target &&
                       (port.is_positional() ? !is_aligned : !view.is_whole());
    if (!operand.is_moved) {
      uses_.push_back(
          {use.reads, use.writes, port.is_positional() ? kNone : draft.add_view(view, whole)});
      continue;
    }
    add_box(view.box);
    operand.rank = std::max(port.rank, view.box.shape.rank);
    if (twin < number) operand.twin = twin;
    uses_.push_back(operand.twin
                        ? Use{}
                        : Use{use.reads, kNone,
                              draft.add_view(graph::View::of_all(view.whole_shape()), whole)});
  }
  auto found = routines_.find({routine.id, lifting_});
  if (found == routines_.end()) {
    found = routines_
                .emplace(std::pair(routine.id, lifting_),
                         ir::simplify(ir::lift(*routine.code(), lifting_)))
                .first;
  }
  Call result = draft.add_node(found->second, whole, uses_);
  result.first_member = call.first_member;
  result.member_count = call.member_count;
  result.lifted_from = call.node;
  return result;
}

}  // namespace freshet::plan
