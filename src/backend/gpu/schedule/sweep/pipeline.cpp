#include "backend/gpu/schedule/sweep/pipeline.h"

#include <algorithm>
#include <cmath>

namespace freshet::backend::gpu::schedule::sweep {

using ir::Instr;
using ir::Op;
using ir::Value;
using ir::Values;

Values Pipeline::Cell::run(const Entry& entry, const Values& inputs, const InstanceSite& site) {
  move_to(site);
  bind(entry.inputs, inputs);
  return rewrite(*entry.instr);
}

Values Pipeline::Cell::rewrite(const Instr& instr) {
  const bool is_access = instr.op == Op::ArrayLoad || instr.op == Op::ArrayStore;
  if (!is_access || source().arrays[instr.slot].space != ir::Space::Private) {
    return Instance::rewrite(instr);
  }
  const auto [own, is_new] = arrays_.try_emplace(instr.slot);
  if (is_new) own->second = builder().kernel().add_array(source().arrays[instr.slot]);
  return copy(instr, own->second);
}

Pipeline::Pipeline(const Setting& setting, bool is_interior)
    : frame_(setting.frame),
      schedule_(setting.schedule),
      cover_(setting.cover),
      patch_(frame_, cover_, setting.placement, is_interior),
      exchange_(frame_, cover_, setting.placement.thread),
      traffic_(frame_, cover_, setting.placement, patch_, exchange_),
      cells_(cover_.blocking.cell_count(), Cell(frame_, setting.analysis)) {
  if (cover_.blocking.unroll < 2 || !frame_.limits().is_nvidia) return;
  for (const Entry& entry : schedule_.entries()) {
    if (!entry.is_row_test || is_decided(entry, {})) continue;
    row_tests_.push_back(&entry);
    furthest_lead_ = std::max(furthest_lead_, lead(entry));
  }
}

void Pipeline::run() {
  find_windows();
  if (cover_.blocking.streams()) return run_strip();
  run_row(0);
}

bool Pipeline::is_decided(const Entry& entry, const Spot& spot) const {
  return entry.wall && !is_ghost(spot) &&
         patch_.is_clear_of_edge(spot, entry.wall->axis, entry.wall->step);
}

int32_t Pipeline::row_of(const Spot& spot) const {
  return cover_.blocking.streams() ? spot[cover_.stream_axis()] : 0;
}

Pipeline::Key Pipeline::key_at(Value value, Spot spot, int32_t row) const {
  const bool is_fixed = schedule_.origin(value).keeping == Keeping::Fixed && !is_ghost(spot);
  if (cover_.blocking.streams()) spot[cover_.stream_axis()] = is_fixed ? 0 : row;
  return {value.id, value.type, spot};
}

// How many rows ahead of the outputs it runs.
int32_t Pipeline::lead(const Entry& entry) const {
  if (!cover_.blocking.streams()) return 0;
  const uint32_t prefetch =
      entry.instr->op == Op::Read ? traffic_.prefetch_of(entry.instr->slot) : 0;
  return static_cast<int32_t>(entry.halo.after[cover_.stream_axis()] + prefetch);
}

// Goes through one row, to see what it asks for, and throws the code away.
void Pipeline::find_windows() {
  ir::Block discarded;
  frame_.inside(discarded, [&] {
    for (const Entry& entry : schedule_.entries()) {
      for (const Spot& cell : patch_.cells(lead(entry))) {
        if (entry.instr->op != Op::Neighbour) {
          for (Value input : entry.inputs) note_use(input, cell);
          continue;
        }
        patch_.look(cell, ir::Offset::of(*entry.instr), [&](const Spot& seen) {
          note_use(entry.inputs[0], seen);
          return entry.inputs[0];
        });
      }
    }
  });
  // A ghost, the copy of another thread's cell, is fetched once, when it is first needed.
  for (const auto& [key, window] : std::map(windows_)) {
    if (!is_ghost(key.spot)) continue;
    note_use(key.value(),
             patch_.holder_of(key_at(key.value(), key.spot, window.newest).spot).second);
  }
}

void Pipeline::note_use(Value value, const Spot& spot) {
  const Entry& origin = schedule_.origin(value);
  if (origin.keeping != Keeping::Held && !is_ghost(spot)) return;
  const int32_t row = row_of(spot);
  const Window first_use{row, is_ghost(spot) ? row : lead(origin)};
  Window& window = windows_.try_emplace(key_at(value, spot, 0), first_use).first->second;
  window = {std::min(window.oldest, row), std::max(window.newest, row)};
}

// What must already be at hand when this row begins.
std::vector<Pipeline::Key> Pipeline::carried_keys(int32_t row) const {
  std::vector<Key> keys;
  for (const auto& [key, window] : windows_) {
    for (int32_t held = window.oldest; held < window.newest; held++) {
      keys.push_back(key_at(key.value(), key.spot, row + held));
    }
  }
  return keys;
}

// What is computed from the windows' first contents is never stored. If the kernel divides, they
// are ordinary numbers and all different, since dividing zero or by zero takes a slow path.
void Pipeline::run_strip() {
  for (const Entry& entry : schedule_.entries()) {
    if (entry.keeping != Keeping::Fixed) continue;
    for (const Spot& cell : patch_.cells(0)) compute(entry, cell);
  }
  fixed_ = values_;
  Values first = patch_.start();
  bool divides = false;
  ir::walk(frame_.source(), [&](const Instr& instr) {
    divides |= instr.op == Op::Div && is_float(instr.result().type);
  });
  const auto filler = [&](ir::Type type) {
    if (!divides || !is_float(type)) return frame_.constant(type, 0);
    return frame_.real(type, 1 + std::sqrt(static_cast<double>(first.size())) / 64);
  };
  for (const Value word : traffic_.in_flight()) {
    first.push_back(frame_.bitcast(word.type, filler(ir::Type::F32)));
  }
  for (const Key& key : carried_keys(0)) first.push_back(filler(key.type));

  frame_.loop(first, [&](Values state) {
    if (row_tests_.empty()) {
      resume(state);
      state = run_trip(cover_.blocking.unroll);
    } else {
      state = run_changing_rows(run_steady_rows(state));
    }
    frame_.exit(patch_.is_finished(state), {});
    return state;
  });
}

void Pipeline::resume(const Values& state) {
  patch_.resume(state);
  traffic_.resume(std::span(state).subspan(Patch::kProgressValues));
  values_ = fixed_;
  const std::vector<Key> keys = carried_keys(0);
  for (size_t i = 0; i < keys.size(); i++) values_[keys[i]] = state[state.size() - keys.size() + i];
}

Values Pipeline::run_trip(int32_t rows) {
  for (int32_t row = 0; row < rows; row++) run_row(row);
  exchange_.end_trip();
  Values next = patch_.advanced(rows);
  std::ranges::copy(traffic_.in_flight(), std::back_inserter(next));
  for (const Key& key : carried_keys(rows)) next.push_back(values_.at(key));
  return next;
}

// For as long as each row test has one answer in all the rows at hand, so that a choice by position
// costs a cell one Select. Rows before the furthest lead of the first trip are of no use.
Values Pipeline::run_steady_rows(const Values& state) {
  resume(state);
  const Values answers = test_row(furthest_lead_);
  return frame_.loop(state, [&](const Values& now) {
    resume(now);
    Value goes_on = frame_.apply(Op::Not, {patch_.is_finished(now)});
    for (int32_t row = 0; row < cover_.blocking.unroll; row++) {
      goes_on =
          frame_.apply(Op::And, {goes_on, all_equal(answers, test_row(furthest_lead_ + row))});
    }
    frame_.exit(frame_.apply(Op::Not, {goes_on}), now);
    steady_answers_ = answers;
    resume(now);
    Values next = run_trip(cover_.blocking.unroll);
    steady_answers_.clear();
    return next;
  });
}

// One at a time, until the last change of an answer has passed through all the steps.
Values Pipeline::run_changing_rows(const Values& state) {
  const Value none = frame_.integer(ir::Type::U32, 0);
  Values first = state;
  first.push_back(none);
  return frame_.loop(first, [&](Values now) {
    const Value calm_rows = now.back();
    now.pop_back();
    const Value has_passed = frame_.with(Op::Eq, calm_rows, std::max(furthest_lead_, 1));
    frame_.exit(frame_.apply(Op::Or, {has_passed, patch_.is_finished(now)}), now);
    resume(now);
    const Values before = test_row(furthest_lead_);
    const Value is_calm = all_equal(before, test_row(furthest_lead_ + 1));
    Values next = run_trip(1);
    next.push_back(frame_.select(is_calm, frame_.with(Op::Add, calm_rows, 1), none));
    return next;
  });
}

Values Pipeline::test_row(int32_t row) {
  Values answers;
  for (const Entry* test : row_tests_)
    answers.push_back(at(test->instr->result(), patch_.cells(row).front()));
  return answers;
}

Value Pipeline::all_equal(const Values& a, const Values& b) {
  Value differs = frame_.boolean(false);
  for (size_t i = 0; i < a.size(); i++)
    differs = frame_.apply(Op::Or, {differs, frame_.apply(Op::Xor, {a[i], b[i]})});
  return frame_.apply(Op::Not, {differs});
}

void Pipeline::run_row(int32_t row) {
  row_ = row;
  read(row);
  for (const Entry& entry : schedule_.entries()) {
    const Op op = entry.instr->op;
    if (entry.keeping != Keeping::Held || op == Op::Read || op == Op::Write) continue;
    for (const Spot& cell : patch_.cells(row + lead(entry))) compute(entry, cell);
  }
  write(row);
}

void Pipeline::read(int32_t row) {
  std::map<uint32_t, std::vector<const Entry*>> by_param;
  for (const Entry& entry : schedule_.entries()) {
    if (entry.instr->op == Op::Read) by_param[entry.instr->slot].push_back(&entry);
  }
  for (const auto& [param, reads] : by_param) {
    const int32_t loaded = row + lead(*reads.front());
    const std::vector<Spot> cells = patch_.cells(loaded);
    const std::vector<Values> elements = traffic_.load(param, loaded);
    for (const Entry* read : reads) {
      for (size_t i = 0; i < cells.size(); i++) {
        values_[key_at(read->instr->result(), cells[i], loaded)] = elements[i][read->instr->field];
      }
    }
  }
}

void Pipeline::write(int32_t row) {
  std::map<uint32_t, std::vector<const Entry*>> by_param;
  for (const Entry& entry : schedule_.entries()) {
    if (entry.instr->op == Op::Write) by_param[entry.instr->slot].push_back(&entry);
  }
  for (const auto& [param, writes] : by_param) {
    const int32_t stored = row + lead(*writes.front());
    std::vector<Values> elements;
    for (const Spot& cell : patch_.cells(stored)) {
      Values& fields = elements.emplace_back(frame_.source().params[param].layout.fields.size());
      for (const Entry* write : writes) fields[write->instr->field] = at(write->inputs[0], cell);
    }
    traffic_.store(param, stored, elements);
  }
}

Values Pipeline::compute(const Entry& entry, const Spot& spot) {
  const Instr& instr = *entry.instr;
  Values results;
  if (is_decided(entry, spot)) {
    results = {frame_.boolean(entry.wall->holds_inside)};
  } else if (entry.is_row_test && !steady_answers_.empty()) {
    results = {steady_answers_[std::ranges::find(row_tests_, &entry) - row_tests_.begin()]};
  } else if (instr.op == Op::Neighbour) {
    const auto fetch = [&](const Spot& seen) { return at(entry.inputs[0], seen); };
    results = {patch_.look(spot, ir::Offset::of(instr), fetch)};
  } else {
    Values inputs;
    for (Value input : entry.inputs) inputs.push_back(at(input, spot));
    const int32_t y = cover_.spread_axes() > 1 ? spot[1] : 0;
    Cell& cell = cells_[y * cover_.blocking.cells[0] + spot[0]];
    const bool needs_site = instr.args.empty() || !instr.blocks.empty();
    results = cell.run(entry, inputs, needs_site ? patch_.site(spot) : InstanceSite{});
  }
  for (size_t i = 0; i < results.size(); i++) {
    values_[key_at(instr.results[i], spot, row_of(spot))] = results[i];
  }
  return results;
}

Value Pipeline::at(Value value, const Spot& spot) {
  const Key key = key_at(value, spot, row_of(spot));
  if (const auto found = values_.find(key); found != values_.end()) return found->second;
  const auto [threads, own] = patch_.holder_of(spot);
  if (schedule_.origin(value).keeping == Keeping::Recomputed) {
    compute(schedule_.origin(value), spot);
  } else if (exchange_.can_shuffle(threads)) {
    values_[key] = exchange_.shuffle({values_.at(key_at(value, own, row_of(own))), threads});
  } else {
    exchange_ghosts();
  }
  return values_.at(key);
}

// Brings all of this row's ghosts that their holders have by now, for the price of one barrier.
void Pipeline::exchange_ghosts() {
  std::vector<Key> ghosts;
  std::vector<HaloExchange::Request> requests;
  for (const auto& [column, window] : windows_) {
    if (!is_ghost(column.spot)) continue;
    const Key ghost = key_at(column.value(), column.spot, row_ + window.newest);
    const auto [threads, own] = patch_.holder_of(ghost.spot);
    if (exchange_.can_shuffle(threads) || values_.contains(ghost)) continue;
    const auto held = values_.find(key_at(column.value(), own, row_of(own)));
    if (held == values_.end()) continue;
    ghosts.push_back(ghost);
    requests.push_back({held->second, threads});
  }
  const Values answers = exchange_.exchange(requests);
  for (size_t i = 0; i < ghosts.size(); i++) values_[ghosts[i]] = answers[i];
}

}  // namespace freshet::backend::gpu::schedule::sweep
