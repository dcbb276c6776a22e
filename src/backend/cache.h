// Compiled code on disk, keyed by content. All but pass_on_silence() is thread-safe.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "backend/device.h"
#include "backend/store.h"

namespace freshet::backend::cache {

// FRESHET_CACHE, or its default, created if need be. Empty if there is no usable folder.
const std::string& folder();

// Where `freshet` keeps the programs that it builds. Null if there is no usable folder.
Store* programs();

// Says that the cache is of no use, for this reason or else because it has no folder. A process
// says so once, and not at all if FRESHET_CACHE_QUIET is set.
void warn(const std::optional<std::string>& reason = {});
// Keeps a program that this process starts from warning again. Changes the environment.
void pass_on_silence();

// A hash of the text that is fit to name a file.
std::string digest(std::string_view text);

// What `compile` makes of `source`, from the cache or FRESHET_SHIPPED_CACHE if it is there.
// `toolchain` names all else that the result depends on: compiler, version, flags and device.
std::optional<std::string> obtain(std::string_view toolchain, std::string_view source,
                                  Effort effort, const std::function<std::string()>& compile);

// How often this process has had to compile.
uint64_t misses();

}  // namespace freshet::backend::cache
