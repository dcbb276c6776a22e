#include "runtime/memory/timeline.h"

namespace freshet::runtime {
namespace {

constexpr size_t kMaxEpochsInFlight = 1024;

}  // namespace

void Timeline::note_done(Epoch epoch) {
  for (; done_ < epoch; done_++) tickets_.pop();
}

void Timeline::submit() {
  tickets_.push(device_.submit());
  now_++;
  if (tickets_.size() > kMaxEpochsInFlight) wait(done_ + kMaxEpochsInFlight / 2);
}

backend::Ticket Timeline::ticket(Epoch epoch) {
  if (epoch == now()) submit();
  return is_done(epoch) ? 0 : tickets_[epoch - done_ - 1];
}

bool Timeline::poll(Epoch epoch) {
  if (!is_done(epoch) && device_.has_reached(ticket(epoch))) note_done(epoch);
  return is_done(epoch);
}

void Timeline::wait_for_queued(Epoch epoch) {
  epoch == now_ ? device_.wait(device_.submit()) : wait(epoch);
}

void Timeline::wait(Epoch epoch) {
  if (is_done(epoch)) return;
  device_.wait(ticket(epoch));
  note_done(epoch);
}

}  // namespace freshet::runtime
