// Brook's arrays of devices, over the runtime's device numbers.
#include <algorithm>
#include <list>
#include <mutex>
#include <span>
#include <vector>

#include "brook/Device.h"
#include "runtime/process/fork.h"
#include "runtime/streams/engines.h"

namespace brook {
namespace {

// A copy that is never freed, since programs keep these pointers. Equal lists share one.
std::span<Device> keep(std::span<const Device> devices) {
  static freshet::runtime::ForkSafeMutex mutex;
  static auto& lists = *new std::list<std::vector<Device>>;
  const std::lock_guard lock(mutex);
  for (auto& list : lists) {
    if (std::ranges::equal(list, devices)) return list;
  }
  return lists.emplace_back(devices.begin(), devices.end());
}

Device* hand_over(std::span<Device> devices, unsigned* count) {
  if (count) *count = devices.size();
  return devices.empty() ? nullptr : devices.data();
}

}  // namespace

unsigned detail::device_index(unsigned number) {
  return index_of(freshet::runtime::device_with_number(number));
}

Device* getDevices(const char* type, unsigned* count) {
  std::vector<unsigned> numbers(type ? detail::find_devices(type, nullptr, 0) : 0);
  if (!numbers.empty()) detail::find_devices(type, numbers.data(), numbers.size());
  return hand_over(keep(std::vector<Device>(numbers.begin(), numbers.end())), count);
}

Device* useDevices(const Device* devices, unsigned count, unsigned* old_count) {
  thread_local std::span<Device> selected;
  if (selected.empty()) {
    const Device initial(detail::current_device());
    selected = keep({&initial, 1});
  }
  Device* const previous = hand_over(selected, old_count);
  if (devices && count > 0) {
    selected = keep({devices, count});
    detail::use_device(selected.front().number());
  }
  return previous;
}

}  // namespace brook
