// Pictures for the examples: a byte for each pixel, which chooses a colour from a palette.
#pragma once

#include <brook/Stream.h>
#include <freshet/files.h>

#include <algorithm>
#include <cstdio>
#include <vector>

using Palette = std::vector<uchar3>;

// 256 colours that pass evenly through the given ones.
inline Palette gradient(const Palette& stops) {
  Palette palette(256);
  for (size_t i = 0; i < palette.size(); i++) {
    const size_t along = i * (stops.size() - 1);
    const size_t stop = std::min(along / 255, stops.size() - 2);
    const size_t share = along - 255 * stop;
    for (size_t c = 0; c < 3; c++) {
      palette[i][c] = (stops[stop][c] * (255 - share) + stops[stop + 1][c] * share) / 255;
    }
  }
  return palette;
}

struct Picture {
  int width;
  int height;
  std::vector<unsigned char> pixels;

  Picture(int columns, int rows)
      : width(columns), height(rows), pixels(size_t{1} * columns * rows) {}

  explicit Picture(const brook::Stream<unsigned char>& stream)
      : Picture(static_cast<int>(stream.extent(0)), static_cast<int>(stream.extent(1))) {
    stream.write(pixels.data());
  }

  unsigned char& at(int x, int y) { return pixels[size_t{1} * y * width + x]; }
  unsigned char at(int x, int y) const { return pixels[size_t{1} * y * width + x]; }

  brook::Stream<uchar> to_stream() const {
    brook::Stream<uchar> stream{height, width};
    stream.read(pixels);
    return stream;
  }
};

// Writes a PNG file, and reports the outcome.
inline bool save_picture(const char* path, const brook::Stream<uchar>& pixels,
                         const Palette& palette) {
  try {
    freshet::save_png(path, pixels, palette);
  } catch (const freshet::FileError& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return false;
  }
  std::printf("wrote %s\n", path);
  return true;
}
