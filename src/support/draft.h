// Replacing a file whole. Failures throw std::system_error, and leave the old file as it was.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace freshet {

struct DraftOptions {
  mode_t permissions = 0666;      // less the umask
  bool inherits_old_file = true;  // follows links, keeps permissions and respects a read-only file
  bool survives_power_cut = false;
};

// Readers see the old file until `commit`. A draft that is never committed vanishes, even if its
// process is killed: at once where the file system has nameless files, and elsewhere when another
// process next writes in that folder. A device, a pipe or /dev/stdout is simply written to.
class Draft {
 public:
  explicit Draft(const std::string& path, const DraftOptions& options = {});
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft();

  void write(std::span<const std::byte> bytes);
  void write(std::string_view text) { write(std::as_bytes(std::span(text))); }
  void commit();

  // For other processes that write parts of it. They can open it at its location: on any machine
  // that shares the folder once it has a name, and until then on this one.
  bool is_in_place() const { return target_.empty(); }
  bool has_name() const { return !name_.empty(); }
  int descriptor() const { return descriptor_; }
  std::string location() const;
  // These two do nothing to what is written in place.
  void give_name();
  void resize(uint64_t bytes);

 private:
  void begin(mode_t permissions);

  std::string target_;  // empty when writing in place
  std::string name_;    // empty while the draft has none
  int descriptor_ = -1;
  bool must_sync_;
};

void replace_file(const std::string& path, std::string_view bytes,
                  const DraftOptions& options = {});

}  // namespace freshet
