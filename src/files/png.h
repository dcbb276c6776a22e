// PNG images, through a libpng that is loaded on first use. Pixels are those of pixels.h. Samples
// are taken as they are stored: gamma and colour profiles are ignored.
#pragma once

#include <optional>

#include "files/array.h"
#include "files/disk.h"

namespace freshet::files {

// Three bytes for each colour.
using Palette = std::optional<ByteSpan>;

// Nothing is allocated for the image until the file is known to be long enough for it. The file may
// end anywhere after the last chunk of pixels.
Array read_png(const InputFile& file, Element pixel);

// With a palette, the elements are bytes that index it. Floats must be from 0 to 1.
std::vector<std::byte> encode_png(Array image, Palette palette);

}  // namespace freshet::files
