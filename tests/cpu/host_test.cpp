#include <sched.h>

#include <algorithm>
#include <cfenv>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <future>
#include <numeric>
#include <set>

#include "backend/host/copier.h"
#include "backend/host/memory.h"
#include "backend/host/queue.h"
#include "backend/host/threads.h"
#include "cpu/harness.h"

namespace freshet::test {
namespace {

using namespace backend;
using namespace backend::host;

TEST(Queue, RunsTasksInOrderWithABoundedBacklog) {
  Queue queue;
  std::vector<int> order;
  for (int i = 0; i < 5000; i++) queue.push([&order, i] { order.push_back(i); });
  EXPECT_TRUE(queue.has_reached(3000));
  queue.wait(queue.end());
  std::vector<int> expected(5000);
  std::iota(expected.begin(), expected.end(), 0);
  EXPECT_EQ(order, expected);
  EXPECT_TRUE(queue.is_idle());
}

TEST(Queue, WorksUnaidedAndWithoutBlockingThePusher) {
  std::promise<void> started;
  std::promise<void> released;
  Queue queue;
  queue.push([&] {
    started.set_value();
    released.get_future().wait();
  });
  started.get_future().wait();
  EXPECT_FALSE(queue.has_reached(queue.end()));
  released.set_value();
  queue.wait(queue.end());
  EXPECT_TRUE(queue.has_reached(queue.end()));
}

TEST(Queue, ReportsAFaultAtEveryLaterWait) {
  Queue queue;
  bool ran = false;
  queue.push([] { throw std::runtime_error("broken"); });
  queue.push([&] { ran = true; });
  EXPECT_THROW(queue.wait(queue.end()), Error);
  EXPECT_THROW(queue.has_reached(0), Error);
  EXPECT_FALSE(ran);
}

TEST(HostDevice, KeepsTransfersInOrder) {
  constexpr uint64_t kBytes = (9 << 20) + 3;
  Device& device = check_device();
  const auto first = device.allocate(kBytes, Place::Device);
  const auto second = device.allocate(kBytes, Place::Host);
  EXPECT_EQ(first->address % 256, 0);
  std::vector<uint8_t> bytes(kBytes);
  for (size_t i = 0; i < kBytes; i++) bytes[i] = i % 251;

  device.upload({first.get()}, bytes.data(), kBytes, device.submit());
  device.copy({{{second.get()}, {first.get()}, kBytes}});
  device.zero({second.get(), 10}, 5);
  uint8_t patch = 200;
  device.upload({second.get(), 12}, &patch, 1, device.submit());
  patch = 0;
  device.copy({.first = {{second.get(), 20}, {first.get(), 1}, 1},
               .count = 2,
               .to_pitch = 2,
               .from_pitch = 7});
  device.copy_together({{Piece{{second.get(), 30}, {first.get(), 3}, 1}}});

  std::vector<uint8_t> got(kBytes);
  device.download(got.data(), {second.get()}, kBytes, device.submit());
  std::fill_n(&bytes[10], 5, 0);
  bytes[12] = 200;
  bytes[20] = 1;
  bytes[22] = 8;
  bytes[30] = 3;
  EXPECT_TRUE(got == bytes);
}

std::set<std::filesystem::path> running_threads() {
  const std::filesystem::directory_iterator tasks("/proc/self/task");
  return {begin(tasks), end(tasks)};
}

TEST(Copier, KeepsItsThreadsFromJobToJob) {
  constexpr size_t kBytes = (12 << 20) + 1;
  std::vector<uint8_t> from(kBytes, 7);
  std::vector<uint8_t> to(kBytes + 1, 9);
  const auto before = running_threads();
  Copier copier(3);
  copier.copy(to.data(), from.data(), 100);
  EXPECT_EQ(running_threads(), before);

  copier.copy(to.data(), from.data(), kBytes);
  const auto hired = running_threads();
  EXPECT_GE(hired.size(), before.size() + 2);  // a sanitizer may start one too
  EXPECT_EQ(std::memcmp(to.data(), from.data(), kBytes), 0);

  auto meanwhile = std::async(std::launch::async, [&] { copier.zero(from.data(), kBytes); });
  copier.zero(to.data(), kBytes);
  meanwhile.get();
  EXPECT_TRUE(std::ranges::includes(running_threads(), hired));
  const std::vector<uint8_t> zeros(kBytes);
  EXPECT_TRUE(from == zeros);
  EXPECT_EQ(std::memcmp(to.data(), zeros.data(), kBytes), 0);
  EXPECT_EQ(to.back(), 9);
}

TEST(HostDevice, CopiesTheStepsThatItQueues) {
  const KernelPtr kernel = lowered("kernel void k(int s, out int r<>) { r = s; }");
  const auto program = build(check_device(), kernel);
  const Call call(kernel, {shape({100000})});
  plan::Step step = call.step();
  plan::Operand operand = step.operands[0];
  int64_t scalar = 5;
  step.operands = &operand;
  step.scalars = reinterpret_cast<const std::byte*>(&scalar);
  program->run({&step, 1}, Order::After);
  scalar = 6;
  operand = {};
  check_device().wait(check_device().submit());
  EXPECT_EQ(call.values("r").back(), 5);
}

TEST(HostDevice, IgnoresTheHostsRoundingMode) {
  const Call call(lowered("kernel void k(float a<>, out float r<>) { r = a + 1.0f; }"),
                  {.space = shape({1}), .contents = {{"a", every(1e-9)}}});
  std::fesetround(FE_UPWARD);
  call.run(check_device());
  const volatile float tiny = 1e-9F;
  const volatile float afterwards = tiny + 1;
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(call.values("r")[0], 1);
  EXPECT_GT(afterwards, 1);
}

TEST(HostDevice, RefusesAnImpossibleAllocation) {
  EXPECT_THROW(allocate_pages(uint64_t{1} << 60), OutOfMemory);
  EXPECT_THROW(allocate_pages(UINT64_MAX), OutOfMemory);
}

TEST(Threads, FollowTheSetting) {
  setenv("FRESHET_THREADS", "7", 1);
  EXPECT_EQ(thread_count(), 7);
  for (const char* mistake : {"0", "-1", "two", "3x", "99999999999"}) {
    setenv("FRESHET_THREADS", mistake, 1);
    EXPECT_THROW(thread_count(), Error) << mistake;
  }
  unsetenv("FRESHET_THREADS");
}

TEST(Threads, FollowTheAffinityMask) {
  std::thread([] {
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    EXPECT_EQ(usable_processors(), 1);
  }).join();
}

TEST(Threads, FollowTheTightestQuota) {
  const std::string mount = testing::TempDir() + "freshet-groups-" + std::to_string(getpid());
  const auto write = [&](const std::string& file, const std::string& text) {
    std::filesystem::create_directories(std::filesystem::path(mount + file).parent_path());
    std::ofstream(mount + file) << text << '\n';
  };
  write("/free/cpu.max", "max 100000");
  write("/outer/cpu.max", "250000 100000");
  write("/outer/inner/cpu.max", "800000 100000");
  write("/cpu,cpuacct/job/cpu.cfs_quota_us", "50000");
  write("/cpu,cpuacct/job/cpu.cfs_period_us", "100000");
  EXPECT_EQ(processor_quota("0::/free\n", mount), std::nullopt);
  EXPECT_EQ(processor_quota("0::/outer/inner\n", mount), 3);
  EXPECT_EQ(processor_quota("5:cpuset:/outer\n4:cpu,cpuacct:/job\n", mount), 1);
  std::filesystem::remove_all(mount);
}

}  // namespace
}  // namespace freshet::test
