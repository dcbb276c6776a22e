#include "runtime/streams/quiet_timer.h"

#include <algorithm>
#include <chrono>
#include <utility>

namespace freshet::runtime {
namespace {

constexpr std::chrono::microseconds kTick{100};
constexpr auto kLongestTick = 16 * kTick;
constexpr int kMaxTicksOfWaiting = 100;  // for a host that is never quiet

std::atomic<int> preparing_hosts = 0;

bool is_held(Mutex& mutex) { return !std::unique_lock(mutex, std::try_to_lock); }

}  // namespace

void begin_preparing() { preparing_hosts++; }

void end_preparing() { preparing_hosts--; }

// Waking it delays a call by some microseconds, but its ticks take time from kernels on the host.
QuietTimer::QuietTimer(Mutex& mutex, bool kernels_run_on_host, std::function<void()> hurry,
                       std::function<void()> flush)
    : mutex_(mutex),
      ticks_before_parking_(kernels_run_on_host ? 10 : 100),
      hurry_(std::move(hurry)),
      flush_(std::move(flush)) {}

void QuietTimer::wake() {
  if (is_stopped_) return;
  is_parked_ = false;
  if (!thread_.joinable()) thread_ = std::thread(&QuietTimer::watch, this);
  woken_.notify_one();
}

void QuietTimer::watch() {
  uint64_t seen = activity_;
  uint64_t flushes = flushes_;
  int idle_ticks = 0;
  int waiting_ticks = 0;
  auto tick = kTick;
  while (!is_stopped_) {
    std::this_thread::sleep_for(tick);
    if (preparing_hosts > 0) {
      seen = activity_ - 1;  // so a whole tick must pass once it has ended
      continue;
    }
    const uint64_t before = std::exchange(seen, activity_);
    idle_ticks = seen == before ? idle_ticks + 1 : 0;
    const uint64_t flushes_before = std::exchange(flushes, flushes_);
    waiting_ticks = flushes == flushes_before && has_work_ ? waiting_ticks + 1 : 0;
    // A tick can take a tenth of the host's processor. It is of no use to a host that flushes more
    // often by itself, or that is compiling.
    const bool is_needless =
        kTick * (flushes - flushes_before) >= tick || (idle_ticks > 0 && is_held(mutex_));
    tick = is_needless ? std::min(2 * tick, kLongestTick) : kTick;

    std::unique_lock lock(mutex_, std::defer_lock);
    if (waiting_ticks > kMaxTicksOfWaiting) {
      lock.lock();
      if (flushes_ == flushes) flush_();
    } else if (waiting_ticks == kMaxTicksOfWaiting / 2) {
      lock.lock();
      if (flushes_ == flushes) hurry_();
    } else if (idle_ticks > 0 && has_work_) {
      // A host that holds the lock is not quiet.
      if (lock.try_lock() && activity_ == seen && preparing_hosts == 0) flush_();
    } else if (idle_ticks > ticks_before_parking_ && lock.try_lock() && !has_work_) {
      is_parked_ = true;
      woken_.wait(lock, [&] { return !is_parked_ || is_stopped_; });
      seen = activity_;
      idle_ticks = 0;
    }
  }
}

void QuietTimer::stop() {
  {
    const std::lock_guard lock(mutex_);
    is_stopped_ = true;
  }
  woken_.notify_one();
  if (thread_.joinable()) thread_.join();
}

}  // namespace freshet::runtime
