// A program's read and write, with the checks of what it gives them.
#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <climits>
#include <cstring>
#include <string>
#include <string_view>

#include "brook/detail/host_range.h"
#include "freshet/ranks.h"
#include "runtime/process/settings.h"
#include "runtime/record/exceptions.h"
#include "runtime/record/taping.h"
#include "runtime/record/timing.h"
#include "runtime/streams/elements.h"
#include "runtime/streams/own_rows.h"
#include "runtime/streams/transfers.h"

namespace freshet::runtime {
namespace {

using brook::detail::Component;
using brook::detail::HostRange;
using brook::detail::HostType;

struct Verb {
  brook::BRerror code;
  std::string_view name;
};
constexpr Verb kRead{brook::BR_ERROR_READ, "read"};
constexpr Verb kWrite{brook::BR_ERROR_WRITE, "write"};
constexpr Verb kReadOwn{brook::BR_ERROR_READ, "read_own"};
constexpr Verb kWriteOwn{brook::BR_ERROR_WRITE, "write_own"};

// Without a stream to carry the mark, it is printed. Always false.
template <class... Args>
__attribute__((cold, noinline)) bool refuse_transfer(View* view, const Verb& verb,
                                                     fmt::format_string<Args...> format,
                                                     Args&&... args) {
  const MarkRef mark =
      make_mark(verb.code,
                fmt::format("{}: {}", verb.name, fmt::format(format, std::forward<Args>(args)...)));
  if (view == nullptr) return false;
  const Lock lock(view->stream->engine->mutex);
  Marks& marks = view->stream->marks_to_spoil();
  marks.add(mark);
  if (verb.code != brook::BR_ERROR_READ) marks.report();  // the host goes on with what it has
  return false;
}

bool is_just(HostType type, const Stream& stream) {
  return type.bytes == stream.element_bytes && type.component.kind == stream.component.kind &&
         type.component.bytes == stream.component.bytes;
}

std::string name_of(HostType type) { return element_name(type.component, type.bytes); }

bool check_handle(View& view, const Verb& verb, HostType handle) {
  const Stream& stream = *view.stream;
  return handle.bytes == 0 || is_just(handle, stream) || has_old_habits ||
         (handle.bytes == stream.element_bytes &&
          may_stand_for(handle.component, stream.component)) ||
         refuse_transfer(&view, verb, "the handle is for {}, but its stream holds {}",
                         name_of(handle), element_name(stream));
}

// Vectors and structs may lie flat on either side, and a pixel may be packed in one integer. Code
// that handles streams of any type keeps their elements as bytes.
bool check_elements(View& view, const Verb& verb, const HostRange& range) {
  const Stream& stream = *view.stream;
  const HostType given = range.element;
  if (given.bytes == 1 && range.handle.bytes == 0) return true;
  if (given.bytes == 0 || is_just(given, stream) || has_old_habits) return true;
  const bool is_packed = given.bytes == stream.element_bytes &&
                         given.component.kind != Component::kReal &&
                         stream.component.kind != Component::kReal;
  const bool tiles =
      stream.element_bytes % given.bytes == 0 || given.bytes % stream.element_bytes == 0;
  return is_packed || (tiles && may_stand_for(given.component, stream.component)) ||
         refuse_transfer(&view, verb,
                         "the host's memory holds {}, but the stream holds {}; convert the values, "
                         "or pass a void* to copy the bytes as they are",
                         name_of(given), element_name(stream));
}

// Old programs pass `table[0]` for all of a table.
bool is_first_row(const View& view, uint64_t bytes) {
  uint64_t row_bytes = view.stream->element_bytes;
  for (uint32_t axis = 0; axis + 1 < view.shape.rank; axis++) {
    if ((row_bytes *= view.shape.extents[axis]) == bytes) return true;
  }
  return false;
}

bool check_size(View& view, const Verb& verb, const HostRange& range) {
  if (range.kind == HostRange::kPointer) return true;
  const uint64_t bytes = range.count * range.element.bytes;
  const uint64_t stream_bytes = view.shape.count() * view.stream->element_bytes;
  const bool is_array = range.kind == HostRange::kArray;
  return bytes == stream_bytes ||
         (is_array && (bytes > stream_bytes || (has_old_habits && is_first_row(view, bytes)))) ||
         refuse_transfer(
             &view, verb,
             "the {} has {} elements ({} bytes), but the stream has shape {} ({} bytes)",
             is_array ? "array" : "container", range.count, bytes, describe(view.shape),
             stream_bytes);
}

// Any punctuation may part the words.
bool check_flags(View& view, const Verb& verb, std::string_view flags) {
  const auto is_letter = [](unsigned char c) { return std::isalnum(c) != 0 || c > SCHAR_MAX; };
  for (auto end = flags.begin(); end != flags.end() && !has_old_habits;) {
    const auto begin = std::find_if(end, flags.end(), is_letter);
    end = std::find_if_not(begin, flags.end(), is_letter);
    const std::string_view word(begin, end);
    if (word.empty() || word == "async" || word == "nocopy") continue;
    return refuse_transfer(&view, verb, "'{}' is not a flag; use async or nocopy", word);
  }
  return true;
}

__attribute__((noinline)) bool check_fully(View* view, const Verb& verb, const HostRange& range,
                                           const char* flags) {
  if (view == nullptr) {
    return refuse_transfer(view, {brook::BR_ERROR_DECLARATION, verb.name},
                           "the stream was never declared");
  }
  if (!view->stream->is_valid) return true;  // the transfer itself reports that
  return check_handle(*view, verb, range.handle) && check_elements(*view, verb, range) &&
         check_size(*view, verb, range) &&
         (flags == nullptr || std::string_view(flags) == "async" ||
          check_flags(*view, verb, flags));
}

inline bool check_transfer(View* view, const Verb& verb, const HostRange& range,
                           const char* flags) {
  const bool is_plain = view != nullptr && flags == nullptr && range.kind == HostRange::kPointer &&
                        is_just(range.element, *view->stream) &&
                        (range.handle.bytes == 0 || is_just(range.handle, *view->stream));
  return is_plain || check_fully(view, verb, range, flags);
}

// A rank with no rows of its own may give any pointer.
bool check_own_transfer(View* view, const Verb& verb, const void* host, const HostRange& range) {
  if (view == nullptr || !view->stream->is_valid) return check_fully(view, verb, range, nullptr);
  const uint64_t own_bytes = own_elements(view->shape).count() * view->stream->element_bytes;
  const uint64_t bytes = range.count * range.element.bytes;
  if (range.kind != HostRange::kPointer && bytes != own_bytes) {
    return refuse_transfer(view, verb, "the container has {} bytes, but this rank's rows have {}",
                           bytes, own_bytes);
  }
  if (host == nullptr && own_bytes > 0)
    return refuse_transfer(view, verb, "the host pointer is null");
  return check_elements(*view, verb, range);
}

}  // namespace
}  // namespace freshet::runtime

