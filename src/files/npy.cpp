#include "files/npy.h"

#include <algorithm>
#include <cstring>

#include "files/conversion.h"
#include "files/npy_header.h"

namespace freshet::files {
namespace {

constexpr size_t kMaxRank = 4;

// The file's items that make one element: a vector takes the last axis, or a complex number.
Dtype stored_element(const NpyHeader& header, const Dtype& element) {
  Dtype stored = header.type;
  if (element.shape.empty() || !stored.is_number() || splits_complex(stored, element))
    return stored;
  if (header.shape.empty() || header.shape.back() != element.shape.front()) {
    throw Error("its shape is {}, but vectors of {} need that as the last extent",
                describe(header.shape), element.shape.front());
  }
  stored.shape = element.shape;
  return stored;
}

Shape stream_shape(const NpyHeader& header, const Dtype& stored) {
  Shape shape = header.shape;
  shape.resize(shape.size() - stored.shape.size());
  if (shape.size() > kMaxRank) {
    throw Error("its shape is {}, but a stream has at most {} axes", describe(header.shape),
                kMaxRank);
  }
  if (shape.empty()) shape.push_back(1);
  if (std::ranges::max(shape) > UINT32_MAX) {
    throw Error("its shape is {}, but a stream's extents are at most {}", describe(header.shape),
                UINT32_MAX);
  }
  return shape;
}

// From column-major to row-major order. Halving the longest axis leads to boxes that fit the cache.
class Transposer {
 public:
  Transposer(const Shape& shape, size_t item_bytes) : item_bytes_(item_bytes) {
    size_t from_stride = item_bytes;
    for (const uint64_t extent : shape) {
      for (Axis& slower : box_) slower.to_stride *= extent;
      box_.push_back({extent, from_stride, item_bytes});
      from_stride *= extent;
    }
  }

  void copy(const std::byte* from, std::byte* to) {
    Axis& longest = *std::ranges::max_element(box_, {}, &Axis::extent);
    const size_t extent = longest.extent;
    if (extent <= kSmallSide) return copy_small(0, from, to);
    const size_t half = extent / 2;
    longest.extent = half;
    copy(from, to);
    longest.extent = extent - half;
    copy(from + half * longest.from_stride, to + half * longest.to_stride);
    longest.extent = extent;
  }

 private:
  static constexpr size_t kSmallSide = 16;

  struct Axis {
    size_t extent;
    size_t from_stride;
    size_t to_stride;
  };

  void copy_small(size_t axis, const std::byte* from, std::byte* to) const {
    const auto [extent, from_stride, to_stride] = box_[axis];
    for (size_t i = 0; i < extent; i++, from += from_stride, to += to_stride) {
      if (axis + 1 < box_.size()) {
        copy_small(axis + 1, from, to);
      } else {
        std::memcpy(to, from, item_bytes_);
      }
    }
  }

  size_t item_bytes_;
  std::vector<Axis> box_;
};

// Of a column-major file, in which the slice is a piece of each column. `read` takes an offset and
// a count, as InputFile's does.
template <class Read>
Bytes read_columns(const Read& read, const NpyHeader& header, uint64_t offset, uint64_t bytes) {
  constexpr uint64_t kBytesAtOnce = 1 << 20;
  Shape shape = header.shape;
  uint64_t& rows = *std::ranges::find_if(shape, [](uint64_t extent) { return extent > 1; });
  const uint64_t column_bytes = rows * header.type.item.bytes;
  const uint64_t columns = header.data_bytes / column_bytes;
  const uint64_t piece = bytes / columns;
  rows = piece / header.type.item.bytes;

  Bytes pieces(bytes);
  const uint64_t columns_at_once = std::max<uint64_t>(kBytesAtOnce / column_bytes, 1);
  for (uint64_t first = 0; first < columns; first += columns_at_once) {
    const uint64_t count = std::min(columns_at_once, columns - first);
    const Bytes some = read(header.data_offset + first * column_bytes + offset / columns,
                            (count - 1) * column_bytes + piece);
    for (uint64_t i = 0; i < count; i++)
      std::memcpy(pieces.begin() + (first + i) * piece, some.begin() + i * column_bytes, piece);
  }
  Bytes result(bytes);
  Transposer(shape, header.type.item.bytes).copy(pieces.begin(), result.begin());
  return result;
}

template <class Read>
Elements read_elements(uint64_t file_bytes, const Read& read, const Dtype& element,
                       const ChooseSlice& choose) {
  const NpyHeader header = parse_npy_header(read(0, kMaxNpyHeaderBytes));
  const Dtype stored = stored_element(header, element);
  const Conversion conversion(stored, element);
  const Shape shape = stream_shape(header, stored);
  if (const uint64_t present = file_bytes - header.data_offset; present < header.data_bytes) {
    throw Error("it is truncated: its shape {} takes {} bytes, but {} follow the header",
                describe(header.shape), header.data_bytes, present);
  }
  const Slice slice = choose(shape);
  const uint64_t offset = slice.first * stored.bytes();
  const uint64_t bytes = slice.count * stored.bytes();
  const auto long_axes =
      std::ranges::count_if(header.shape, [](uint64_t extent) { return extent > 1; });
  Bytes data = header.is_fortran_order && long_axes > 1 && bytes > 0
                   ? read_columns(read, header, offset, bytes)
                   : read(header.data_offset + offset, bytes);
  return {shape, conversion.apply(std::move(data), shape, slice)};
}

}  // namespace

Slice all_elements(const Shape& shape) { return {0, bytes_of(1, shape)}; }

Elements read_npy(const InputFile& file, const Dtype& element, const ChooseSlice& choose) {
  const auto read = [&](uint64_t offset, uint64_t count) { return file.read(offset, count); };
  return read_elements(file.size(), read, element, choose);
}

Elements read_npy(ByteSpan file, const Dtype& element, const ChooseSlice& choose) {
  const auto read = [&](uint64_t offset, uint64_t count) {
    Bytes part(std::min(count, file.size() - offset));
    std::copy_n(file.data() + offset, part.size(), part.begin());
    return part;
  };
  return read_elements(file.size(), read, element, choose);
}

std::string npy_header_for(const Dtype& element, Shape shape) {
  shape.insert(shape.end(), element.shape.begin(), element.shape.end());
  return make_npy_header(element, shape);
}

// Padding holds whatever the device's memory did.
Bytes as_saved(const Dtype& element, Bytes elements) {
  const Shape line = {elements.size() / element.bytes()};
  return Conversion(element, element).apply(std::move(elements), line, all_elements(line));
}

}  // namespace freshet::files
