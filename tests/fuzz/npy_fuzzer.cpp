// Any bytes are either the header of a .npy file, or refused with a message.
#include "files/npy_header.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    freshet::files::parse_npy_header(std::as_bytes(std::span(data, size)));
  } catch (const freshet::files::Error&) {
    // A refusal is a right answer.
  }
  return 0;
}
