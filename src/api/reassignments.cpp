#include "api/reassignments.h"

#include <array>
#include <mutex>
#include <vector>

#include "runtime/process/fork.h"
#include "runtime/record/taping.h"

namespace freshet::api {
namespace {

using brook::detail::View;

struct Listeners {
  runtime::ForkSafeMutex mutex;
  std::vector<Reassignments*> all;
};

Listeners& listeners() {
  static auto& known = *new Listeners;  // outlives static tapes
  return known;
}

struct Move {
  const brook::stream* from;
  const View* view;
};

// std::swap empties a handle, moves another into the argument of `=`, and then assigns.
thread_local std::array<Move, 2> latest_moves;

const View* last_named_by(const brook::stream& handle) {
  if (handle.view() != nullptr) return handle.view();
  for (const Move& move : latest_moves) {
    if (move.from == &handle) return move.view;
  }
  return nullptr;
}

}  // namespace

Reassignments::Reassignments() {
  const std::lock_guard lock(listeners().mutex);
  listeners().all.push_back(this);
}

Reassignments::~Reassignments() {
  const std::lock_guard lock(listeners().mutex);
  std::erase(listeners().all, this);
}

void Reassignments::stop() {
  const std::lock_guard lock(listeners().mutex);
  is_stopped_ = true;
}

bool Reassignments::has_changed(const void* handle, const View* now) const {
  const std::lock_guard lock(listeners().mutex);
  const auto found = entries_.find(handle);
  return found != entries_.end() && found->second.current == now && found->second.first != now;
}

void Reassignments::note_assignment(const brook::stream& handle, const View* next) {
  const View* const old = last_named_by(handle);
  if (old == nullptr) return;
  const std::lock_guard lock(listeners().mutex);
  for (Reassignments* each : listeners().all) {
    const auto found = each->entries_.find(&handle);
    if (found != each->entries_.end() && found->second.current == old) {
      found->second.current = next;
    } else if (!each->is_stopped_) {
      each->entries_[&handle] = {old, next};
    }
  }
}

void Reassignments::note_swap(const brook::stream& handle, const View* next) {
  const std::lock_guard lock(listeners().mutex);
  for (Reassignments* each : listeners().all) {
    auto node = each->entries_.extract(&handle);
    if (node && node.mapped().current == handle.view() && node.mapped().first != handle.view())
      each->entries_[&handle] = {nullptr, next};
  }
}

}  // namespace freshet::api

void brook::detail::note_move(const stream& from) noexcept {
  using freshet::api::latest_moves;
  if (freshet::runtime::has_tapes()) latest_moves = {{{&from, from.view()}, latest_moves[0]}};
}

void brook::detail::note_assignment(const stream& to, const stream& from) noexcept {
  if (freshet::runtime::has_tapes()) freshet::api::Reassignments::note_assignment(to, from.view());
}
