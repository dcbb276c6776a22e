#include "runtime/nan/journal.h"

#include <algorithm>
#include <utility>

namespace freshet::runtime::nan {
namespace {

using graph::kNone;

// Another library's, which no snapshot keeps as it is.
bool may_change(const Value& value) { return value.is_shared || value.is_exported; }

}  // namespace

Journal::~Journal() {
  close();
  ledger_.live_bytes -= checkpoint_bytes_;
  for (const Slot& slot : slots) {
    if (slot.kept != nullptr) store_.release_snapshot(slot.kept);
  }
}

void Journal::close() {
  for (const auto& [value, number] : numbers_) store_.release_snapshot(value);
  numbers_.clear();
  large_results_.clear();
}

uint32_t Journal::add_slot(const Value& value) {
  largest_bytes_ = std::max(largest_bytes_, value.bytes);
  slots.push_back({value.shape, value.element_bytes, calls.size() - 1});
  return slots.size() - 1;
}

// It counts as a stream, or the queue would take it for memory that running could free.
uint32_t Journal::keep(Value& value) {
  const uint32_t number = add_slot(value);
  slots[number].kept = Store::snapshot(&value);
  checkpoint_bytes_ += value.bytes;
  ledger_.live_bytes += value.bytes;
  return number;
}

uint32_t Journal::number_of_input(Value& value) {
  if (may_change(value)) {
    Value* copy = queue_.record_copy(value, nullptr);
    copy->is_worth_storing = true;
    const uint32_t number = keep(*copy);
    store_.release(copy);
    return number;
  }
  const auto [known, is_new] = numbers_.emplace(&value, kNone);
  if (is_new) known->second = keep(*Store::snapshot(&value));
  slots[known->second].last_user = calls.size() - 1;
  return known->second;
}

// Should it come up again, it joins the checkpoint.
void Journal::forget(Value* value) {
  if (numbers_.erase(value) > 0) store_.release_snapshot(value);
  std::erase(large_results_, value);
}

void Journal::forget_the_spent() {
  for (size_t i = large_results_.size(); i-- > 0;) {
    Value* const value = large_results_[i];
    if (value->references == (value->number != kNone ? 2 : 1)) forget(value);
  }
}

void Journal::begin(Call call, std::span<const Binding> bindings) {
  forget_the_spent();
  const bool is_guarded = call.routine->can_fail;
  std::vector<Use>& uses = calls.emplace_back(std::move(call)).uses;
  uses.resize(bindings.size());
  for (size_t port = 0; port < bindings.size(); port++) {
    const auto [reads, writes, view] = bindings[port];
    if (view != nullptr) uses[port].view = *view;
    if (reads == nullptr) continue;
    if (is_guarded && port + 1 == bindings.size()) {  // its reports, of which it needs only one
      slots.push_back({{}, sizeof(uint64_t), calls.size() - 1});
      uses[port] = {static_cast<uint32_t>(slots.size() - 1), kNone, graph::View::of_all({})};
      continue;
    }
    const size_t first = std::ranges::find(bindings, reads, &Binding::reads) - bindings.begin();
    uses[port].reads = first < port ? uses[first].reads : number_of_input(*reads);
  }
}

void Journal::end(std::span<const Binding> bindings, const std::byte* scalars) {
  Call& call = calls.back();
  call.scalars.resize(call.routine->scalar_words);
  std::copy_n(scalars, call.scalars.size() * sizeof(uint64_t),
              reinterpret_cast<std::byte*>(call.scalars.data()));
  if (call.routine->can_fail) call.scalars.back() = 0;  // the number of its report
  for (size_t port = 0; port < bindings.size(); port++) {
    const auto [reads, writes, view] = bindings[port];
    if (writes == nullptr) continue;
    const size_t first = std::ranges::find(bindings, writes, &Binding::writes) - bindings.begin();
    call.uses[port].writes = first < port ? call.uses[first].writes : add_slot(*writes);
    if (first < port || may_change(*writes)) continue;
    if (reads != nullptr) forget(reads);  // so that the update may have its memory
    numbers_[Store::snapshot(writes)] = call.uses[port].writes;
    if (!writes->is_small()) large_results_.push_back(writes);
  }
}

Rerun::Rerun(const Journal& journal, Queue& queue, Store& store)
    : journal_(journal), queue_(queue), store_(store), own_(journal.slots.size()) {}

Rerun::~Rerun() {
  for (Value* value : own_) {
    if (value != nullptr) store_.release(value);
  }
}

Value& Rerun::held(uint32_t slot) {
  const Journal::Slot& known = journal_.slots[slot];
  if (known.kept != nullptr) return *known.kept;
  if (own_[slot] == nullptr) own_[slot] = store_.make(known.shape, known.element_bytes);
  return *own_[slot];
}

Value& Rerun::operator[](uint32_t slot) {
  Value& contents = held(slot).contents();
  if (contents.recipe != nullptr) queue_.demand(contents);
  return contents;
}

void Rerun::step() {
  for (size_t i = 0; next_ > 0 && i < journal_.calls[next_ - 1].uses.size(); i++) {
    const Journal::Use& use = journal_.calls[next_ - 1].uses[i];
    for (const uint32_t slot : {use.reads, use.writes}) {
      if (slot != kNone && own_[slot] != nullptr && journal_.slots[slot].last_user < next_)
        store_.release(std::exchange(own_[slot], nullptr));
    }
  }
  const Journal::Call& call = journal_.calls[next_++];
  std::vector<Binding> bindings;
  for (const Journal::Use& use : call.uses) {
    bindings.push_back({use.reads != kNone ? &(*this)[use.reads] : nullptr,
                        use.writes != kNone ? &held(use.writes) : nullptr,
                        use.view ? &*use.view : nullptr});
  }
  const graph::Routine& routine =
      call.anatomy->unwatched ? *call.anatomy->unwatched : *call.routine;
  std::ranges::copy(std::as_bytes(std::span(call.scalars)),
                    queue_.record(routine, call.space, bindings));
}

}  // namespace freshet::runtime::nan
