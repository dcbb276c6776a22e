#include "plan/legs.h"

#include <algorithm>
#include <utility>

#include "ir/simplify.h"
#include "plan/inlining.h"

namespace freshet::plan {
namespace {

constexpr size_t kMaxRegriddedGathers = 256;

// The instances at the rim of a sweep's tiles run more than once.
bool can_be_stage(const Draft& draft, const Call& call) {
  return call.routine->can_be_spliced() && !call.routine->reduces &&
         std::ranges::none_of(call.routine->ports,
                              [](const Port& port) { return port.role == ir::Role::Scatter; }) &&
         std::ranges::none_of(draft.uses_of(call), &Use::is_in_place);
}

Call with_routine(Call call, const Routine& routine) {
  call.routine = &routine;
  return call;
}

// Gives a look to each gather of the operand, or else to none. Returns which.
template <class LookOf>
bool look_at_all(std::span<const Forms::Gather> gathers, uint32_t operand, ir::Looks& looks,
                 const LookOf& look_of) {
  bool is_near = gathers.size() <= kMaxRegriddedGathers && operand < 64 &&
                 std::ranges::count(gathers, operand, &Forms::Gather::operand) > 0;
  for (size_t i = 0; i < gathers.size() && is_near; i++) {
    if (gathers[i].operand == operand) is_near = (looks[i] = look_of(gathers[i].map)).has_value();
  }
  for (size_t i = 0; i < gathers.size() && !is_near; i++) {
    if (gathers[i].operand == operand) looks[i].reset();
  }
  return is_near;
}

// The same call with its views given as from a finer space.
Call seen_from(Draft& draft, Call call, const Shape& fine) {
  std::vector<Use>& uses = draft.graph().uses;
  const uint32_t first = std::exchange(call.first_use, uses.size());
  for (uint32_t port = 0; port < call.routine->ports.size(); port++) {
    Use use = uses[first + port];
    use.view = draft.add_view(draft.graph().view_of(call, use), fine);
    uses.push_back(use);
  }
  call.space = fine;
  return call;
}

}  // namespace

void Legs::begin(const Draft& draft, const Dependences& dependences) {
  coarser_readers_.clear();
  for (uint32_t number = 0; number < draft.calls.size(); number++) {
    const Call& call = draft.calls[number];
    for (const Use& use : draft.uses_of(call)) {
      if (use.reads == kNone || use.view == kNone) continue;
      const UseSite producer = dependences.value(use.reads).producer;
      if (producer && draft.calls[producer.call].space.count() > call.space.count())
        coarser_readers_.emplace(use.reads, number);
    }
  }
}

void Legs::trim() {
  std::erase_if(spaced_, [](const auto& entry) { return !entry.second.has_code(); });
}

const Leg* Legs::around(Draft& draft, const Dependences& dependences,
                        std::span<const uint32_t> calls, const Run& run,
                        const IsPlaced& is_placed) {
  std::vector<std::pair<uint32_t, uint32_t>> readers;  // values and calls
  for (const uint32_t call : calls) {
    for (const Use& use : draft.uses_of(draft.calls[call])) {
      const auto [first, end] = coarser_readers_.equal_range(use.writes);
      readers.insert(readers.end(), first, end);
    }
  }
  if ((readers.empty() && !run.is_sweep) || !start_from(draft, calls, run)) return nullptr;
  bool differs = false;
  for (size_t i = 0; i < calls.size(); i++) {
    differs |= stretch_inputs(draft, draft.calls[calls[i]], leg_.run.forms[i]) && run.is_sweep;
    leg_.run.stages[i] = leg_.run.forms[i].stage;
  }
  if (readers.empty()) return differs ? &leg_ : nullptr;
  seconds_ = run.is_sweep ? costs_.of_sweep(leg_.run.stages, run.space())
                          : costs_.of_maps(leg_.run.stages, run.space());
  for (const auto& [value, call] : readers)
    differs |= try_to_add(draft, dependences, call, value, is_placed);
  return differs ? &leg_ : nullptr;
}

// False unless the calls can be stages of a sweep over their own space.
bool Legs::start_from(Draft& draft, std::span<const uint32_t> calls, const Run& run) {
  leg_.calls.assign(calls.begin(), calls.end());
  leg_.run = run;
  leg_.run.is_sweep = true;
  leg_.run.stages.resize(calls.size());
  for (size_t i = 0; i < calls.size(); i++) {
    const Call& call = draft.calls[calls[i]];
    if (!can_be_stage(draft, call)) return false;
    Form& form = leg_.run.forms[i];
    if (!run.is_sweep) form = forms_.stencil(draft, call);
    if (form.space != call.space || form.routine->has_loop) return false;
  }
  return true;
}

// Turns the gathers of a prolongation into Reads. False if there are none.
bool Legs::stretch_inputs(Draft& draft, const Call& call, Form& form) {
  ir::Regridding how;
  for (uint32_t port = 0; port < form.routine->ports.size(); port++) {
    const Use use = draft.uses_of(call)[port];
    if (form.routine->ports[port].role != ir::Role::Gather || use.reads == kNone ||
        use.view == kNone) {
      continue;
    }
    const auto grid = ir::Coarsening::between(draft.graph().views[use.view].box.shape.extents,
                                              call.space.extents);
    if (!grid || grid->spacing.is_dense()) continue;
    const auto& gathers = forms_.gathers(draft, with_routine(call, *form.routine));
    how.looks.resize(gathers.size());
    const auto look_of = [&](const ir::AccessMap& map) {
      return ir::prolonging_look(map, grid->spacing);
    };
    if (look_at_all(gathers, port, how.looks, look_of)) how.operands.emplace(port, *grid);
  }
  if (how.operands.empty()) return false;
  form = regridded(*form.routine, how, form);
  return true;
}

std::optional<Form> Legs::restriction(Draft& draft, const Call& call, const Shape& fine) {
  const auto grid = ir::Coarsening::between(call.space.extents, fine.extents);
  if (!grid || grid->spacing.is_dense() || !can_be_stage(draft, call)) return std::nullopt;
  Form form = forms_.stencil(draft, call);  // with its loops unrolled
  if (form.space != call.space || form.routine->has_loop || form.near != 0) return std::nullopt;
  const auto& gathers = forms_.gathers(draft, with_routine(call, *form.routine));
  ir::Regridding how{.space = *grid, .operands = {}, .looks = ir::Looks(gathers.size())};
  const auto look_of = [&](const ir::AccessMap& map) {
    return ir::restricting_look(map, grid->spacing);
  };
  for (uint32_t port = 0; port < call.routine->ports.size(); port++) {
    const Use use = draft.uses_of(call)[port];
    const bool is_partial = draft.graph().is_partial(use);
    if (use.writes != kNone && is_partial) return std::nullopt;
    if (call.routine->ports[port].role != ir::Role::Gather || use.reads == kNone || is_partial)
      continue;
    if (draft.graph().view_of(call, use).whole == fine.extents &&
        look_at_all(gathers, port, how.looks, look_of)) {
      form.near |= uint64_t{1} << port;
    }
  }
  if (form.near == 0) return std::nullopt;
  form.space = fine;
  return regridded(*form.routine, how, form);
}

Form Legs::regridded(const Routine& routine, const ir::Regridding& how, Form form) {
  auto found = regridded_.find({routine.id, how});
  if (found == regridded_.end()) {
    Routine made(ir::simplify(ir::regrid(*routine.code(), how)));
    Stage stage = stage_of(made);
    stage.gathered_bytes = 0;
    found = regridded_.emplace(std::pair(routine.id, how), Regridded{std::move(made), stage}).first;
  }
  form.routine = &found->second.routine;
  form.stage = found->second.stage;
  return form;
}

// It needs nothing that comes later, and of the leg only fine values, which it looks at.
bool Legs::can_follow(const Draft& draft, const Dependences& dependences, uint32_t call,
                      const Form& form, const IsPlaced& is_placed) const {
  const auto is_inside = [&](uint32_t other) {
    return std::ranges::binary_search(leg_.calls, other);
  };
  const auto is_ready = [&](Edge edge) { return is_inside(edge.call) || is_placed(edge.call); };
  if (is_inside(call) || is_placed(call) ||
      !std::ranges::all_of(dependences.edges(call), is_ready) ||
      form.routine->is_fast() != leg_.run.forms.front().routine->is_fast()) {
    return false;
  }
  const std::span<const Use> uses = draft.uses_of(draft.calls[call]);
  for (uint32_t port = 0; port < uses.size(); port++) {
    if (uses[port].reads == kNone) continue;
    const ValueFacts& value = dependences.value(uses[port].reads);
    if (value.is_mutated) return false;
    if (!value.producer || !is_inside(value.producer.call)) continue;
    const Call& producer = draft.calls[value.producer.call];
    if (port >= 64 || (form.near >> port & 1) == 0 || producer.space != form.space ||
        producer.routine->ports[value.producer.port].layout != form.routine->ports[port].layout) {
      return false;
    }
  }
  return true;
}

bool Legs::try_to_add(Draft& draft, const Dependences& dependences, uint32_t call, uint32_t value,
                      const IsPlaced& is_placed) {
  const Shape fine = leg_.run.space();
  const std::optional<Form> form = restriction(draft, draft.calls[call], fine);
  if (!form || !can_follow(draft, dependences, call, *form, is_placed)) return false;
  Leg longer = leg_;
  const auto place = std::ranges::lower_bound(leg_.calls, call) - leg_.calls.begin();
  longer.calls.insert(longer.calls.begin() + place, call);
  longer.run.forms.insert(longer.run.forms.begin() + place, *form);
  longer.run.stages.insert(longer.run.stages.begin() + place, form->stage);
  const auto looks = [](const Form& each) { return each.routine->is_sweep; };
  if (std::ranges::none_of(longer.run.forms, looks)) return false;

  double apart = seconds_ + seconds_with_gathers(draft, forms_, costs_, draft.calls[call]);
  if (const ValueFacts& facts = dependences.value(value);
      facts.readers == 1 && draft.fate(value) <= Fate::Live) {
    const Routine& maker = *draft.calls[facts.producer.call].routine;
    apart += costs_.of_map(Stage{.written_bytes = maker.ports[facts.producer.port].element_bytes},
                           fine) -
             costs_.of_map(Stage{}, fine);
  }
  const double together = costs_.of_sweep(longer.run.stages, fine);
  if (together >= apart) return false;
  leg_ = std::move(longer);
  seconds_ = together;
  return true;
}

std::optional<Call> Legs::merge(Draft& draft, const Dependences& dependences, Fusion& fusion) {
  const Shape& fine = leg_.run.space();
  std::vector<Call> recorded;
  std::map<uint32_t, uint32_t> coarse_views;  // by the value that is made
  for (const uint32_t number : leg_.calls) {
    Call& call = draft.calls[number];
    recorded.push_back(call);
    draft.rely_on_extents(call);
    if (call.space == fine) continue;
    call = seen_from(draft, call, fine);
    for (const Use& use : draft.uses_of(call)) {
      if (use.writes != kNone) coarse_views[use.writes] = use.view;
    }
  }
  std::optional<Call> merged = fusion.merge(draft, dependences, leg_.calls, leg_.run);
  for (size_t i = 0; i < recorded.size(); i++) draft.calls[leg_.calls[i]] = recorded[i];
  if (!merged) return std::nullopt;
  for (Use& use : draft.graph().uses_of(*merged)) {
    if (coarse_views.contains(use.writes)) use.view = coarse_views[use.writes];
  }
  draft.graph().nodes[merged->node].routine = merged->routine = &spaced(draft, *merged);
  return merged;
}

const Routine& Legs::spaced(const Draft& draft, const Call& merged) {
  const Routine* const sweep = merged.routine;
  std::vector<ir::Spacing> spacings;
  for (const Use& use : draft.uses_of(merged)) {
    const Extents extents = draft.graph().view_of(merged, use).box.shape.extents;
    const bool is_positional = sweep->ports[spacings.size()].is_positional();
    const auto spacing =
        is_positional ? ir::Spacing::between(extents, merged.space.extents) : std::nullopt;
    spacings.push_back(spacing.value_or(ir::Spacing{}));
  }
  if (const auto found = spaced_.find({sweep->id, spacings}); found != spaced_.end())
    return found->second;
  const auto make = [sweep, spacings] {
    ir::Kernel kernel = *sweep->code();
    for (uint32_t operand = 0; operand < spacings.size(); operand++)
      spacings[operand].impose_on(kernel, operand);
    return kernel;
  };
  return spaced_
      .emplace(std::pair(sweep->id, spacings),
               Routine::merged({&sweep, 1}, sweep->ports, sweep->scalar_words, make))
      .first->second;
}

}  // namespace freshet::plan
