// An image pipeline from PNG to PNG, whose stages are checked on the host.
//   freshet run examples/poster/poster.br examples/poster/main.cpp -- IN.png [OUT.png]
#include <freshet/files.h>
#include <freshet/measure.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "poster.h"

namespace {

constexpr float kTilt = 0.1F;

template <class T>
std::vector<T> fetch(const Stream<T>& stream) {
  std::vector<T> values(stream.size());
  stream.write(values);
  return values;
}

// A stream's elements on the host, mirrored at the edges.
template <class T>
class Mirrored {
 public:
  explicit Mirrored(const Stream<T>& image)
      : width(static_cast<int>(image.extent(0))),
        height(static_cast<int>(image.extent(1))),
        pixels_(fetch(image)) {}

  const T& at(int x, int y) const {
    return pixels_[size_t{1} * inside(y, height) * width + inside(x, width)];
  }

  const int width;
  const int height;

 private:
  static int inside(int i, int n) {
    while (n > 1 && (i < 0 || i >= n)) i = i < 0 ? -i : 2 * (n - 1) - i;
    return n > 1 ? i : 0;
  }

  std::vector<T> pixels_;
};

// The two blurs and Sobel's operator, as one 7 x 7 window on the original.
double edge_on_host(const Mirrored<uchar4>& image, int x, int y) {
  constexpr int kSmooth[] = {1, 6, 15, 20, 15, 6, 1};
  constexpr int kSlope[] = {-1, -4, -5, 0, 5, 4, 1};
  double square = 0;
  for (int channel = 0; channel < 3; channel++) {
    double across = 0;
    double down = 0;
    for (int n = 0; n < 49; n++) {
      const int row = n / 7, column = n % 7;
      const uchar4& pixel = image.at(x + column - 3, y + row - 3);
      const double shade = 1 + (pixel[channel] / 255.0 - 1) * pixel.w / 255;
      across += kSlope[column] * kSmooth[row] * shade / 256;
      down += kSmooth[column] * kSlope[row] * shade / 256;
    }
    square += across * across + down * down;
  }
  return std::sqrt(square);
}

bool edges_are_right(const Mirrored<uchar4>& image, const Mirrored<float>& edges) {
  for (int y = 0; y < image.height; y++) {
    for (int x = 0; x < image.width; x++) {
      if (!(std::fabs(edges.at(x, y) - edge_on_host(image, x, y)) < 1e-4)) return false;
    }
  }
  return true;
}

bool make_poster(const char* from, const char* to) {
  const Stream<uchar4> image = freshet::load_png<uchar4>(from);
  const Stream<float3> colours(image.shape());
  const Stream<float> edges(image.shape());
  lay_on_paper(image, colours);
  soften(colours, int2(1, 0), colours);
  soften(colours, int2(0, 1), colours);
  find_edges(colours, edges);

  const freshet::Summary found = freshet::summarise(edges);
  const double strong = std::fmax(found.mean() + 2 * std::sqrt(found.variance()), 0.1);
  const Stream<float4> inked(image.shape());
  ink(colours, edges, static_cast<float>(strong), 7, inked);

  const float2 cos_sin(std::cos(kTilt), std::sin(kTilt));
  const auto width = static_cast<float>(image.extent(0));
  const auto height = static_cast<float>(image.extent(1));
  const float2 size(std::ceil(width + height * cos_sin.y) + 2,
                    std::ceil(height + width * cos_sin.y) + 2);
  const Stream<uchar4> poster{static_cast<unsigned>(size.y), static_cast<unsigned>(size.x)};
  tilt(inked, cos_sin, size, poster);
  freshet::save_png(to, poster);

  // Turning keeps areas, so the file's opacity adds up to the picture's size.
  const Stream<uchar4> saved = freshet::load_png<uchar4>(to);
  const double area = static_cast<double>(freshet::sum(saved).w) / 255;
  std::printf("wrote %s: edges of %.3f on average, and %.1f opaque pixels from %zu\n", to,
              found.mean(), area, image.size());
  return edges_are_right(Mirrored(image), Mirrored(edges)) && fetch(saved) == fetch(poster) &&
         std::fabs(area - width * height) < 0.5 + 1e-3 * area;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2 || argc > 3) {
    std::fprintf(stderr, "usage: poster IN.png [OUT.png]\n");
    return 2;
  }
  try {
    if (make_poster(argv[1], argc > 2 ? argv[2] : "poster.png")) return 0;
    std::fprintf(stderr, "WRONG\n");
  } catch (const freshet::FileError& error) {
    std::fprintf(stderr, "%s\n", error.what());
  }
  return 1;
}
