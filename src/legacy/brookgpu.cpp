// BrookGPU's runtimes and its descriptions of streams.
#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <map>
#include <mutex>
#include <string_view>
#include <thread>
#include <vector>

#include "brook/Device.h"
#include "brook/brt.hpp"
#include "legacy/support.h"
#include "runtime/process/fork.h"

namespace brook {
namespace {

using detail::FieldType;
using detail::View;
using freshet::legacy::Element;

// Instances that keep a large GPU busy, and that are worth a CPU thread's waking.
constexpr int kGpuInstances = 1 << 18;
constexpr int kInstancesPerCore = 1 << 12;

// BrookGPU hands out pointers that programs keep. Each caller has its own table of lasting values.
template <class Key, class Make>
auto& lasting(const Key& key, Make make) {
  static freshet::runtime::ForkSafeMutex mutex;
  static auto& all = *new std::map<Key, decltype(make())>;
  const std::lock_guard lock(mutex);
  const auto found = all.find(key);
  return (found != all.end() ? found : all.emplace(key, make()).first)->second;
}

std::span<const Device> devices_of(const char* type) {
  unsigned count = 0;
  const Device* devices = getDevices(type, &count);
  return {devices, count};
}

// FRESHET_BACKEND outranks the program, as it does BRT_RUNTIME.
const Device* device_for(std::string_view runtime) {
  const char* forced = std::getenv("FRESHET_BACKEND");
  if (forced == nullptr || *forced == '\0') {
    for (const Device& device : devices_of(runtime == "cpu" ? "cpu" : "all")) {
      if (runtime == "cpu" || runtime == device.getBackend()) return &device;
    }
  }
  return nullptr;
}

const View& view_of(const detail::StreamInterface* interface) {
  return *reinterpret_cast<const View*>(interface);
}

const FieldType* fields_of(const View& view) {
  return detail::fields_of(view.stream->component, view.stream->element_bytes);
}

}  // namespace

void initialize(const char* runtime, void* /*context*/, char** description, int* threads) {
  thread_local const Device usual(detail::current_device());
  const Device* named = runtime != nullptr ? device_for(runtime) : nullptr;
  const Device& device = named != nullptr ? *named : usual;
  useDevices(&device, 1, nullptr);
  if (description != nullptr) *description = strdup(device.getName());
  if (threads != nullptr) {
    const int cores = std::max<int>(std::thread::hardware_concurrency(), 1);
    *threads =
        detail::device_info(device.number()).is_gpu ? kGpuInstances : cores * kInstancesPerCore;
  }
}

const char** runtimeTargets() {
  static auto& targets = *[] {
    auto* names = new std::vector<const char*>{"cpu"};
    for (const Device& device : devices_of("all")) {
      const detail::DeviceInfo info = detail::device_info(device.number());
      if (info.is_gpu && std::strcmp(info.backend, names->back()) != 0) {
        names->push_back(info.backend);
      }
    }
    names->push_back(nullptr);
    return names;
  }();
  return targets.data();
}

int64 microseconds() {
  return std::chrono::steady_clock::now().time_since_epoch() / std::chrono::microseconds(1);
}

stream* sentinelStream(int rank) {
  return &lasting(std::pair(detail::current_device(), rank), [&] {
    constexpr unsigned kOnes[] = {1, 1, 1, 1};
    constexpr float kInfinity = std::numeric_limits<float>::infinity();
    stream sentinel = Stream<float>(rank, kOnes);
    sentinel.read(&kInfinity);
    return sentinel;
  });
}

void iter::fill(StreamType field, const double* numbers, size_t count) {
  const unsigned length = length_of(field);
  const double* const end = numbers + count;
  const double* const mark = std::find(numbers, end, -1.0);
  if (field != field_type(detail::ComponentOf<float>::get(), length) || end - mark <= 2 * length) {
    return freshet::legacy::fail(nullptr, BR_ERROR_DECLARATION,
                                 "an iterator takes a float type, extents, -1, a start and an end");
  }
  const FieldType fields[] = {field, __BRTNONE};
  const std::vector<long long> extents(numbers, mark + 1);
  const std::vector<float> bounds(mark + 1, end);
  stream made = adopt(create_with_fields(fields, extents.data()));
  fill_iterator(made.view(), bounds.data(), bounds.data() + length);
  swap(made);
}

namespace detail {

const FieldType* fields_of(Component component, size_t element_bytes) {
  const Element element = Element::of(component, element_bytes);
  const auto list = [&] {
    std::vector<FieldType> fields(element.length / 4, field_type(element.component, 4));
    if (element.length % 4 > 0) fields.push_back(field_type(element.component, element.length % 4));
    fields.push_back(kNoField);
    return fields;
  };
  return lasting(std::pair(field_type(element.component, 1), element.length), list).data();
}

View* create_with_fields(const FieldType* fields, const long long* extents) {
  size_t bytes = 0;
  size_t count = 0;
  for (; fields != nullptr && fields[count] != kNoField; count++) {
    bytes += size_t{component_of(fields[count]).bytes} * length_of(fields[count]);
  }
  std::vector<long long> x_first;
  for (; *extents != -1; extents++) x_first.insert(x_first.begin(), *extents);
  return made_of(count == 1 ? component_of(*fields) : Component{},
                 create(bytes, x_first.size(), x_first.data()));
}

unsigned StreamInterface::getDimension() const { return view_of(this).shape.rank; }

const unsigned* StreamInterface::getExtents() const {
  freshet::plan::Extents extents = view_of(this).shape.extents;
  std::reverse(extents.begin(), extents.begin() + getDimension());
  return lasting(extents, [&] { return extents; }).data();
}

unsigned StreamInterface::getFieldCount() const {
  return (Element::of(view_of(this)).length + 3) / 4;
}

FieldType StreamInterface::getIndexedFieldType(unsigned index) const {
  return brook::fields_of(view_of(this))[std::min(index, getFieldCount())];
}

}  // namespace detail
}  // namespace brook
