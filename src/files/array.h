// A stream's contents on the host, between a file and a device.
#pragma once

#include <fmt/core.h>

#include <bit>
#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <string_view>
#include <vector>

namespace freshet::files {

static_assert(std::endian::native == std::endian::little);

// The cause of a failure, without the file's name.
class Error : public std::runtime_error {
 public:
  template <class... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

inline constexpr std::string_view kNoHostMemory = "the host is out of memory";

using ByteSpan = std::span<const std::byte>;

inline std::string_view as_text(ByteSpan bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// Left uninitialised, so that it takes memory only as fast as a file delivers data.
class Bytes {
 public:
  Bytes() : Bytes(0) {}
  explicit Bytes(size_t size)
      : data_(std::make_unique_for_overwrite<std::byte[]>(size)), size_(size) {}

  std::byte* begin() const { return data_.get(); }
  std::byte* end() const { return data_.get() + size_; }
  size_t size() const { return size_; }

 private:
  std::unique_ptr<std::byte[]> data_;
  size_t size_;
};

struct Number {
  char kind;  // as NumPy spells it: 'b', 'i', 'u', 'f', 'c' for complex, and others for what is no
              // number
  uint32_t bytes;

  bool operator==(const Number&) const = default;
};

struct Element {
  Number component;
  uint32_t components;

  uint32_t bytes() const { return component.bytes * components; }
  bool operator==(const Element&) const = default;
};

using Shape = std::vector<uint64_t>;  // slowest first

// Elements that follow each other in row-major order.
struct Slice {
  uint64_t first;
  uint64_t count;
};

struct Array {
  Element element;
  Shape shape;
  Bytes data;  // dense and row-major
};

}  // namespace freshet::files
