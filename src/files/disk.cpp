#include "files/disk.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

namespace freshet::files {
namespace {

template <class Result>
Result checked(Result result) {
  if (result < 0) throw Error("{}", std::strerror(errno));
  return result;
}

}  // namespace

Descriptor::Descriptor(int opened) : number_(checked(opened)) {}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

// Without O_NONBLOCK, opening a pipe would wait for its writer.
InputFile::InputFile(const std::string& path)
    : descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  struct stat status = {};
  checked(fstat(descriptor_.number(), &status));
  if (!S_ISREG(status.st_mode)) throw Error("it is not a regular file");
  size_ = status.st_size;
  time_of_change_ = status.st_mtim.tv_sec * uint64_t{1'000'000'000} + status.st_mtim.tv_nsec;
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

void write_durably(int descriptor, uint64_t offset, ByteSpan bytes) {
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t put = pwrite(descriptor, bytes.data() + done, bytes.size() - done,
                               static_cast<off_t>(offset + done));
    if (put >= 0 || errno != EINTR) done += checked(put);
  }
  checked(fsync(descriptor));
}

}  // namespace freshet::files
