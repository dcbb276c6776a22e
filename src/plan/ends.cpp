#include "plan/ends.h"

#include <algorithm>

#include "ir/simplify.h"

namespace freshet::plan {

Shape ends_of(std::span<const Stage> stages, const Shape& rows) {
  const uint32_t slowest = rows.rank - 1;
  uint64_t reach = 0;
  for (const Stage& stage : stages)
    reach += std::max(stage.halo.before[slowest], stage.halo.after[slowest]);
  const uint64_t length = 2 * reach * (rows.count() / rows.extents[slowest]);
  return {{static_cast<uint32_t>(std::min(length, rows.count())), 2, 1, 1}, 2};
}

// A stored line's ends are two rows of it, if rows are taken to be as long as the gap.
Use Ends::reading(Draft& draft, uint32_t value) const {
  if (const auto made = temporaries_.find(value); made != temporaries_.end()) return {made->second};
  return {.reads = value,
          .view = draft.add_view({{.shape = space_}, {scalar_.gap, 2, 1, 1}}, space_)};
}

void Ends::add_prelude(Draft& draft, std::span<const uint32_t> calls, std::span<const Form> forms,
                       const Shape& ends, Task& task) {
  space_ = ends;
  scalar_ = {static_cast<uint32_t>(forms[0].space.count() - ends.extents[0]), ends.extents[0] / 2};
  temporaries_.clear();
  task.first_prelude = draft.graph().nodes.size();
  task.prelude_count = calls.size();
  for (size_t i = 0; i < calls.size(); i++) {
    const Call& call = draft.calls[calls[i]];
    const uint64_t near = forms[i].near;
    std::vector<Use> uses;
    std::vector<Use> old_contents;
    for (const Use& use : draft.uses_of(call)) {
      const Port& port = call.routine->ports[uses.size()];
      if (use.writes != kNone) {
        if (use.reads != kNone) old_contents.push_back(reading(draft, use.reads));
        temporaries_[use.writes] = draft.add_temporary({ends, port.element_bytes});
        uses.push_back({.writes = temporaries_[use.writes]});
      } else if (port.is_positional() || (uses.size() < 64 && (near >> uses.size() & 1) != 0)) {
        uses.push_back(use.reads != kNone ? reading(draft, use.reads) : Use());
      } else {
        uses.push_back({use.reads, kNone, draft.add_view(draft.graph().view_of(call, use), ends)});
      }
    }
    uses.insert(uses.end(), old_contents.begin(), old_contents.end());
    auto found = routines_.find({call.routine->id, near});
    if (found == routines_.end()) {
      const ir::Kernel code = ir::over_both_ends(*call.routine->code(), near);
      found = routines_.emplace(std::pair(call.routine->id, near), ir::simplify(code)).first;
    }
    draft.add_scalars(call.first_word, call.routine->scalar_words);
    draft.add_literal(scalar_);
    draft.add_node(found->second, ends, uses);
  }
}

Call Ends::add_sweep(Draft& draft, const Call& sweep, const Routine& keeping) {
  const std::span<const Use> own = draft.uses_of(sweep);
  std::vector<Use> uses(own.begin(), own.end());
  for (const Use& use : own) {
    if (use.writes == kNone) continue;
    uses.push_back({temporaries_.at(use.writes), kNone,
                    draft.add_view(graph::View::of_all(space_), sweep.space)});
  }
  draft.add_scalars(sweep.first_word, sweep.routine->scalar_words);
  draft.add_literal(scalar_);
  return draft.add_node(keeping, sweep.space, uses);
}

}  // namespace freshet::plan
