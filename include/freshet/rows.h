// Transfers between a stream or domain and host memory whose rows are not dense.
#ifndef FRESHET_ROWS_H
#define FRESHET_ROWS_H

#include <stddef.h>

#include "../brook/Stream.h"

namespace freshet {

// Like `read` and `write`, but each row starts `pitch` bytes after the one before, through all the
// planes. The bytes between rows are not touched. A bottom-up image has a negative pitch. One that
// is shorter than a row marks the stream with an error.
FRESHET_API void read_rows(const brook::stream& to, const void* first_row, ptrdiff_t pitch);
FRESHET_API void write_rows(const brook::stream& from, void* first_row, ptrdiff_t pitch);

}  // namespace freshet

#endif
