#include "plan/recomputing.h"

#include <algorithm>
#include <utility>

#include "plan/totals.h"

namespace freshet::plan {
namespace {

constexpr uint32_t kMaxRecomputedSize = 120;  // instructions

class Recomputer {
 public:
  Recomputer(Draft& draft, Forms& forms, Costs& costs)
      : draft_(draft), forms_(forms), costs_(costs), histories_(draft.value_count()) {
    for (uint32_t number = 0; number < draft.calls.size(); number++) {
      for (const Use& use : draft.uses_of(draft.calls[number])) {
        if (use.makes_value()) histories_[use.writes].producer = number;
        if (use.reads == kNone) continue;
        History& history = histories_[use.reads];
        if (history.last_reader != number)
          history.previous_reader = std::exchange(history.last_reader, number);
        history.is_rewritten |= use.writes != kNone;
      }
    }
  }

  void run() {
    std::vector<Call> calls;
    for (uint32_t number = 0; number < draft_.calls.size(); number++) {
      const Call& reader = draft_.calls[number];
      const uint32_t result = is_plain(reader) ? latest_total_read_by(reader) : kNone;
      for (size_t port = 0; result != kNone && port < reader.routine->ports.size(); port++) {
        const Use use = draft_.uses_of(reader)[port];
        if (reader.routine->ports[port].role == ir::Role::Input && use.view == kNone &&
            only_crosses(use.reads, histories_[result].producer, number)) {
          calls.push_back(again_for(reader, use.reads));
          calls.back().follows = result;
        }
      }
      calls.push_back(reader);
    }
    draft_.calls = std::move(calls);
  }

 private:
  // In calls.
  struct History {
    uint32_t producer = kNone;
    uint32_t last_reader = kNone;
    uint32_t previous_reader = kNone;
    bool is_rewritten = false;  // a later value starts from it
  };

  // It is as it was recorded.
  bool is_plain(const Call& call) const {
    return call.routine->can_be_spliced() && !call.routine->has_loop && !is_batchable(call) &&
           call.member_count == 1 && call.node == draft_.members_of(call)[0];
  }

  uint32_t latest_total_read_by(const Call& call) const {
    uint32_t latest = kNone;
    for (const Use& use : draft_.uses_of(call)) {
      const uint32_t maker = use.reads != kNone ? histories_[use.reads].producer : kNone;
      if (maker != kNone && is_total(draft_, draft_.calls[maker]) &&
          (latest == kNone || histories_[latest].producer < maker)) {
        latest = use.reads;
      }
    }
    return latest;
  }

  // Whether this reader is the only one after the total, and had better compute the value itself.
  bool only_crosses(uint32_t value, uint32_t total, uint32_t reader) {
    if (value == kNone || draft_.fate(value) > Fate::Live) return false;
    const History& history = histories_[value];
    if (history.last_reader != reader || history.previous_reader > total ||
        history.producer > total || history.is_rewritten) {
      return false;
    }
    const Call& producer = draft_.calls[history.producer];
    return producer.space == draft_.calls[reader].space &&
           producer.routine->is_fast() == draft_.calls[reader].routine->is_fast() &&
           can_be_repeated(producer, total) && is_cheap(producer);
  }

  bool can_be_repeated(const Call& call, uint32_t total) {
    const Routine& routine = *call.routine;
    if (!is_plain(call) || routine.reduces || routine.has_own_memory || routine.can_fail ||
        routine.size > kMaxRecomputedSize) {
      return false;
    }
    uint32_t outputs = 0;
    uint32_t streams = 0;
    for (uint32_t port = 0; port < routine.ports.size(); port++) {
      const Use use = draft_.uses_of(call)[port];
      outputs += use.writes != kNone ? 1 : 0;
      if (use.writes != kNone && (use.reads != kNone || use.view != kNone)) return false;
      if (use.reads == kNone) continue;
      const History& input = histories_[use.reads];
      if (input.is_rewritten || draft_.fate(use.reads) == Fate::Shared) return false;
      if (draft_.graph().view_of(call, use).whole_shape().count() == 1) continue;
      const bool is_nearby = routine.ports[port].is_positional() ||
                             (port < 64 && (forms_.stencil(draft_, call).near >> port & 1) != 0);
      const bool is_stored = input.producer == kNone || input.last_reader > total;
      if (use.view != kNone || !is_nearby || !is_stored) return false;
      streams++;
    }
    return outputs == 1 && streams == 1;
  }

  // Against storing its result and loading it again.
  bool is_cheap(const Call& call) {
    Stage again = forms_.stencil(draft_, call).stage;
    const uint32_t bytes = std::exchange(again.written_bytes, 0);
    return costs_.of_map(again, call.space) <=
           costs_.of_map({.private_bytes = bytes, .written_bytes = bytes}, call.space);
  }

  Call again_for(const Call& reader, uint32_t value) {
    const Call& producer = draft_.calls[histories_[value].producer];
    std::vector<Use> uses(draft_.uses_of(producer).begin(), draft_.uses_of(producer).end());
    const auto output = std::ranges::find(uses, value, &Use::writes);
    const uint32_t bytes = producer.routine->ports[output - uses.begin()].element_bytes;
    output->writes = draft_.add_temporary({producer.space, bytes, true});
    histories_.push_back({.is_rewritten = true});  // so that nothing is made from it in turn
    for (Use& use : draft_.graph().uses_of(reader)) {
      if (use.reads == value) use.reads = output->writes;
    }
    draft_.add_scalars(producer.first_word, producer.routine->scalar_words);
    Call again = draft_.add_node(*producer.routine, producer.space, uses);
    draft_.members.push_back(again.node);
    again.member_count = 1;
    return again;
  }

  Draft& draft_;
  Forms& forms_;
  Costs& costs_;
  std::vector<History> histories_;  // by value
};

}  // namespace

void recompute_after_totals(Draft& draft, Forms& forms, Costs& costs) {
  if (std::ranges::any_of(draft.calls, [&](const Call& call) { return is_total(draft, call); }))
    Recomputer(draft, forms, costs).run();
}

}  // namespace freshet::plan
