// The host's devices stay usable when the system has no more threads or memory to give.
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include <fstream>

#include "backend/host/queue.h"
#include "cpu/harness.h"

namespace freshet::test {
namespace {

// While it lasts, every new thread asks for a stack that no machine has.
class NoMoreThreads {
 public:
  NoMoreThreads() {
    pthread_getattr_default_np(&usual_);
    pthread_attr_t greedy;
    pthread_attr_init(&greedy);
    pthread_attr_setstacksize(&greedy, size_t{1} << 60);
    pthread_setattr_default_np(&greedy);
    pthread_attr_destroy(&greedy);
  }
  ~NoMoreThreads() {
    pthread_setattr_default_np(&usual_);
    pthread_attr_destroy(&usual_);
  }

 private:
  pthread_attr_t usual_ = {};
};

class LittleMoreMemory {
 public:
  explicit LittleMoreMemory(uint64_t bytes) {
    getrlimit(RLIMIT_AS, &usual_);
    uint64_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    const rlimit tight = {pages * getpagesize() + bytes, usual_.rlim_max};
    setrlimit(RLIMIT_AS, &tight);
  }
  ~LittleMoreMemory() { setrlimit(RLIMIT_AS, &usual_); }

 private:
  rlimit usual_ = {};
};

TEST(Queue, RunsItsTasksItselfWithoutAWorker) {
  const NoMoreThreads scarcity;
  backend::host::Queue queue;
  int sum = 0;
  for (int i = 1; i <= 3; i++) queue.push([&sum, i] { sum += i; });
  EXPECT_TRUE(queue.has_reached(queue.end()));
  EXPECT_EQ(sum, 6);
}

using Scarcity = CpuTest;

TEST_F(Scarcity, OfRoomForPartialResultsFailsOnlyThatLaunch) {
  constexpr uint32_t kWidth = 1'500'000;
  const KernelPtr kernel = simplified("reduce void f(uchar a<>, reduce long sum<>) { sum += a; }");
  const Call call(kernel, {.space = shape({kWidth, 2}),
                           .shapes = {{"sum", shape({kWidth, 1})}},
                           .contents = {{"a", every(3)}}});
  const auto device = open_cpu(1);
  const auto program = build(*device, kernel);
  {
    const LittleMoreMemory scarcity(12 << 20);
    EXPECT_THROW(call.run(*device, *program), backend::OutOfMemory);
  }
  call.run(*device, *program);
  EXPECT_TRUE(call.values("sum") == std::vector<double>(kWidth, 6));
}

}  // namespace
}  // namespace freshet::test