void freshet::detail::read_own(brook::detail::View* view, const void* from,
                               const brook::detail::HostRange& range) {
  if (runtime::check_own_transfer(view, runtime::kReadOwn, from, range)) {
    if (runtime::is_timing()) runtime::keep_unread_result(*view);
    runtime::upload_on_tapes(*view, from != nullptr ? from : "", runtime::upload_own);
  }
  runtime::throw_if_wanted(view);
}

void freshet::detail::write_own(brook::detail::View* view, void* to,
                                const brook::detail::HostRange& range) {
  if (runtime::check_own_transfer(view, runtime::kWriteOwn, to, range)) {
    if (runtime::is_taping()) runtime::taping::note_leak(*view, "was written to the host");
    runtime::download_own(*view, to);
  }
  runtime::throw_if_wanted(view);
}

namespace brook::detail {

namespace runtime = freshet::runtime;

// No flag changes a read: the data is always captured, by the fastest way there is.
void read(View* view, const void* from, const HostRange& range, const char* flags) {
  if (runtime::check_transfer(view, runtime::kRead, range, flags)) {
    if (runtime::is_timing()) runtime::keep_unread_result(*view);
    runtime::upload_on_tapes(*view, from);
  }
  runtime::throw_if_wanted(view);
}

void write(View* view, void* to, const HostRange& range, const char* flags) {
  if (runtime::check_transfer(view, runtime::kWrite, range, flags)) {
    const bool is_async =
        flags != nullptr && range.owner != nullptr && std::strstr(flags, "async") != nullptr;
    if (runtime::is_taping()) runtime::taping::note_leak(*view, "was written to the host");
    runtime::write_out(*view, to, is_async ? range.owner : to, is_async);
  }
  runtime::throw_if_wanted(view);
}

void read(View* view, const void* from, const char* flags) {
  read(view, from, address_range(from, {}), flags);
}

void write(View* view, void* to, const char* flags) {
  write(view, to, address_range(to, {}), flags);
}

bool is_of_type(View* view, HostType handle, const char* verb) {
  if (view == nullptr || !view->stream->is_valid ||
      runtime::check_handle(*view, {BR_ERROR_INVALID_PARAMATER, verb}, handle)) {
    return true;
  }
  runtime::throw_if_wanted(view);
  return false;
}

}  // namespace brook::detail
