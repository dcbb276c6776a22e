#include "runtime/streams/downloads.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "runtime/memory/interruption.h"
#include "runtime/memory/no_data.h"
#include "runtime/process/main_locals.h"
#include "runtime/profile/profiler.h"
#include "runtime/ranks/distributor.h"
#include "runtime/streams/engine.h"
#include "runtime/streams/nan_finder.h"
#include "runtime/streams/stream.h"

namespace freshet::runtime {
namespace {

using backend::Place;

constexpr uint64_t kMaxPostedBytes = 256 << 20;
constexpr size_t kMaxPostedJobs = UINT16_MAX;  // as a stream counts them
constexpr size_t kMaxPassedOver = 65536;
constexpr uint64_t kMaxPrefetchBytes = 32 << 20;

// Main may end without waiting, if the stream is static or leaked.
bool is_too_late(const Downloads::Job& job) {
  return job.is_posted && has_gone_with_main(job.owner);
}

}  // namespace

Marks Downloads::run(Lock& lock, const Job& job) {
  const auto is_in_the_way = [&](const Job& earlier) {
    return earlier.to < job.to + job.value->bytes && job.to < earlier.to + earlier.value->bytes;
  };
  while (std::ranges::any_of(jobs_, is_in_the_way)) advance(lock);
  const std::span delivered(job.to, job.value->bytes);
  Marks errors = deliver(lock, job);
  // The value may be a copy, or one that the stream has left behind.
  if (job.stream != nullptr) job.stream->value->marks.inherit(errors);
  if (engine_.nan_finder != nullptr)
    engine_.nan_finder->note_download(lock, delivered, job.owner != nullptr);
  return errors;
}

Marks Downloads::deliver(Lock& lock, const Job& job) {
  Value& value = *job.value;
  Job from_contents = job;
  value.is_for_host = value.contents().is_for_host = true;
  from_contents.value = Store::snapshot(&value.contents());
  engine_.at_hand(*from_contents.value);
  try {
    if (Value* early = result_run_ahead(*from_contents.value)) {
      engine_.store.release_snapshot(std::exchange(from_contents.value, Store::snapshot(early)));
    } else if (engine_.queue.demand(*from_contents.value)) {
      engine_.flush();
    }
    engine_.queue.require_computed(*from_contents.value);
    copy_to_host(lock, from_contents);
  } catch (const backend::Error& error) {
    value.marks.add(engine_.failed_wait(brook::BR_ERROR_WRITE, "write", error));
  } catch (...) {  // an interruption
    engine_.store.release_snapshot(from_contents.value);
    engine_.store.release_snapshot(&value);
    throw;
  }
  Marks errors;
  errors.inherit(value.marks);
  if (errors.has_error() && job.owner != nullptr && !is_too_late(job)) {
    fill_with_no_data({job.to, value.bytes}, job.stream->component);
  }
  engine_.store.release_snapshot(from_contents.value);
  engine_.store.release_snapshot(&value);
  return errors;
}

// Otherwise null, and the graph must run.
Value* Downloads::result_run_ahead(Value& value) {
  Value* early = value.is_pending && jobs_.empty() ? engine_.queue.run_ahead(value) : nullptr;
  if (early == nullptr) return nullptr;
  engine_.timer.note_flush();  // the recorded calls need not run now
  note_flush();
  return early;
}

// It may become too late while this waits for a kernel.
void Downloads::copy_to_host(Lock& lock, const Job& job) {
  Value& value = *job.value;
  if (is_split(value)) return engine_.distributor->download(value, job.to);
  if (!value.is_stored()) {
    if (is_too_late(job)) return;
    std::memset(job.to, 0, value.bytes);
  } else if (value.is_small()) {
    const bool is_unified = engine_.traits.host_memory == backend::HostMemory::Unified;
    if (!is_unified && value.host.buffer == nullptr) fetch_small(value);
    engine_.wait_for_result(lock, value);
    if (is_too_late(job)) return;
    const Address from = is_unified ? value.device : value.host;
    std::memcpy(job.to, from.buffer->host + from.offset, value.bytes);
  } else {
    const backend::Ticket ready = engine_.timeline.ticket(value.written);
    const Address from = value.device;
    engine_.ledger.stats.transfers++;
    unlocked(lock, [&] {
      if (job.is_posted || check_for_interruption != nullptr)
        wait_or_be_interrupted(*engine_.device, ready);
      if (!is_too_late(job)) engine_.device->download(job.to, from, value.bytes, ready);
    });
    engine_.timeline.note_done(value.written);
    engine_.queue.scatter_watch().check();
    if (is_too_late(job)) return;
  }
  engine_.ledger.stats.bytes_downloaded += value.bytes;
  if (engine_.ledger.profiler != nullptr)
    engine_.ledger.profiler->repeats.note_download({job.to, value.bytes});
}

void Downloads::fetch_small(Value& value) {
  pieces_.clear();
  fetched_.clear();
  try {
    add_fetched(value);
    try {
      add_companions();
    } catch (const backend::OutOfMemory&) {
      // Nobody has asked for the rest.
    }
    engine_.device->copy_together(pieces_);
  } catch (const backend::Error&) {
    for (Value* each : fetched_) engine_.store.free(*each, Place::Host);
    throw;
  }
  engine_.ledger.stats.transfers++;
}

void Downloads::add_fetched(Value& value) {
  engine_.store.allocate(value, Place::Host);
  value.written = value.used = engine_.timeline.now();
  pieces_.push_back({value.host, value.device, Pool::block_size(value.bytes)});
  fetched_.push_back(&value);
}

// Other results that the host is expected to want come along. A second fetch from one flush's
// results suggests that it wants them all.
void Downloads::add_companions() {
  uint64_t bytes = 0;
  const auto add = [&](Value& each) {
    add_fetched(each);
    bytes += each.bytes;
  };
  const auto is_on_device_alone = [](const Value& other) {
    return other.references > 0 && !other.is_shared && !other.is_pending && other.is_small() &&
           other.device.buffer != nullptr && other.host.buffer == nullptr;
  };
  if (passed_over_.size() > kMaxPassedOver) passed_over_.clear();
  for (Value* other : engine_.queue.recent_results()) {
    if (!is_on_device_alone(*other)) continue;
    const bool is_expected = other->is_for_host && bytes < kMaxPrefetchBytes;
    is_expected ? add(*other) : passed_over_.push_back(other);
  }
  engine_.queue.recent_results().clear();
  if (++fetches_since_flush_ > 1) {
    auto next = passed_over_.begin();
    for (; next != passed_over_.end() && bytes < kMaxPrefetchBytes; ++next) {
      if (is_on_device_alone(**next)) add(**next);
    }
    passed_over_.erase(passed_over_.begin(), next);
  }
}

void Downloads::post(Lock& lock, const Job& job) {
  while (!jobs_.empty() && (posted_bytes_ > kMaxPostedBytes || jobs_.size() >= kMaxPostedJobs)) {
    advance(lock);
  }
  job.stream->downloads++;
  job.value->is_for_host = true;
  jobs_.emplace_back(job).is_posted = true;
  posted_bytes_ += job.value->bytes;
  if (!courier_.joinable()) courier_ = std::thread(&Downloads::serve, this);
  if (!engine_.queue.demand(job.value->contents())) {
    changed_.notify_all();
  } else if (job.value->is_small()) {
    engine_.note_recorded();  // others may yet join it
  } else {
    engine_.flush();
  }
}

void Downloads::wait(Lock& lock, const Stream* stream) {
  const auto is_owed = [&] { return stream != nullptr ? stream->downloads > 0 : !jobs_.empty(); };
  // For no more jobs than there are now, since other threads may post them without end.
  for (size_t left = jobs_.size(); left > 0 && is_owed(); left--) {
    for (const Job* first = &jobs_.front(); is_owed() && &jobs_.front() == first;) advance(lock);
  }
}

void Downloads::hand_over_failures(Stream* stream) {
  auto [first, last] = stream != nullptr ? failures_.equal_range(stream)
                                         : std::pair(failures_.begin(), failures_.end());
  for (; first != last; first = failures_.erase(first)) {
    Marks news;
    news.inherit_unasked(first->second);
    news.raise();
    if (first->first != nullptr) first->first->value->marks.inherit(news);
  }
}

void Downloads::let_go_of(Lock& lock, Stream& stream) {
  wait(lock, &stream);
  if (const auto left = failures_.extract(&stream)) failures_[nullptr].inherit(left.mapped());
}

void Downloads::note_flush() {
  fetches_since_flush_ = 0;
  if (!jobs_.empty()) changed_.notify_all();
}

void Downloads::advance(Lock& lock) { is_running_ ? changed_.wait(lock) : run_next(lock); }

void Downloads::run_next(Lock& lock) {
  const Job job = jobs_.front();
  const uint64_t bytes = job.value->bytes;
  is_running_ = true;
  changed_.notify_all();
  if (const Marks errors = deliver(lock, job); errors.has_error()) {
    errors.print();
    failures_[job.stream].inherit(errors);
  }
  is_running_ = false;
  jobs_.pop_front();
  posted_bytes_ -= bytes;
  job.stream->downloads--;
  changed_.notify_all();
}

void Downloads::give_way(Lock& lock) {
  changed_.wait(lock, [&] { return !can_start(); });
}

// Never ends: engines live as long as the process, and at exit this thread is waiting.
void Downloads::serve() {
  Lock lock(engine_.mutex);
  while (true) {
    changed_.wait(lock, [&] { return can_start(); });
    run_next(lock);
  }
}

}  // namespace freshet::runtime
