#include "runtime/profile/visit.h"

#include <unistd.h>

#include "backend/clock.h"
#include "runtime/profile/profiler.h"

namespace freshet::runtime::profile {
namespace {

thread_local Visit* outermost = nullptr;

}  // namespace

void Visit::begin(Profiler& profiler, Request request, std::string_view subject) {
  if (outermost != nullptr) return;
  outermost = this;
  state_.emplace(State{
      .record = profiler.record, .request = request, .subject = subject, .start = backend::now()});
}

void Visit::end() {
  outermost = nullptr;
  Record& record = state_->record;
  const auto request = static_cast<size_t>(state_->request);
  const int64_t time = backend::now() - state_->start;
  const std::lock_guard lock(record.mutex);
  Requests& all = record.requests[request];
  all.count++;
  all.time += time - state_->excused;
  for (size_t delay = 0; delay < all.delays.size(); delay++)
    all.delays[delay] += state_->delays[delay];
  record.trace(state_->subject.empty() ? kRequestNames[request] : title_of(state_->subject),
               {nullptr, kRequestNames[request], this_thread(), state_->start, time});
}

Visit* Visit::current() { return outermost; }

Site Visit::site() {
  if (state_->site == Site()) {
    const int64_t start = backend::now();
    state_->site = current_site();
    excuse(backend::now() - start);
  }
  return state_->site;
}

int32_t this_thread() {
  thread_local const int32_t thread = gettid();
  return thread;
}

}  // namespace freshet::runtime::profile
