#include "files/png.h"

#include <png.h>

#include <algorithm>
#include <cstring>
#include <string_view>

#include "backend/vendor/library.h"
#include "files/pixels.h"

namespace freshet::files {
namespace {

// clang-format off
#define FRESHET_PNG_ENTRIES(X)                                                                    \
  X(png_create_read_struct) X(png_create_write_struct) X(png_create_info_struct)                  \
  X(png_destroy_read_struct) X(png_destroy_write_struct) X(png_set_user_limits)                   \
  X(png_set_read_fn) X(png_set_write_fn) X(png_get_io_ptr) X(png_set_keep_unknown_chunks)         \
  X(png_read_info) X(png_read_update_info) X(png_read_row) X(png_read_end)                        \
  X(png_get_image_width) X(png_get_image_height) X(png_get_bit_depth) X(png_get_channels)         \
  X(png_set_expand) X(png_set_swap) X(png_set_interlace_handling)                                 \
  X(png_set_IHDR) X(png_set_PLTE) X(png_write_info) X(png_write_row) X(png_write_end)
// clang-format on

struct Libpng {
  FRESHET_PNG_ENTRIES(FRESHET_DECLARE_ENTRY)
};

const Libpng& libpng() {
  static const Libpng kEntries = [] {
    const backend::vendor::Library library(
        fmt::format("libpng{}.so.{}", PNG_LIBPNG_VER_DLLNUM, PNG_LIBPNG_VER_SONUM));
    Libpng entries;
    FRESHET_PNG_ENTRIES(FRESHET_BIND_ENTRY)
    return entries;
  }();
  return kEntries;
}

constexpr std::string_view kSignature = "\x89PNG\r\n\x1a\n";
constexpr std::string_view kLastChunk("\0\0\0\0IEND\xae\x42\x60\x82", 12);
constexpr size_t kChunkOverhead = 12;   // its length, name and checksum
constexpr double kMaxInflation = 1032;  // the best that deflate can do
constexpr uint32_t kMaxSide = PNG_UINT_31_MAX;
constexpr int kColourTypes[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                                PNG_COLOR_TYPE_RGB_ALPHA};

// All that libpng holds hangs from its structs, so unwinding through it loses no more than the
// longjmp that it expects.
[[noreturn]] void throw_error(png_structp /*png*/, png_const_charp message) {
  throw Error("libpng reports: {}", message);
}

// libpng goes on without a chunk that it can spare, but pixels would then lose their transparency.
void heed_warning(png_structp png, png_const_charp message) {
  if (std::string_view(message) == "tRNS: CRC error") throw_error(png, message);
}

// The chunks that are wholly there.
struct Chunks {
  explicit Chunks(std::string_view file) {
    while (!is_complete && file.size() - end >= kChunkOverhead) {
      uint64_t length = 0;
      for (const char digit : file.substr(end, 4))
        length = length << 8 | static_cast<uint8_t>(digit);
      if (length > file.size() - end - kChunkOverhead) break;
      const std::string_view name = file.substr(end + 4, 4);
      if (name == "IDAT") image_bytes += length;
      is_complete = name == "IEND";
      end += kChunkOverhead + length;
    }
  }

  size_t end = kSignature.size();
  uint64_t image_bytes = 0;  // compressed
  bool is_complete = false;
};

// libpng's state while it reads or writes one image.
class Session {
 public:
  enum class Direction : bool { Read, Write };

  explicit Session(Direction direction) : is_reading_(direction == Direction::Read) {
    const auto create = is_reading_ ? lib.png_create_read_struct : lib.png_create_write_struct;
    png = create(PNG_LIBPNG_VER_STRING, nullptr, throw_error, heed_warning);
    if (png == nullptr) throw Error("libpng could not start");
    info = lib.png_create_info_struct(png);
    lib.png_set_user_limits(png, kMaxSide, kMaxSide);
  }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() {
    is_reading_ ? lib.png_destroy_read_struct(&png, &info, nullptr)
                : lib.png_destroy_write_struct(&png, &info);
  }

  const Libpng& lib = libpng();
  png_structp png = nullptr;
  png_infop info = nullptr;

 private:
  bool is_reading_;
};

void take_bytes(png_structp png, png_bytep to, size_t count) {
  ByteSpan& rest = *static_cast<ByteSpan*>(libpng().png_get_io_ptr(png));
  if (count > rest.size()) throw Error("it is truncated");
  std::memcpy(to, rest.data(), count);
  rest = rest.subspan(count);
}

void append_bytes(png_structp png, png_bytep from, size_t count) {
  auto& file = *static_cast<std::vector<std::byte>*>(libpng().png_get_io_ptr(png));
  const ByteSpan bytes = std::as_bytes(std::span(from, count));
  file.insert(file.end(), bytes.begin(), bytes.end());
}

png_bytep row_of(const Array& image, uint64_t y) {
  return reinterpret_cast<png_bytep>(image.data.begin()) +
         y * image.shape[1] * image.element.bytes();
}

// Palettes, transparent colours and samples of under 8 bits are expanded.
Array decode(ByteSpan file, uint64_t compressed) {
  const Session session(Session::Direction::Read);
  const Libpng& lib = session.lib;
  png_structp png = session.png;
  png_infop info = session.info;
  lib.png_set_read_fn(png, &file, take_bytes);
  lib.png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);  // all but the image's
  lib.png_read_info(png, info);

