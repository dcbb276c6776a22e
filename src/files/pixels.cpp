#include "files/pixels.h"

#include <array>
#include <cmath>
#include <limits>

namespace freshet::files {
namespace {

constexpr std::array kLuma = {0.299, 0.587, 0.114};  // ITU-R BT.601

template <class Sample>
constexpr double kWhite = std::is_integral_v<Sample> ? std::numeric_limits<Sample>::max() : 1;

template <class Sample>
Sample to_sample(double share) {
  if constexpr (std::is_floating_point_v<Sample>) {
    return static_cast<Sample>(share);
  } else {
    const double clamped = share > 0 ? std::min(share, 1.0) : 0;  // a NaN too
    return static_cast<Sample>(std::lrint(clamped * kWhite<Sample>));
  }
}

struct Channels {
  explicit Channels(const Array& image)
      : count(image.element.components), has_colour(count >= 3), has_alpha(count % 2 == 0) {}

  uint32_t count;
  bool has_colour;
  bool has_alpha;
};

template <class From, class To>
void convert(const Array& source, const Array& target) {
  const Channels in(source);
  const Channels out(target);
  const auto* from = reinterpret_cast<const From*>(source.data.begin());
  const auto* const end = reinterpret_cast<const From*>(source.data.end());
  auto* to = reinterpret_cast<To*>(target.data.begin());
  const auto share = [&](uint32_t channel) { return from[channel] / kWhite<From>; };
  for (; from != end; from += in.count, to += out.count) {
    if (out.has_colour) {
      for (uint32_t c = 0; c < 3; c++) to[c] = to_sample<To>(share(in.has_colour ? c : 0));
    } else if (in.has_colour) {
      to[0] = to_sample<To>(kLuma[0] * share(0) + kLuma[1] * share(1) + kLuma[2] * share(2));
    } else {
      to[0] = to_sample<To>(share(0));
    }
    if (out.has_alpha) to[out.count - 1] = to_sample<To>(in.has_alpha ? share(in.count - 1) : 1);
  }
}

template <class Visit>
void with_sample_of(const Array& image, Visit visit) {
  if (image.element.component.kind == 'f') return visit(float{});
  return image.element.component.bytes == 1 ? visit(uint8_t{}) : visit(uint16_t{});
}

}  // namespace

Array convert_pixels(Array image, Element pixel) {
  if (image.element == pixel) return image;
  const size_t count = image.data.size() / image.element.bytes();
  Array result{pixel, image.shape, Bytes(count * pixel.bytes())};
  with_sample_of(image, [&]<class From>(From) {
    with_sample_of(result, [&]<class To>(To) { convert<From, To>(image, result); });
  });
  return result;
}

}  // namespace freshet::files
