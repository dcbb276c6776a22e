// PNG files of every kind, as libpng writes them.
#include <png.h>
#include <zlib.h>

#include "folder.h"

namespace freshet::test {
namespace {

struct Image {
  int colour_type;
  int depth;
  unsigned width;
  unsigned height;
  std::vector<png_byte> samples;  // a byte each, or two in big-endian order
  bool is_interlaced = false;
  std::vector<png_color> palette;
  std::vector<png_byte> palette_alphas;
  const png_color_16* transparent = nullptr;
};

std::string encoded(const Image& image) {
  std::string file;
  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, nullptr, nullptr);
  png_infop info = png_create_info_struct(png);
  const auto append = [](png_structp from, png_bytep bytes, size_t count) {
    static_cast<std::string*>(png_get_io_ptr(from))->append(bytes, bytes + count);
  };
  png_set_write_fn(png, &file, append, [](png_structp) {});
  png_set_IHDR(png, info, image.width, image.height, image.depth, image.colour_type,
               image.is_interlaced, 0, 0);
  png_set_gAMA(png, info, 1);
  if (!image.palette.empty()) png_set_PLTE(png, info, image.palette.data(), image.palette.size());
  if (!image.palette_alphas.empty() || image.transparent != nullptr) {
    png_set_tRNS(png, info, image.palette_alphas.data(), image.palette_alphas.size(),
                 image.transparent);
  }
  png_write_info(png, info);
  png_set_packing(png);
  for (int pass = png_set_interlace_handling(png); pass > 0; pass--) {
    for (size_t y = 0; y < image.height; y++) {
      png_write_row(png, &image.samples[y * image.samples.size() / image.height]);
    }
  }
  png_write_end(png, nullptr);
  png_destroy_write_struct(&png, &info);
  return file;
}

Image noise(bool is_interlaced) {
  return {PNG_COLOR_TYPE_RGB, 8, 19, 11, tabulate<png_byte>(19 * 11 * 3, scramble), is_interlaced};
}

class Png : public Folder {
 protected:
  template <class Pixel>
  brook::Stream<Pixel> loaded(const Image& image) {
    return load_png<Pixel>(file_of(encoded(image)));
  }

  testing::AssertionResult refuses(const std::string& file, std::string_view cause) {
    return fails_with(cause, [&] { load_png<float4>(file_of(file)); });
  }

