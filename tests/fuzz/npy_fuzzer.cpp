// Any bytes are either refused with a message, or give the numbers that their header promises.
#include <algorithm>

#include "files/npy.h"
#include "files/npy_header.h"

namespace freshet::files {
namespace {

void require(bool holds, const char* what) {
  if (!holds) throw std::logic_error(what);
}

// Where the file keeps the item that comes at `index` in row-major order.
uint64_t stored_at(uint64_t index, const NpyHeader& header) {
  if (!header.is_fortran_order) return index;
  uint64_t place = 0;
  for (size_t axis = header.shape.size(); axis-- > 0; index /= header.shape[axis]) {
    place = place * header.shape[axis] + index % header.shape[axis];
  }
  return place;
}

// For a file that is read as its own type.
void check_contents(const Bytes& data, uint32_t part_bytes, const NpyHeader& header,
                    ByteSpan file) {
  const uint32_t item = header.type.item.bytes;
  const uint32_t mirror = header.type.is_big_endian ? part_bytes - 1 : 0;
  for (uint64_t i = 0; i < data.size(); i++) {
    std::byte wanted =
        file[header.data_offset + stored_at(i / item, header) * item + (i % item ^ mirror)];
    if (header.type.item.kind == 'b') wanted = std::min(wanted, std::byte{1});
    require(data.begin()[i] == wanted, "a byte is wrong");
  }
}

void check_rewritten(const Dtype& element, const Shape& shape) {
  const std::string text = make_npy_header(element, shape);
  NpyHeader again = parse_npy_header(std::as_bytes(std::span(text)));
  again.type.shape = element.shape;
  require(again.type == element && again.shape == shape && again.data_offset == text.size(),
          "our own header reads back differently");
}

void read_as(const Dtype& element, ByteSpan file) {
  Elements elements;
  try {
    elements = read_npy(file, element);
  } catch (const Error&) {
    return;
  }
  require(!elements.shape.empty() && elements.shape.size() <= 4, "no stream has this rank");
  require(elements.data.size() == bytes_of(element.bytes(), elements.shape),
          "the data has another size");
  check_rewritten(element, elements.shape);
  const NpyHeader header = parse_npy_header(file);
  const bool is_complex_pair = element.item.kind == 'f' && element.shape == Shape{2} &&
                               header.type.item == Number{'c', 2 * element.item.bytes};
  if (!element.is_record() && (header.type.item == element.item || is_complex_pair)) {
    check_contents(elements.data, element.item.bytes, header, file);
  }
}

// A program chooses the type, so each file is read as many.
void read_every_way(ByteSpan file) {
  constexpr Number kNumbers[] = {{'b', 1}, {'i', 1}, {'u', 2}, {'i', 4},
                                 {'u', 8}, {'f', 4}, {'f', 8}};
  for (const Number number : kNumbers) {
    for (const Shape& width : {Shape{}, Shape{2}, Shape{3}}) read_as({number, width}, file);
  }
  const Dtype inner = {.item = {kRecord, 1},
                       .fields = {{.item = {'u', 1}, .name = "y"}},
                       .name = "inner",
                       .offset = 16};
  read_as({.item = {kRecord, 24}, .fields = {{.item = {'f', 8}, .shape = {2}, .name = "x"}, inner}},
          file);
}

}  // namespace
}  // namespace freshet::files

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  freshet::files::read_every_way(std::as_bytes(std::span(data, size)));
  return 0;
}
