#include "files/disk.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <climits>
#include <cstring>

namespace freshet::files {
namespace {

constexpr int kMaxLinks = 40;

template <class Result>
Result checked(Result result) {
  if (result < 0) throw Error("{}", std::strerror(errno));
  return result;
}

void write_all(const Descriptor& file, std::initializer_list<ByteSpan> parts) {
  for (ByteSpan rest : parts) {
    while (!rest.empty()) {
      const ssize_t written = write(file.number(), rest.data(), rest.size());
      if (written >= 0 || errno != EINTR) rest = rest.subspan(checked(written));
    }
  }
}

// Empty, or ending in a slash.
std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

// What the last link names need not exist yet.
std::string behind_links(std::string path) {
  for (int links = 0; links < kMaxLinks; links++) {
    char target[PATH_MAX];
    const ssize_t length = readlink(path.c_str(), target, sizeof target);
    if (length <= 0) break;
    path = (target[0] == '/' ? "" : folder_of(path)) + std::string(target, length);
  }
  return path;
}

// The clock keeps it apart from what a killed process with our number left behind.
std::string draft_beside(const std::string& path) {
  static std::atomic<uint32_t> drafts = 0;
  return fmt::format("{}.freshet-{}-{}-{:x}", folder_of(path), getpid(), drafts++,
                     std::chrono::system_clock::now().time_since_epoch().count());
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

void replace_file(const std::string& path, std::initializer_list<ByteSpan> parts) {
  struct stat old = {};
  const bool exists = stat(path.c_str(), &old) == 0;
  if (exists || errno != ENOENT) {
    // A rename would replace a file that the user may not write to.
    const Descriptor file(open(path.c_str(), O_WRONLY | O_CLOEXEC));
    if (!S_ISREG(old.st_mode)) return write_all(file, parts);
  }
  const std::string target = behind_links(path);
  const std::string draft = draft_beside(target);
  const Descriptor file(open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  try {
    // Some file systems have no permissions to keep.
    if (exists) fchmod(file.number(), old.st_mode & ACCESSPERMS);
    write_all(file, parts);
    checked(fsync(file.number()));
    checked(rename(draft.c_str(), target.c_str()));
  } catch (...) {
    unlink(draft.c_str());
    throw;
  }
}

}  // namespace freshet::files
