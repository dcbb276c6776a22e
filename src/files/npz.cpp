#include "files/npz.h"

#ifdef FRESHET_LIBZIP

#include <zip.h>

#include <algorithm>

#include "backend/vendor/library.h"
#include "files/disk.h"
#include "files/dtype.h"

namespace freshet::files {
namespace {

// clang-format off
#define FRESHET_ZIP_ENTRIES(X)                                                                    \
  X(zip_open) X(zip_discard) X(zip_strerror) X(zip_get_num_entries) X(zip_stat_index)             \
  X(zip_fopen_index) X(zip_fread) X(zip_fclose) X(zip_file_strerror)                              \
  X(zip_error_init_with_code) X(zip_error_strerror) X(zip_error_fini)
// clang-format on

struct Libzip {
  FRESHET_ZIP_ENTRIES(FRESHET_DECLARE_ENTRY)
};

const Libzip& libzip() {
  static const Libzip kEntries = [] {
    const backend::vendor::Library library(FRESHET_LIBZIP);
    Libzip entries;
    FRESHET_ZIP_ENTRIES(FRESHET_BIND_ENTRY)
    return entries;
  }();
  return kEntries;
}

constexpr std::string_view kArraySuffix = ".npy";

// libzip would say of all these that they are no archive.
void require_zip_signature(const InputFile& file) {
  const Bytes start = file.read(0, 2);
  if (start.size() == 0) throw Error("it is empty");
  if (as_text(start) == "\x93N") throw Error("it is a .npy file, which load_npy loads");
  if (as_text(start) != "PK") throw Error("it is not a .npz file");
}

class Archive {
 public:
  struct Entry {
    std::string name;
    uint64_t index;
    uint64_t bytes;
  };

  explicit Archive(const std::string& path) {
    require_zip_signature(InputFile(path));
    int code = 0;
    zip_.reset(lib_.zip_open(path.c_str(), ZIP_RDONLY, &code));
    if (zip_ != nullptr) return;
    if (code == ZIP_ER_NOZIP)
      throw Error("it is truncated or damaged: it lacks its list of contents");
    zip_error_t error;
    lib_.zip_error_init_with_code(&error, code);
    const std::string cause = lib_.zip_error_strerror(&error);
    lib_.zip_error_fini(&error);
    throw Error("libzip reports: {}", cause);
  }

  std::vector<Entry> arrays() const {
    std::vector<Entry> entries;
    for (int64_t i = 0; i < lib_.zip_get_num_entries(zip_.get(), 0); i++) {
      zip_stat_t status;
      if (lib_.zip_stat_index(zip_.get(), i, 0, &status) != 0) fail();
      std::string_view name = status.name;
      if (!name.ends_with(kArraySuffix)) continue;
      name.remove_suffix(kArraySuffix.size());
      entries.push_back({std::string(name), status.index, status.size});
    }
    return entries;
  }

  Bytes unpack(const Entry& entry) const {
    const std::unique_ptr<zip_file_t, decltype(lib_.zip_fclose)> file(
        lib_.zip_fopen_index(zip_.get(), entry.index, 0), lib_.zip_fclose);
    if (file == nullptr) fail();
    const auto take = [&](std::byte* to, uint64_t count) {
      const int64_t got = lib_.zip_fread(file.get(), to, count);
      if (got < 0) throw Error("libzip reports: {}", lib_.zip_file_strerror(file.get()));
      return static_cast<uint64_t>(got);
    };
    Bytes bytes(entry.bytes);
    uint64_t done = 0;
    for (uint64_t got = 1; got > 0 && done < bytes.size(); done += got) {
      got = take(bytes.begin() + done, bytes.size() - done);
    }
    // Only a read at the end compares the checksums.
    std::byte beyond;
    if (done < bytes.size() || take(&beyond, 1) > 0) {
      throw Error("it is damaged: {} does not have the size that is listed", excerpt(entry.name));
    }
    return bytes;
  }

 private:
  [[noreturn]] void fail() const {
    throw Error("libzip reports: {}", lib_.zip_strerror(zip_.get()));
  }

  const Libzip& lib_ = libzip();
  std::unique_ptr<zip_t, decltype(lib_.zip_discard)> zip_{nullptr, lib_.zip_discard};
};

}  // namespace

std::vector<std::string> list_npz(const std::string& path) {
  std::vector<std::string> names;
  for (const Archive::Entry& entry : Archive(path).arrays()) names.push_back(entry.name);
  return names;
}

Bytes unpack_npz(const std::string& path, const std::optional<std::string>& name) {
  const Archive archive(path);
  const std::vector<Archive::Entry> arrays = archive.arrays();
  if (arrays.empty()) throw Error("it has no arrays");
  if (!name && arrays.size() == 1) return archive.unpack(arrays.front());
  std::string names;
  for (const Archive::Entry& entry : arrays) {
    if (name == entry.name || name == entry.name + std::string(kArraySuffix)) {
      return archive.unpack(entry);
    }
    names += (names.empty() ? "" : ", ") + excerpt(entry.name);
  }
  if (!name) throw Error("it has several arrays, so name one of {}", names);
  throw Error("it has no such array, but has {}", names);
}

}  // namespace freshet::files

#else

namespace freshet::files {
namespace {

[[noreturn]] void refuse_without_libzip() {
  throw Error(
      "this Freshet was built without libzip; unzip the archive into .npy files, or install "
      "libzip-dev and build again");
}

}  // namespace

std::vector<std::string> list_npz(const std::string& /*path*/) { refuse_without_libzip(); }

Bytes unpack_npz(const std::string& /*path*/, const std::optional<std::string>& /*name*/) {
  refuse_without_libzip();
}

}  // namespace freshet::files

#endif
