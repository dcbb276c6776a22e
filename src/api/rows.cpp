#include "freshet/rows.h"

#include <fmt/format.h>

#include <cstring>
#include <memory>

#include "runtime/record/exceptions.h"
#include "runtime/record/taping.h"
#include "runtime/streams/transfers.h"

namespace freshet {
namespace {

class Rows {
 public:
  Rows(const brook::stream& handle, ptrdiff_t pitch) : view_(handle.view()), pitch_(pitch) {
    if (handle.size() == 0) return;
    row_bytes_ = ptrdiff_t{handle.extent(0)} * view_->stream->element_bytes;
    count_ = static_cast<ptrdiff_t>(handle.size() / handle.extent(0));
  }

  bool are_dense() const { return count_ <= 1 || pitch_ == row_bytes_; }

  // Marks the stream if not.
  bool are_apart(brook::BRerror code, std::string_view verb) const {
    if (pitch_ >= row_bytes_ || pitch_ <= -row_bytes_) return true;
    const runtime::Lock lock(view_->stream->engine->mutex);
    view_->stream->mark(
        code, fmt::format("{}: the pitch is {} bytes, but a row has {}", verb, pitch_, row_bytes_));
    if (code == brook::BR_ERROR_WRITE) view_->stream->value->marks.report();
    return false;
  }

  std::unique_ptr<std::byte[]> dense_buffer() const {
    return std::make_unique_for_overwrite<std::byte[]>(count_ * row_bytes_);
  }

  void pack(const std::byte* spaced, std::byte* dense) const {
    for (ptrdiff_t row = 0; row < count_; row++) {
      std::memcpy(dense + row * row_bytes_, spaced + row * pitch_, row_bytes_);
    }
  }

  void unpack(const std::byte* dense, std::byte* spaced) const {
    for (ptrdiff_t row = 0; row < count_; row++) {
      std::memcpy(spaced + row * pitch_, dense + row * row_bytes_, row_bytes_);
    }
  }

 private:
  runtime::View* view_;
  ptrdiff_t pitch_;
  ptrdiff_t row_bytes_ = 0;
  ptrdiff_t count_ = 0;
};

}  // namespace

// In both, the plain transfer reports a null pointer or a bad stream.
void read_rows(const brook::stream& to, const void* first_row, ptrdiff_t pitch) {
  const Rows rows(to, pitch);
  if (rows.are_dense() || first_row == nullptr) return to.read(first_row);
  if (!rows.are_apart(brook::BR_ERROR_READ, "read_rows"))
    return runtime::throw_if_wanted(to.view());
  const auto dense = rows.dense_buffer();
  rows.pack(static_cast<const std::byte*>(first_row), dense.get());
  to.read(dense.get());
}

void write_rows(const brook::stream& from, void* first_row, ptrdiff_t pitch) {
  const Rows rows(from, pitch);
  if (rows.are_dense() || first_row == nullptr) return from.write(first_row);
  if (!rows.are_apart(brook::BR_ERROR_WRITE, "write_rows"))
    return runtime::throw_if_wanted(from.view());
  const auto dense = rows.dense_buffer();
  if (runtime::is_taping()) runtime::taping::note_leak(*from.view(), "was written to the host");
  runtime::write_out(*from.view(), dense.get(), dense.get(), false);
  rows.unpack(dense.get(), static_cast<std::byte*>(first_row));
  runtime::throw_if_wanted(from.view());
}

}  // namespace freshet
