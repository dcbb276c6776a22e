// Compiled code on disk, keyed by content. Everything here is thread-safe.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "backend/device.h"

namespace freshet::backend::cache {

// FRESHET_CACHE, or its default, created if need be. Empty if there is no usable folder.
const std::string& folder();

// A hash of the text that is fit to name a file.
std::string digest(std::string_view text);

// What `compile` makes of `source`, from the disk if it is there. `toolchain` names all else that
// the result depends on: compiler, version, flags and device.
std::optional<std::string> obtain(std::string_view toolchain, std::string_view source,
                                  Effort effort, const std::function<std::string()>& compile);

// How often this process has had to compile.
uint64_t misses();

}  // namespace freshet::backend::cache
