// The main thread's local variables, which may be gone by the time that exit tells us anything.
#pragma once

namespace freshet::runtime {

// The main thread holds one while it winds up, at exit, the work that it left behind.
class MainHasEnded {
 public:
  MainHasEnded();
  MainHasEnded(const MainHasEnded&) = delete;
  MainHasEnded& operator=(const MainHasEnded&) = delete;
  ~MainHasEnded();
};

// Meanwhile, whether this was on the main thread's stack. For any thread.
bool has_gone_with_main(const void* object);

}  // namespace freshet::runtime
