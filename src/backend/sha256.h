// SHA-256, as FIPS 180-4 defines it.
#pragma once

#include <string>
#include <string_view>

namespace freshet::backend {

// The hash as 64 lower-case hexadecimal digits.
std::string sha256(std::string_view bytes);

}  // namespace freshet::backend
