// What handles named before streamSwap or an assignment to a Scalar changed them, while a tape
// recorded. A handle is known by its address, and by what it names now.
#pragma once

#include <unordered_map>

#include "freshet/tape.h"

namespace freshet::api {

// Thread-safe. All that exist hear of every change.
class HandleHistory {
 public:
  HandleHistory();
  ~HandleHistory();
  HandleHistory(const HandleHistory&) = delete;
  HandleHistory& operator=(const HandleHistory&) = delete;

  // From now on it only follows the handles that it knows.
  void stop();
  // Empty if the handle has not changed.
  Quantity first_of(const Quantity& now) const;

  // Before the handle that `old` was made from comes to name `next`.
  static void note(const Quantity& old, const Quantity& next);

 private:
  struct Entry {
    Quantity first;
    Quantity current;  // held, so that nothing else gets its address
  };

  std::unordered_map<const void*, Entry> entries_;
  bool is_stopped_ = false;
};

}  // namespace freshet::api
