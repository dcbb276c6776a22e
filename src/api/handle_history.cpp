#include "api/handle_history.h"

#include <mutex>
#include <utility>
#include <vector>

#include "api/reassignments.h"
#include "runtime/process/fork.h"
#include "runtime/record/taping.h"

namespace freshet::api {
namespace {

struct Histories {
  runtime::ForkSafeMutex mutex;
  std::vector<HandleHistory*> all;
};

Histories& histories() {
  static auto& known = *new Histories;  // outlives static tapes
  return known;
}

bool are_same(const Quantity& a, const Quantity& b) {
  return a.stream().view() == b.stream().view() &&
         a.scalar().expression() == b.scalar().expression();
}

}  // namespace

HandleHistory::HandleHistory() {
  const std::lock_guard lock(histories().mutex);
  histories().all.push_back(this);
}

HandleHistory::~HandleHistory() {
  const std::lock_guard lock(histories().mutex);
  std::erase(histories().all, this);
}

void HandleHistory::stop() {
  const std::lock_guard lock(histories().mutex);
  is_stopped_ = true;
}

Quantity HandleHistory::first_of(const Quantity& now) const {
  const std::lock_guard lock(histories().mutex);
  const auto found = entries_.find(now.handle());
  const bool is_known = found != entries_.end() && are_same(found->second.current, now);
  return is_known ? found->second.first : Quantity();
}

void HandleHistory::note(const Quantity& old, const Quantity& next) {
  std::vector<Entry> dropped;  // after the lock, since the end of a stream may wait
  const std::lock_guard lock(histories().mutex);
  for (HandleHistory* history : histories().all) {
    const auto found = history->entries_.find(old.handle());
    const bool is_known = found != history->entries_.end() && are_same(found->second.current, old);
    if (!is_known && (history->is_stopped_ || !(old.is_stream() || old.is_scalar()))) continue;
    Entry& entry = history->entries_[old.handle()];
    dropped.push_back(std::exchange(entry, {is_known ? entry.first : old, next}));
  }
}

}  // namespace freshet::api

void brook::detail::note_swap(const stream& a, const stream& b) noexcept {
  if (!freshet::runtime::has_tapes() || &a == &b) return;
  freshet::api::HandleHistory::note(a, b);
  freshet::api::HandleHistory::note(b, a);
  freshet::api::Reassignments::note_swap(a, b.view());
  freshet::api::Reassignments::note_swap(b, a.view());
}

void freshet::AnyScalar::rebind(AnyScalar other) noexcept {
  if (runtime::has_tapes()) api::HandleHistory::note(*this, other);
  *this = std::move(other);
}
