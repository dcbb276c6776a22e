// Living in another language's process.
#include "freshet/embedding.h"

#include <algorithm>
#include <utility>

#include "runtime/memory/interruption.h"
#include "runtime/profile/profiler.h"
#include "runtime/profile/sites.h"
#include "runtime/record/call.h"
#include "runtime/record/exceptions.h"
#include "runtime/record/handles.h"
#include "runtime/record/taping.h"
#include "runtime/record/timing.h"
#include "runtime/streams/engines.h"

namespace freshet::embedding {
namespace {

// A thread may get about two full graphs ahead of its device. Waiting just after one was sent
// leaves the device busy meanwhile, and cuts no graph short.
struct Pace {
  static constexpr uint32_t kCallsBetweenMarks = 900;
  static constexpr uint32_t kMostCallsBetweenMarks = 8192;  // if the timer sends every graph

  runtime::Engine* engine;
  runtime::Epoch awaited;
  runtime::Epoch marked;
  uint32_t calls;  // since the mark
};

thread_local Pace pace;

bool is_far_behind(runtime::Engine& engine) {
  const runtime::Lock lock(engine.mutex);
  const runtime::Epoch sent = engine.timeline.now() - 1;
  if (pace.engine != &engine) pace = {&engine, 0, sent, 0};
  const bool would_cut = !engine.queue.is_empty() && pace.calls < Pace::kMostCallsBetweenMarks;
  if (sent == pace.marked || would_cut) return false;
  pace = {&engine, pace.marked, sent, 0};
  return !engine.timeline.is_done(pace.awaited);
}

}  // namespace

void begin(std::string (*current_line)()) {
  runtime::profile::line_of_interpreter = current_line;
  use_exceptions();
  runtime::throws_refusals = true;
}

Interruptible::Interruptible(void (*check)())
    : outer_(std::exchange(runtime::check_for_interruption, check)) {}

Interruptible::~Interruptible() { runtime::check_for_interruption = outer_; }

void open_device() { runtime::current_engine(); }

void begin_preparing() { runtime::begin_preparing(); }

void end_preparing() { runtime::end_preparing(); }

bool call(const Kernel& kernel, const brook::detail::Argument* arguments, size_t count) {
  brook::detail::call(kernel.transient_declaration(), arguments, count);
  return ++pace.calls >= Pace::kCallsBetweenMarks &&
         is_far_behind(runtime::engine_for({arguments, count}));
}

void catch_up() {
  runtime::Lock lock(pace.engine->mutex);
  try {
    pace.engine->wait(lock, pace.awaited);
  } catch (const backend::Error&) {
    // Faults are sticky.
  }
}

brook::stream reshaped(const brook::stream& from, size_t element_bytes,
                       brook::detail::Component component, const Shape& shape) {
  runtime::View& view = *from.view();
  runtime::Engine& engine = *view.stream->engine;
  const brook::detail::Point& extents = shape.x_first();
  brook::stream result = brook::stream::adopt(made_of(
      component,
      runtime::or_throw(runtime::create_stream(engine, element_bytes, extents.rank, extents.at))));
  if (result.size() == 0) return result;
  if (runtime::is_timing()) runtime::note_read(view);
  runtime::Stream& stream = *result.view()->stream;
  if (runtime::is_taping()) runtime::taping::note_reshape(stream, view);
  const runtime::Lock lock(engine.mutex);
  // The planner must not see one value in two shapes.
  runtime::Value& copy = *engine.queue.record_copy(*view.stream->value, view.part());
  engine.make_whole(copy);
  engine.queue.demand(copy);
  engine.flush();
  stream.replace(&copy);
  copy.shape = stream.shape;
  copy.element_bytes = stream.element_bytes;
  return result;
}

unsigned device_of(const brook::stream& stream) {
  return runtime::device_number_of(*stream.view()->stream->engine);
}

bool is_profiled() { return runtime::profile::is_requested(); }

bool start_profile() {
  const auto is_watched = [](runtime::Engine* engine) {
    return engine->ledger.profiler != nullptr;
  };
  if (!std::ranges::all_of(runtime::open_engines(), is_watched)) return false;
  runtime::profile::request();
  return true;
}

std::string profile_report(bool has_all_advice) {
  using runtime::profile::Detail;
  const Detail detail = has_all_advice ? Detail::All : Detail::LargestLosses;
  std::string text;
  for (runtime::Engine* engine : runtime::open_engines()) {
    const runtime::Lock lock(engine->mutex);
    if (engine->ledger.profiler != nullptr)
      text += engine->ledger.profiler->report(engine->ledger, detail);
  }
  return text;
}

}  // namespace freshet::embedding
