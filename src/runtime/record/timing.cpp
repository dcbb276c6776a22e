#include "runtime/record/timing.h"

#include <chrono>

#include "freshet/timer.h"
#include "runtime/record/call.h"

namespace freshet::runtime {
namespace {

// Whether the stream's value is owed by a call none of whose outputs has been read.
bool is_unread(const Stream& stream) {
  const std::vector<bool>& was_read = stream.engine->timed_calls_read;
  return stream.value->is_pending && stream.timed_call < was_read.size() &&
         !was_read[stream.timed_call];
}

void note_read_locked(Stream& stream) {
  if (is_unread(stream)) stream.engine->timed_calls_read[stream.timed_call] = true;
  stream.is_timed_result = false;
}

// Visits the streams that a call reads, or those that it writes.
template <class Visit>
void for_each_used(const Kernel& kernel, const graph::Routine& routine, Arguments arguments,
                   bool ir::Usage::* use, const Engine& engine, Visit&& visit) {
  const std::span<const ir::Param> params = kernel.lowered().params;
  if (params.size() != arguments.size()) return;
  for (size_t i = 0; i < params.size(); i++) {
    const View* view = arguments[i].view;
    if (view == nullptr || view->stream->engine != &engine) continue;
    if (params[i].role == ir::Role::Scalar) continue;
    const ir::Usage& usage = routine.ports[params[i].binding].usage;
    const bool is_partial = !view->is_whole || params[i].role == ir::Role::Scatter;
    if (usage.*use || (use == &ir::Usage::reads && usage.writes && is_partial)) {
      visit(*view->stream);
    }
  }
}

double now_in_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace

// Running the graph just before a result is lost would cut a loop's next turn in two, and so part
// calls that should fuse. A stream that was caught once therefore ends the graph when written.
void timed_record(const Kernel& kernel, const graph::Routine& routine, Arguments arguments,
                  const std::function<void()>& record) {
  Engine& engine = engine_for(arguments);
  Lock lock(engine.mutex);
  for_each_used(kernel, routine, arguments, &ir::Usage::reads, engine, note_read_locked);
  bool loses_work = false;
  bool ends_turn = false;
  for_each_used(kernel, routine, arguments, &ir::Usage::writes, engine, [&](Stream& stream) {
    if (is_unread(stream)) loses_work = stream.is_timed_result = true;
    ends_turn |= stream.is_timed_result;
  });
  if (loses_work) engine.flush();
  if (engine.queue.is_empty()) engine.timed_calls_read.clear();

  unlocked(lock, record);
  for_each_used(kernel, routine, arguments, &ir::Usage::writes, engine,
                [&](Stream& stream) { stream.timed_call = engine.timed_calls_read.size(); });
  engine.timed_calls_read.push_back(false);
  if (ends_turn) engine.flush();
}

void timed_call(brook::detail::Kernel& declared, Arguments arguments,
                const brook::detail::Region* region) {
  const auto record = [&] {
    region != nullptr ? call_over(*region, declared, arguments) : call(declared, arguments);
  };
  // Lowering happens under the lock, so that it is not taken for a quiet host.
  Lock lock(engine_for(arguments).mutex);
  const Kernel& kernel = Kernel::of(declared);
  lock.unlock();
  kernel.failure().empty() ? timed_record(kernel, kernel.routine(), arguments, std::ref(record))
                           : record();
}

void note_read(View& view) {
  const Lock lock(view.stream->engine->mutex);
  note_read_locked(*view.stream);
}

void keep_unread_result(View& view) {
  Stream& stream = *view.stream;
  const Lock lock(stream.engine->mutex);
  if (!view.is_whole) return;
  if (is_unread(stream)) stream.engine->flush();
  stream.timed_call = graph::kNone;
}

}  // namespace freshet::runtime

namespace freshet {

Timer::Timer() {
  restart();
  runtime::running_timers++;
}

Timer::~Timer() { runtime::running_timers--; }

void Timer::restart() {
  brook::finish();
  start_ = runtime::now_in_seconds();
}

double Timer::seconds() const {
  brook::finish();
  return runtime::now_in_seconds() - start_;
}

}  // namespace freshet
