#include "grad/adjoints.h"

#include <algorithm>
#include <array>
#include <map>

#include "grad/helpers.h"

namespace freshet::grad {
namespace {

constexpr size_t kMostHoles = 16;
// Each temporary that waits is as large as a call's space.
constexpr size_t kMostWaitingValues = 4;
constexpr size_t kMostWaitingFields = 6;
constexpr size_t kMostWaiting = 2;  // for one value

// Whether they are one box together, which `box` then becomes.
bool join(ir::Box& box, const ir::Box& other) {
  ir::Box hull = box;
  for (uint32_t axis = 0; axis < ir::kMaxRank; axis++) {
    hull.origin[axis] = std::min(box.origin[axis], other.origin[axis]);
    hull.shape.extents[axis] = std::max(box.end(axis), other.end(axis)) - hull.origin[axis];
  }
  if (box.overlaps(other) ? hull != box
                          : hull.shape.count() != box.shape.count() + other.shape.count()) {
    return false;
  }
  box = hull;
  return true;
}

}  // namespace

void Adjoints::Entry::add_hole(const ir::Box& box) {
  if (std::ranges::none_of(holes, [&](ir::Box& hole) { return join(hole, box); }))
    holes.push_back(box);
}

Adjoints::Adjoints(const Activity& activity, Machine& machine, std::span<const End> sources)
    : activity_(activity), machine_(machine) {
  for (const End& source : sources) sources_[source.value];
}

void Adjoints::add(uint32_t value, const ir::Box& box, const Held& from, const ir::Box& from_box) {
  const Form& form = form_of(value);
  if (!entries_.contains(value) && activity_.program().is_whole(value, box)) {
    entries_[value] = {machine_.part_as(from, from_box, form)};
    return;
  }
  const Held moved = from->form.device == form.device
                         ? nullptr
                         : machine_.copy({from.get(), from_box}, form.with(box.shape));
  const Part term = moved != nullptr ? all_of(moved) : Part{from.get(), from_box};
  const auto [to, accumulates] = receiver(value, box);
  if (!accumulates) return machine_.assign(to, term);
  machine_.call(adding(activity_.layout_of(value)), std::array{term, to}, box.shape);
}

void Adjoints::pass(uint32_t value, Entry entry) {
  const ir::Box whole = form_of(value).whole();
  if (!entries_.contains(value)) {
    entries_[value] = std::move(entry);
    return;
  }
  fill_holes(value, entry, whole);
  add(value, whole, entry.held, whole);
}

Adjoints::Receiver Adjoints::receiver(uint32_t value, const ir::Box& box) {
  const auto [found, is_new] = entries_.try_emplace(value);
  Entry& entry = found->second;
  if (is_new) entry.held = machine_.zeros(form_of(value));
  fill_holes(value, entry, box);
  machine_.own(entry.held);
  return {{entry.held.get(), box}, !is_new};
}

void Adjoints::fill_holes(uint32_t value, Entry& entry, const ir::Box& box) {
  const bool has_too_many = entry.holes.size() > kMostHoles;
  std::erase_if(entry.holes, [&](const ir::Box& hole) {
    if (!has_too_many && !hole.overlaps(box)) return false;
    machine_.own(entry.held);
    const Part part{entry.held.get(), hole};
    if (const ir::Layout* layout = activity_.program().values[value].layout) {
      machine_.call(clearing(*layout), {&part, 1}, hole.shape);
    } else {
      machine_.assign(part, all_of(machine_.zeros(form_of(value).with(hole.shape))));
    }
    return true;
  });
}

Held Adjoints::resume(uint32_t value, const Terms& terms) {
  const auto all = waiting_.find(value);
  if (all == waiting_.end()) return nullptr;
  const auto found = std::ranges::find_if(all->second, [&](const Terms& each) {
    return each.temporary == terms.temporary && each.box == terms.box;
  });
  if (found == all->second.end()) return nullptr;
  Held held = std::move(found->held);
  all->second.erase(found);
  return held;
}

void Adjoints::add(uint32_t value, Terms terms) {
  const bool may_wait = std::ranges::all_of(terms.temporary->spreads, &Spread::is_folded) &&
                        terms.temporary->layout->fields.size() <= kMostWaitingFields &&
                        (waiting_.contains(value) || waiting_.size() < kMostWaitingValues);
  if (!may_wait) return spread(value, terms);
  std::vector<Terms>& waiting = waiting_[value];
  waiting.push_back(std::move(terms));
  if (waiting.size() <= kMostWaiting) return;
  spread(value, waiting.front());
  waiting.erase(waiting.begin());
}

void Adjoints::spread(uint32_t value, const Terms& terms) {
  const ir::Layout& layout = *terms.temporary->layout;
  for (const Spread& each : terms.temporary->spreads) {
    Part gathered{terms.held.get(), each.part};
    Held sums;
    if (each.is_folded()) {
      sums = machine_.zeros(terms.held->form.with(each.folded));
      machine_.call(summing(layout), std::array{gathered, all_of(sums)}, each.part.shape);
      gathered = all_of(sums);
    }
    ir::Box box = each.gather.box;
    for (uint32_t axis = 0; axis < ir::kMaxRank; axis++) box.origin[axis] += terms.box.origin[axis];
    const auto [to, accumulates] = receiver(value, box);
    std::vector<Part> parts = {gathered, to};
    parts.insert(parts.end(), terms.operands.begin(), terms.operands.end());
    std::vector<uint64_t> scalars = each.gather.scalars;
    scalars.insert(scalars.end(), terms.scalars.begin(), terms.scalars.end());
    machine_.call(each.gather.code->accumulating({false, accumulates}), parts, box.shape, scalars);
  }
}

Adjoints::Entry Adjoints::take(uint32_t value, std::span<const Operand> operands) {
  if (auto waiting = waiting_.extract(value)) {
    for (const Terms& terms : waiting.mapped()) spread(value, terms);
  }
  auto found = entries_.extract(value);
  Entry entry = found ? std::move(found.mapped()) : Entry{machine_.zeros(form_of(value))};
  for (const Operand& operand : operands) {
    if (operand.writes == value) fill_holes(value, entry, operand.box);
  }
  if (const auto source = sources_.find(value); source != sources_.end()) {
    fill_holes(value, entry, form_of(value).whole());
    source->second = entry.held;
  }
  return entry;
}

Held Adjoints::of_source(uint32_t value) {
  if (sources_.at(value) == nullptr) take(value);
  return sources_.at(value);
}

void Adjoints::spread_all() {
  const std::map<uint32_t, std::vector<Terms>> all(waiting_.begin(), waiting_.end());
  waiting_.clear();
  for (const auto& [value, each] : all) {
    for (const Terms& terms : each) spread(value, terms);
  }
}

void Adjoints::store() {
  std::vector<const Contents*> wanted;
  for (const auto& [value, entry] : entries_) wanted.push_back(entry.held.get());
  for (const auto& [value, all] : waiting_) {
    for (const Terms& terms : all) wanted.push_back(terms.held.get());
  }
  for (const auto& [value, held] : sources_) {
    if (held != nullptr) wanted.push_back(held.get());
  }
  machine_.store(wanted);
}

}  // namespace freshet::grad
