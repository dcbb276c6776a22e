#include "brook/detail/host_range.h"

#include <fmt/format.h>

#include "api/exceptions.h"

bool brook::detail::fits(View* view, size_t count, size_t element_bytes, BRerror code) {
  namespace runtime = freshet::runtime;
  // The transfer itself reports a stream that is undeclared or bad.
  if (view == nullptr || !view->stream->is_valid) return true;
  const runtime::Stream& stream = *view->stream;
  const uint64_t stream_bytes = view->shape.count() * stream.element_bytes;
  if (count * element_bytes == stream_bytes) return true;
  runtime::Lock lock(stream.engine->mutex);
  stream.mark(code,
              fmt::format("{}: the container has {} elements ({} bytes), but the stream has "
                          "shape {} ({} bytes)",
                          code == BR_ERROR_READ ? "read" : "write", count, count * element_bytes,
                          runtime::describe(view->shape), stream_bytes));
  lock.unlock();
  runtime::throw_if_wanted(view);
  return false;
}
