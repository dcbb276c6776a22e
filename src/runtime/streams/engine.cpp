#include "runtime/streams/engine.h"

#include <fmt/format.h>

#include "runtime/memory/interruption.h"
#include "runtime/memory/mailbox.h"
#include "runtime/profile/profiler.h"
#include "runtime/ranks/distributor.h"
#include "runtime/streams/nan_finder.h"

namespace freshet::runtime {

Engine::Engine(std::unique_ptr<backend::Device> opened, std::string_view its_backend,
               std::string_view device_name, PlanMode plan_mode)
    : device(std::move(opened)),
      backend_name(its_backend),
      name(fmt::format("{} ({})", device_name, its_backend)),
      traits(device->traits()),
      mode(plan_mode),
      timeline(*device),
      store(*device, timeline, ledger),
      queue(*device, mode, timeline, store, ledger),
      downloads(*this),
      timer(
          mutex, traits.host_memory == backend::HostMemory::Unified, [this] { queue.hurry(); },
          [this] { flush(); }) {}

void Engine::tell_distributor() { distributor->note_recorded(); }

Value& Engine::at_hand(Value& value) {
  return distributor != nullptr ? distributor->at_hand(value) : value;
}

void Engine::make_whole(Value& value) {
  if (distributor != nullptr) distributor->make_whole(value.contents());
}

void Engine::flush() {
  try {
    queue.flush();
  } catch (const backend::Error&) {
    // Faults are sticky.
  }
  timer.note_flush();
  downloads.note_flush();
}

void Engine::wait(Lock& lock, Epoch epoch) {
  if (!timeline.is_done(epoch)) {
    const backend::Ticket ticket = timeline.ticket(epoch);
    unlocked(lock, [&] { wait_or_be_interrupted(*device, ticket); });
    timeline.note_done(epoch);
  }
  queue.scatter_watch().check();
}

void Engine::wait_for_result(Lock& lock, const Value& value) {
  constexpr int kMaxLooks = 20'000;  // about a millisecond, after which little is to be gained
  const Epoch epoch = value.written;
  if (!has_mailbox(value) || timeline.is_done(epoch) || ledger.profiler != nullptr ||
      !queue.scatter_watch().is_idle()) {
    return wait(lock, epoch);
  }
  const backend::Ticket ticket = timeline.ticket(epoch);
  const std::span mailbox(value.host.buffer->host + value.host.offset, value.bytes);
  unlocked(lock, [&] {
    for (int looks = 0; looks < kMaxLooks && !has_mail(mailbox) && !device->has_reached(ticket);)
      looks++;
  });
  has_mail(mailbox) ? timeline.note_done(epoch - 1) : wait(lock, epoch);
}

void Engine::drain(Lock& lock) {
  downloads.wait(lock, nullptr);
  try {
    wait(lock, timeline.now());
  } catch (const backend::Error& error) {
    const MarkRef fault =
        make_mark(brook::BR_ERROR_KERNEL, fmt::format("{}: {}", name, error.what()));
    if (has_marked_a_wait_ || streamless_fault_ != nullptr) return fault->excuse();
    streamless_fault_ = fault;
    if (!uses_exceptions) fault->print();
  }
}

MarkRef Engine::failed_wait(brook::BRerror code, std::string_view subject,
                            const backend::Error& error) {
  has_marked_a_wait_ = true;
  if (streamless_fault_ != nullptr) streamless_fault_->excuse();
  return make_mark(code, fmt::format("{}: {}", subject, error.what()));
}

void Engine::finish() {
  const profile::Visit visit(ledger.profiler, profile::Request::Finish);
  Lock lock(mutex);
  if (nan_finder != nullptr) nan_finder->check(lock);
  if (distributor != nullptr) distributor->run_window();
  flush();
  drain(lock);
  downloads.hand_over_failures(nullptr);
}

void Engine::quiesce() {
  timer.stop();
  Lock lock(mutex);
  queue.stop_background_work();
  drain(lock);
  if (ledger.profiler != nullptr) ledger.profiler->conclude(ledger);
}

}  // namespace freshet::runtime
