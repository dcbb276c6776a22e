#pragma once

#include "lang/outline.h"
#include "lang/preprocessor.h"

namespace freshet::lang {

// Finds the kernels, streams and inclusions of one file. Leaves its `structs` empty.
HostFile scan_host_file(const ReadFile& file, const Outline& outline, const Sources& sources,
                        Reporter& reporter);

}  // namespace freshet::lang
