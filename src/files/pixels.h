// Conversion between kinds of pixel: grey, grey and alpha, RGB or RGBA, of bytes, 16-bit words or
// floats from 0 to 1.
#pragma once

#include "files/array.h"

namespace freshet::files {

// Samples are scaled and rounded. Colour becomes grey by its luma, a missing alpha is opaque, and
// an unwanted one is dropped.
Array convert_pixels(Array image, Element pixel);

}  // namespace freshet::files
