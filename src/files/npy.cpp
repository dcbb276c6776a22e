#include "files/npy.h"

#include <algorithm>
#include <cstring>

#include "files/npy_header.h"

namespace freshet::files {
namespace {

constexpr size_t kMaxRank = 4;

struct StreamType {
  Number number;
  std::string_view name;
};

constexpr StreamType kStreamTypes[] = {
    {{'b', 1}, "bool"},     {{'i', 1}, "char"},  {{'u', 1}, "uchar"},  {{'i', 2}, "short"},
    {{'u', 2}, "ushort"},   {{'i', 4}, "int"},   {{'u', 4}, "uint"},   {{'i', 8}, "long"},
    {{'u', 8}, "ulong"},    {{'f', 4}, "float"}, {{'f', 8}, "double"}, {{'c', 8}, "float2"},
    {{'c', 16}, "double2"},
};

[[noreturn]] void refuse_type(Number found, Number wanted) {
  const StreamType* type = std::ranges::find(kStreamTypes, found, &StreamType::number);
  const std::string other =
      type != std::end(kStreamTypes) ? fmt::format("load it as {}, or ", type->name) : "";
  throw Error("it holds {0}, not {1}; {2}save it with astype('{1}')", describe(found),
              describe(wanted), other);
}

// The file's shape, less the axis that a vector takes.
Shape stream_shape(const NpyHeader& header, Element element) {
  Shape shape = header.shape;
  const bool is_complex = header.number == Number{'c', element.bytes()} &&
                          element.component.kind == 'f' && element.components == 2;
  if (!is_complex && header.number != element.component) {
    refuse_type(header.number, element.component);
  }
  if (!is_complex && element.components > 1) {
    if (shape.empty() || shape.back() != element.components) {
      throw Error("its shape is {}, but vectors of {} need that as the last extent",
                  describe(shape), element.components);
    }
    shape.pop_back();
  }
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

Bytes in_row_major_order(Bytes data, const NpyHeader& header) {
  if (!header.is_fortran_order || header.shape.size() < 2 || data.size() == 0) return data;
  Bytes rows(data.size());
  Transposer(header.shape, header.number.bytes).copy(data.begin(), rows.begin());
  return rows;
}

}  // namespace

Array read_npy(const InputFile& file, Element element) {
  const NpyHeader header = parse_npy_header(file.read(0, kMaxNpyHeaderBytes));
  Array array{element, stream_shape(header, element)};
  if (const uint64_t present = file.size() - header.data_offset; present < header.data_bytes) {
    throw Error("it is truncated: its shape {} takes {} bytes, but {} follow the header",
                describe(header.shape), header.data_bytes, present);
  }
  array.data = in_row_major_order(file.read(header.data_offset, header.data_bytes), header);

  if (header.is_big_endian) {
    const uint32_t width = element.component.bytes;
    for (std::byte* at = array.data.begin(); at != array.data.end(); at += width) {
      std::reverse(at, at + width);
    }
  }
  if (element.component.kind == 'b') {
    for (std::byte& truth : array.data) truth = std::min(truth, std::byte{1});
  }
  return array;
}

void write_npy(const std::string& path, const Array& array) {
  Shape shape = array.shape;
  if (array.element.components > 1) shape.push_back(array.element.components);
  const std::string header = make_npy_header(array.element.component, shape);
  replace_file(path, {std::as_bytes(std::span(header)), array.data});
}

}  // namespace freshet::files
