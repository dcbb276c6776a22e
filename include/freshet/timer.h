// A stopwatch that measures the work of calls, and not just the making of them.
#ifndef FRESHET_TIMER_H
#define FRESHET_TIMER_H

#include "../brook/detail/runtime.h"

namespace freshet {

// While one exists, a result that is overwritten or destroyed unread is computed all the same, so
// a loop that repeats a call really repeats it. Calls that feed each other still merge.
class FRESHET_API Timer {
 public:
  // Waits for all earlier work, then starts.
  Timer();
  ~Timer();
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;

  void restart();
  // Waits for all work, on every device. The timer keeps running.
  double seconds() const;

 private:
  double start_;
};

}  // namespace freshet

#endif