  template <class Pixel>
  void expect_round_trip(const std::vector<Pixel>& pixels, char depth, char colour_type) {
    save_png(path(), upload(pixels, 1, pixels.size()));
    EXPECT_EQ(contents().substr(24, 2), (std::string{depth, colour_type}));
    EXPECT_TRUE(holds(load_png<Pixel>(path()), pixels));
  }
};

TEST_F(Png, LoadsColourInterlacedOrNot) {
  for (const bool is_interlaced : {false, true}) {
    const auto image = loaded<uchar4>(noise(is_interlaced));
    EXPECT_EQ(shape_of(image), (std::vector{11U, 19U}));
    EXPECT_TRUE(holds(image, [](int i) {
      return uchar4(scramble(3 * i), scramble(3 * i + 1), scramble(3 * i + 2), 255);
    }));
  }
}

TEST_F(Png, LoadsGreyOfEveryDepth) {
  EXPECT_TRUE(holds(loaded<uchar>({PNG_COLOR_TYPE_GRAY, 1, 3, 1, {1, 0, 1}}), {255, 0, 255}));
  EXPECT_TRUE(holds(loaded<uchar>({PNG_COLOR_TYPE_GRAY, 2, 1, 2, {1, 2}, true}), {85, 170}));
  EXPECT_TRUE(holds(loaded<uchar3>({PNG_COLOR_TYPE_GRAY, 4, 1, 1, {3}}), {{51, 51, 51}}));
  EXPECT_TRUE(holds(loaded<ushort>({PNG_COLOR_TYPE_GRAY, 8, 1, 1, {0x12}}), {0x1212}));
  const Image deep{PNG_COLOR_TYPE_GRAY, 16, 2, 1, {0x12, 0xff, 0xff, 0xff}};
  EXPECT_TRUE(holds(loaded<ushort>(deep), {0x12ff, 0xffff}));
  EXPECT_TRUE(holds(loaded<uchar>(deep), {0x13, 0xff}));
  EXPECT_TRUE(holds(loaded<float>(deep), {0x12ff / 65535.0F, 1.0F}));
}

TEST_F(Png, LoadsPalettesAndEveryKindOfTransparency) {
  const Image indexed{PNG_COLOR_TYPE_PALETTE, 4, 2, 1, {1, 0}, true, {{1, 2, 3}, {4, 5, 6}}, {9}};
  EXPECT_TRUE(holds(loaded<uchar4>(indexed), {{4, 5, 6, 255}, {1, 2, 3, 9}}));
  EXPECT_TRUE(holds(loaded<uchar3>(indexed), {{4, 5, 6}, {1, 2, 3}}));
  EXPECT_TRUE(holds(loaded<uchar4>({PNG_COLOR_TYPE_GA, 8, 1, 1, {7, 8}}), {{7, 7, 7, 8}}));
  EXPECT_TRUE(holds(loaded<ushort4>({PNG_COLOR_TYPE_RGBA, 16, 1, 1, {1, 2, 3, 4, 5, 6, 7, 8}}),
                    {{0x102, 0x304, 0x506, 0x708}}));
  const png_color_16 key{.gray = 7};
  EXPECT_TRUE(holds(loaded<uchar2>({PNG_COLOR_TYPE_GRAY, 8, 2, 1, {7, 8}, false, {}, {}, &key}),
                    {{7, 0}, {8, 255}}));
}

TEST_F(Png, TurnsColourIntoItsLuma) {
  const Image image{PNG_COLOR_TYPE_RGB, 8, 4, 1, {255, 0, 0, 0, 255, 0, 0, 0, 255, 99, 99, 99}};
  EXPECT_TRUE(holds(loaded<uchar>(image), {76, 150, 29, 99}));
}

TEST_F(Png, SavesEveryKindOfPixel) {
  expect_round_trip<uchar>({1, 2}, 8, PNG_COLOR_TYPE_GRAY);
  expect_round_trip<uchar3>({{1, 2, 3}}, 8, PNG_COLOR_TYPE_RGB);
  expect_round_trip<ushort2>({{0x102, 0x304}}, 16, PNG_COLOR_TYPE_GA);
  expect_round_trip<float4>({{0, 1, 0.2F, 1}}, 16, PNG_COLOR_TYPE_RGBA);
  save_png(path(), upload<float>({-0.001F, 1.001F, 0, 0.25F}, 2, 2));
  EXPECT_TRUE(holds(load_png<ushort>(path()), {0, 65535, 0, 16384}));
  save_png(path(), upload<uchar>({1, 0}, 2, 1), {{1, 2, 3}, {4, 5, 6}});
  EXPECT_TRUE(holds(load_png<uchar3>(path()), {{4, 5, 6}, {1, 2, 3}}));
}

TEST_F(Png, RefusesToSaveWhatIsNoImage) {
  file_of("old");
  const auto pixels = upload<uchar>({0, 2}, 1, 2);
  EXPECT_TRUE(fails_with("rank is 1", [&] { save_png(path(), blank<uchar>(4)); }));
  EXPECT_TRUE(fails_with("4 x 0 pixels", [&] { save_png(path(), blank<uchar>(0, 4)); }));
  EXPECT_TRUE(fails_with("a pixel is 2", [&] { save_png(path(), pixels, {{}, {}}); }));
  EXPECT_TRUE(fails_with("has 0 colours", [&] { save_png(path(), pixels, {}); }));
  for (const float unfit : {-0.01F, 1.01F, 255.0F, NAN}) {
    const auto floats = upload<float2>({{0, 1}, {0, unfit}}, 2, 1);
    EXPECT_TRUE(fails_with("pixel [1][0] holds", [&] { save_png(path(), floats); }));
  }
  EXPECT_EQ(contents(), "old");
}

TEST_F(Png, LoadsATruncatedFileOnlyIfItHasEveryPixel) {
  constexpr size_t kLastChunkBytes = 12;
  const std::string whole = encoded({PNG_COLOR_TYPE_GRAY, 8, 2, 1, {1, 2}});
  EXPECT_TRUE(refuses("", "empty"));
  for (size_t n = 1; n < whole.size(); n++) {
    if (n < whole.size() - kLastChunkBytes) {
      EXPECT_TRUE(refuses(whole.substr(0, n), "truncated"));
    } else {
      EXPECT_TRUE(holds(load_png<uchar>(file_of(whole.substr(0, n))), {1, 2}));
    }
  }
  // Cut between two chunks of pixels, or with a wrong checksum on the last.
  const std::string large =
      encoded({PNG_COLOR_TYPE_GRAY, 8, 100, 100, tabulate<png_byte>(10'000, scramble)});
  ASSERT_NE(large.find("IDAT"), large.rfind("IDAT"));
  EXPECT_TRUE(refuses(large.substr(0, large.rfind("IDAT") - 4), "pixels missing"));
  std::string flipped = whole.substr(0, whole.size() - kLastChunkBytes);
  flipped.back() ^= 1;
  EXPECT_TRUE(refuses(flipped, "damaged"));
}

TEST_F(Png, NamesOtherDamage) {
  const std::string whole = encoded(noise(false));
  const auto with_sides = [&](uint32_t side) {
    std::string file = whole;
    auto* chunk = reinterpret_cast<png_bytep>(&file[12]);
    png_save_uint_32(chunk + 4, side);
    png_save_uint_32(chunk + 8, side);
    png_save_uint_32(chunk + 17, crc32(0, chunk, 17));
    return file;
  };
  EXPECT_TRUE(refuses(with_sides(INT32_MAX), "absurd 2147483647 x 2147483647 pixels"));
  EXPECT_TRUE(refuses(with_sides(0), "Invalid IHDR"));
  std::string flipped = whole;
  flipped[whole.size() - 13] ^= 1;
  EXPECT_TRUE(refuses(flipped, "CRC error"));
  std::string clear = encoded({PNG_COLOR_TYPE_PALETTE, 8, 1, 1, {0}, false, {{1, 2, 3}}, {9}});
  clear[clear.find("tRNS") + 4] ^= 1;
  EXPECT_TRUE(refuses(clear, "tRNS: CRC error"));
  EXPECT_TRUE(refuses("\xff\xd8\xff\xe0", "not a PNG file"));
}

}  // namespace
}  // namespace freshet::test
