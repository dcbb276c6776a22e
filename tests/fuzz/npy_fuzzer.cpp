// Any bytes are either refused with a message, or give the numbers that their header promises.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "files/npy.h"
#include "files/npy_header.h"

namespace freshet::files {
namespace {

void require(bool holds, const char* what) {
  if (!holds) throw std::logic_error(what);
}

InputFile file_of(ByteSpan bytes) {
  const Descriptor memory(memfd_create("npy", 0));
  require(write(memory.number(), bytes.data(), bytes.size()) == std::ssize(bytes), "no memory");
  return InputFile(fmt::format("/proc/self/fd/{}", memory.number()));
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

void check_contents(const Array& array, const NpyHeader& header, ByteSpan file) {
  uint64_t bytes = array.element.bytes();
  for (const uint64_t extent : array.shape) bytes *= extent;
  require(!array.shape.empty() && array.shape.size() <= 4, "no stream has this rank");
  require(array.data.size() == bytes && bytes == header.data_bytes, "the data has another size");

  const uint32_t item = header.number.bytes;
  const uint32_t mirror = header.is_big_endian ? array.element.component.bytes - 1 : 0;
  for (uint64_t i = 0; i < bytes; i++) {
    std::byte wanted =
        file[header.data_offset + stored_at(i / item, header) * item + (i % item ^ mirror)];
    if (header.number.kind == 'b') wanted = std::min(wanted, std::byte{1});
    require(array.data.begin()[i] == wanted, "a byte is wrong");
  }
}

void check_rewritten(const NpyHeader& header) {
  const std::string text = make_npy_header(header.number, header.shape);
  const NpyHeader again = parse_npy_header(std::as_bytes(std::span(text)));
  require(again.number == header.number && again.shape == header.shape &&
              again.data_offset == text.size(),
          "our own header reads back differently");
}

void read_as(Element element, const InputFile& file, ByteSpan bytes) {
  Array array;
  try {
    array = read_npy(file, element);
  } catch (const Error&) {
    return;
  }
  const NpyHeader header = parse_npy_header(bytes);
  check_contents(array, header, bytes);
  check_rewritten(header);
}

// A program chooses the type, so each file is read as one that may suit it and one that may not.
void read_every_way(ByteSpan bytes) {
  const InputFile file = file_of(bytes);
  read_as({{'f', 4}, 1}, file, bytes);
  NpyHeader header;
  try {
    header = parse_npy_header(bytes);
  } catch (const Error&) {
    return;
  }
  Number number = header.number;
  if (number.kind == 'c') number = {'f', std::max(number.bytes / 2, 1U)};
  for (uint32_t width = 1; width <= 4; width++) read_as({number, width}, file, bytes);
}

}  // namespace
}  // namespace freshet::files

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  freshet::files::read_every_way(std::as_bytes(std::span(data, size)));
  return 0;
}