  const uint64_t width = lib.png_get_image_width(png, info);
  const uint64_t height = lib.png_get_image_height(png, info);
  const double pixel_bytes =
      lib.png_get_channels(png, info) * lib.png_get_bit_depth(png, info) / 8.0;
  if (static_cast<double>(width * height) * pixel_bytes >
      static_cast<double>(compressed) * kMaxInflation) {
    throw Error("its header claims an absurd {} x {} pixels, which {} bytes of data cannot hold",
                width, height, compressed);
  }

  lib.png_set_expand(png);
  lib.png_set_swap(png);
  const int passes = lib.png_set_interlace_handling(png);
  lib.png_read_update_info(png, info);
  const Element pixel{{'u', lib.png_get_bit_depth(png, info) / 8U},
                      lib.png_get_channels(png, info)};
  Array image{pixel, {height, width}, Bytes(width * height * pixel.bytes())};
  for (int pass = 0; pass < passes; pass++) {
    for (uint64_t y = 0; y < height; y++) lib.png_read_row(png, row_of(image, y), nullptr);
  }
  lib.png_read_end(png, nullptr);
  return image;
}

// A file that was cut short is given an end, and libpng then finds whether any pixel is missing.
Array decode_what_is_there(ByteSpan file) {
  const Chunks chunks(as_text(file));
  if (chunks.is_complete) return decode(file, chunks.image_bytes);
  const std::string mended = std::string(as_text(file.first(chunks.end))).append(kLastChunk);
  try {
    return decode(std::as_bytes(std::span(mended)), chunks.image_bytes);
  } catch (const Error&) {
    throw Error("it is truncated: it ends after {} bytes, with pixels missing or damaged",
                file.size());
  }
}

// Rounding may take a float a little beyond the ends, by less than 8 bits would show.
void check_samples(const Array& image) {
  constexpr float kSlack = 0.5F / 255;
  const std::span samples(reinterpret_cast<const float*>(image.data.begin()),
                          image.data.size() / sizeof(float));
  const auto unfit = std::ranges::find_if_not(
      samples, [&](float sample) { return sample >= -kSlack && sample <= 1 + kSlack; });
  if (unfit == samples.end()) return;
  const uint64_t pixel = (unfit - samples.begin()) / image.element.components;
  throw Error(
      "pixel [{}][{}] holds {}, but floats in a picture run from 0 to 1; scale them, or clamp them "
      "with saturate()",
      pixel / image.shape[1], pixel % image.shape[1], *unfit);
}

void check_palette(const Array& image, size_t colours) {
  if (colours < 1 || colours > PNG_MAX_PALETTE_LENGTH) {
    throw Error("the palette has {} colours, not 1 to {}", colours, PNG_MAX_PALETTE_LENGTH);
  }
  if (const auto highest = static_cast<size_t>(std::ranges::max(image.data)); highest >= colours) {
    throw Error("a pixel is {}, but the palette has only {} colours", highest, colours);
  }
}

}  // namespace

Array read_png(const InputFile& file, Element pixel) {
  if (file.size() == 0) throw Error("it is empty");
  if (!kSignature.starts_with(as_text(file.read(0, kSignature.size())))) {
    throw Error("it is not a PNG file");
  }
  if (file.size() < kSignature.size()) throw Error("it is truncated inside its signature");
  return convert_pixels(decode_what_is_there(file.read(0, file.size())), pixel);
}

std::vector<std::byte> encode_png(Array image, Palette palette) {
  if (image.shape.size() != 2) throw Error("the stream's rank is {}, not 2", image.shape.size());
  const uint64_t height = image.shape[0];
  const uint64_t width = image.shape[1];
  if (std::min(width, height) == 0 || std::max(width, height) > kMaxSide) {
    throw Error("a PNG file cannot have {} x {} pixels", width, height);
  }
  const size_t colours = palette ? palette->size() / sizeof(png_color) : 0;
  if (palette) check_palette(image, colours);
  if (image.element.component.kind == 'f') check_samples(image);
  const Element pixel{{'u', std::min(image.element.component.bytes, 2U)}, image.element.components};
  image = convert_pixels(std::move(image), pixel);

  std::vector<std::byte> file;
  const Session session(Session::Direction::Write);
  const Libpng& lib = session.lib;
  png_structp png = session.png;
  png_infop info = session.info;
  lib.png_set_write_fn(png, &file, append_bytes, [](png_structp) {});
  lib.png_set_IHDR(png, info, width, height, static_cast<int>(8 * pixel.component.bytes),
                   palette ? PNG_COLOR_TYPE_PALETTE : kColourTypes[pixel.components - 1],
                   PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  if (palette) {
    lib.png_set_PLTE(png, info, reinterpret_cast<const png_color*>(palette->data()),
                     static_cast<int>(colours));
  }
  lib.png_write_info(png, info);
  lib.png_set_swap(png);
  for (uint64_t y = 0; y < height; y++) lib.png_write_row(png, row_of(image, y));
  lib.png_write_end(png, nullptr);
  return file;
}

}  // namespace freshet::files
