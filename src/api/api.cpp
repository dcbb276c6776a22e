// The functions that libbrook exports.
#include <pthread.h>

#include <algorithm>
#include <climits>
#include <cmath>

#include "brook/detail/runtime.h"
#include "runtime/record/call.h"
#include "runtime/record/exceptions.h"
#include "runtime/record/taping.h"
#include "runtime/record/timing.h"
#include "runtime/streams/engines.h"
#include "runtime/streams/shutdown.h"
#include "runtime/streams/stats.h"
#include "runtime/streams/transfers.h"

namespace runtime = freshet::runtime;

namespace {

// Unlike a thread_local string, it outlasts the destructors of thread-local and static objects.
std::string& own_log() {
  static pthread_key_t key;
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] {
    pthread_key_create(&key, [](void* log) { delete static_cast<std::string*>(log); });
  });
  if (pthread_getspecific(key) == nullptr) pthread_setspecific(key, new std::string);
  return *static_cast<std::string*>(pthread_getspecific(key));
}

}  // namespace

void brook::finish() {
  for (runtime::Engine* engine : runtime::open_engines()) engine->finish();
  runtime::throw_if_wanted(nullptr);
}

namespace brook::detail {

View* create(size_t element_bytes, unsigned rank, const long long* extents) {
  View* made = runtime::create_stream(runtime::current_engine(), element_bytes, rank, extents);
  if (runtime::is_taping()) runtime::taping::note_birth(*made->stream);
  return runtime::or_throw(made);
}

View* domain(View* view, unsigned rank, const long long* start, const long long* end) {
  return view != nullptr ? runtime::or_throw(runtime::create_domain(*view, rank, start, end), view)
                         : nullptr;
}

View* exec_domain(View* view, long long count) {
  return view != nullptr ? runtime::or_throw(runtime::create_exec_domain(*view, count), view)
                         : nullptr;
}

long long whole_number(long double number) {
  const bool fits = std::abs(number) < LLONG_MAX;
  const bool is_whole = fits && (number == std::trunc(number) || runtime::has_old_habits);
  return is_whole ? static_cast<long long>(number) : runtime::kNotWhole;
}

void allow_old_habits() { runtime::has_old_habits = true; }

void retain(View* view) {
  if (view != nullptr) view->retain();
}

void release(View* view) {
  if (view == nullptr) return;
  if (runtime::is_timing() && view->references == 1 && view == view->stream &&
      !runtime::are_engines_abandoned()) {
    runtime::keep_unread_result(*view);
  }
  runtime::release(*view);
}

unsigned rank(const View* view) { return view != nullptr ? view->shape.rank : 0; }

const unsigned* extents(const View* view) {
  static constexpr freshet::plan::Extents kEmpty = {0, 1, 1, 1};
  return (view != nullptr ? view->shape.extents : kEmpty).data();
}

void assign(View* to, View* from) {
  if (to == nullptr) {
    // There is no stream to carry the mark, so it is printed.
    runtime::make_mark(BR_ERROR_DECLARATION, "assign: the stream was never declared");
  } else if (from == nullptr) {
    const runtime::Lock lock(to->stream->engine->mutex);
    to->stream->mark(BR_ERROR_ASSIGN, "assign: the source was never declared");
  } else {
    if (runtime::is_timing()) {
      runtime::note_read(*from);
      runtime::keep_unread_result(*to);
    }
    runtime::assign_on_tapes(*to, *from);
  }
  runtime::throw_if_wanted(to);
}

bool finish(View* view) {
  if (runtime::is_taping() && view != nullptr && view->stream->is_shared)
    runtime::taping::note_loan(*view, true, runtime::taping::Owner::Other);
  const bool is_sound = view != nullptr && runtime::finish(*view);
  runtime::throw_if_wanted(view);
  return is_sound;
}

bool is_sync(View* view) {
  if (view != nullptr && !runtime::is_sync(*view)) return false;
  runtime::throw_if_wanted(view);
  return true;
}

BRerror take_error(View* view) {
  if (view == nullptr) return BR_ERROR_DECLARATION;
  const runtime::Lock lock(view->stream->engine->mutex);
  return view->stream->value->marks.take_error();
}

const char* take_error_log(View* view) {
  if (view == nullptr) return "the stream was never declared\n";
  std::string& log = own_log();
  const runtime::Lock lock(view->stream->engine->mutex);
  log = view->stream->value->marks.take_log();
  return log.c_str();
}

void call(Kernel& kernel, const Argument* arguments, size_t count) {
  const runtime::Arguments all(arguments, count);
  runtime::is_timing() ? runtime::timed_call(kernel, all) : runtime::call(kernel, all);
  runtime::throw_if_wanted(all);
}

void call_over(const Region& region, Kernel& kernel, const Argument* arguments, size_t count) {
  const runtime::Arguments all(arguments, count);
  runtime::is_timing() ? runtime::timed_call(kernel, all, &region)
                       : runtime::call_over(region, kernel, all);
  runtime::throw_if_wanted(all);
}

unsigned find_devices(const char* type, unsigned* numbers, unsigned capacity) {
  const std::vector<unsigned> found = runtime::device_numbers(type != nullptr ? type : "");
  std::copy_n(found.begin(), std::min<size_t>(capacity, found.size()), numbers);
  return found.size();
}

DeviceInfo device_info(unsigned number) {
  const freshet::backend::Choice choice = runtime::device_with_number(number);
  return {choice.backend->name.data(), choice.entry->name.c_str(), choice.entry->is_gpu};
}

unsigned current_device() { return runtime::current_device(); }

void use_device(unsigned number) { runtime::use_device(number); }

}  // namespace brook::detail

freshet::Stats freshet::stats() { return runtime::total_stats(); }

const char* freshet::backend_name() {
  return brook::detail::device_info(runtime::current_device()).backend;
}
