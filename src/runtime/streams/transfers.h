// What a program can ask of one stream, other than to call a kernel on it.
#pragma once

#include "runtime/streams/stream.h"

namespace freshet::runtime {

void upload(View& view, const void* from);
void download(View& view, void* to, bool in_background);
void assign(View& to, View& from);

// False if the stream carries an error.
bool finish(View& view);
bool is_sync(View& view);

}  // namespace freshet::runtime
