// Which handles `=` or std::swap has given another stream while a tape recorded. Such a handle is
// no source, since it could mean either.
//
// The library assigns its own handles under any lock, so this holds no stream and calls nothing.
#pragma once

#include <unordered_map>

#include "brook/Stream.h"

namespace freshet::api {

// Thread-safe. All that exist hear of every change.
class Reassignments {
 public:
  Reassignments();
  ~Reassignments();
  Reassignments(const Reassignments&) = delete;
  Reassignments& operator=(const Reassignments&) = delete;

  // From now on it only follows the handles that it knows.
  void stop();
  // Of the handle at this address, which names `now`.
  bool has_changed(const void* handle, const brook::detail::View* now) const;

  // Before the handle comes to name `next`.
  static void note_assignment(const brook::stream& handle, const brook::detail::View* next);
  static void note_swap(const brook::stream& handle, const brook::detail::View* next);

 private:
  struct Entry {
    const brook::detail::View* first;  // null once streamSwap has lost track of it
    const brook::detail::View* current;
  };

  std::unordered_map<const void*, Entry> entries_;
  bool is_stopped_ = false;
};

}  // namespace freshet::api
