// Transfers for a host that has only its own rank's rows of a stream.
#pragma once

#include "runtime/streams/stream.h"
#include "split/rows.h"

namespace freshet::runtime {

split::Range own_rows(const plan::Shape& shape);
split::Range own_elements(const plan::Shape& shape);

// All ranks call these together.
void upload_own(View& view, const void* from);
void download_own(View& view, void* to);

}  // namespace freshet::runtime
