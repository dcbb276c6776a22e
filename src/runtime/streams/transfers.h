// What a program can ask of one stream, other than to call a kernel on it.
#pragma once

#include "runtime/streams/stream.h"

namespace freshet::runtime {

void upload(View& view, const void* from);
// For a stream that is split over ranks, from a host that has only the elements of its part.
void upload_share(View& view, const void* from);
// For the library's own use: the bytes as they are, whatever errors the stream carries.
void download(View& view, void* to);
// A program's write: a spoiled value is reported, and does not arrive as data. `owner` is the
// container that owns the memory, or else that memory.
void write_out(View& view, void* to, const void* owner, bool in_background);
void assign(View& to, View& from);

// False if the stream carries an error.
bool finish(View& view);
bool is_sync(View& view);

}  // namespace freshet::runtime
