// The elements of a large stream as the runtime deals them out, so that each rank's host can fill
// or fetch its share with no exchange. Unlike own_rows, this looks past axes of extent 1.
#pragma once

#include "runtime/streams/stream.h"
#include "split/rows.h"

namespace freshet::runtime {

// The same on all ranks. If not, the plain transfers serve.
bool has_shares(const View& view);

// In row-major order. The ranks' shares follow each other.
split::Range share_of(const View& view, uint32_t rank);

// All ranks call this together. Its opposite is upload_share.
void download_share(View& view, void* to);

}  // namespace freshet::runtime
