#include "files/disk.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <system_error>

#include "support/draft.h"

namespace freshet::files {
namespace {

template <class Result>
Result checked(Result result) {
  if (result < 0) throw Error("{}", std::strerror(errno));
  return result;
}

}  // namespace

Descriptor::Descriptor(int opened) : number_(checked(opened)) {}

Descriptor::~Descriptor() { close(number_); }

// Without O_NONBLOCK, opening a pipe would wait for its writer.
InputFile::InputFile(const std::string& path)
    : descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  struct stat status = {};
  checked(fstat(descriptor_.number(), &status));
  if (!S_ISREG(status.st_mode)) throw Error("it is not a regular file");
  size_ = status.st_size;
}

Bytes InputFile::read(uint64_t offset, uint64_t count) const {
  Bytes bytes(std::min(count, size_ - std::min(offset, size_)));
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t got = pread(descriptor_.number(), bytes.begin() + done, bytes.size() - done,
                              static_cast<off_t>(offset + done));
    if (got == 0) throw Error("it was truncated while it was being read");
    if (got > 0 || errno != EINTR) done += checked(got);
  }
  return bytes;
}

void save_parts(const std::string& path, std::initializer_list<ByteSpan> parts) {
  try {
    Draft draft(path, {.survives_power_cut = true});
    for (const ByteSpan part : parts) draft.write(part);
    draft.commit();
  } catch (const std::system_error& error) {
    throw Error("{}", error.code().message());
  }
}

}  // namespace freshet::files
