#include "backend/opencl/driver.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "backend/opencl/compiler.h"
#include "backend/opencl/platforms.h"
#include "backend/opencl/queue.h"
#include "backend/opencl/stopwatch.h"

namespace freshet::backend::opencl {
namespace {

using gpu::schedule::Limits;
using Triple = std::array<size_t, 3>;

// Setting a kernel's arguments is not thread-safe, but each Function has a kernel of its own, and
// launches come one at a time.
class Function final : public gpu::Function {
 public:
  Function(Owned<cl_kernel> kernel, const std::string& entry, cl_device_id device,
           const Limits& limits, Queue& queue)
      : kernel_(std::move(kernel)), launching_("launch " + entry), limits_(limits), queue_(queue) {
    const auto get = api().clGetKernelWorkGroupInfo;
    // A build that accepted a required size can run it, whatever the driver's general estimate.
    const size_t required =
        query<Triple>(get, kernel_.get(), device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE)[0];
    const auto estimate = query<size_t>(get, kernel_.get(), device, CL_KERNEL_WORK_GROUP_SIZE);
    max_group_size_ = std::min<size_t>(std::max(required, estimate), limits.max_group_size);
    shared_bytes_ = query<cl_ulong>(get, kernel_.get(), device, CL_KERNEL_LOCAL_MEM_SIZE);
  }

  uint32_t max_group_size() const override { return max_group_size_; }

  // OpenCL has no query for this. GPUs hold about two of their largest groups.
  uint32_t resident_groups(uint32_t group_size) const override {
    const uint64_t by_threads = 2 * uint64_t{limits_.max_group_size} / group_size;
    const uint64_t by_memory = limits_.shared_bytes / std::max<uint64_t>(shared_bytes_, 1);
    return std::max<uint64_t>(std::min(by_threads, by_memory), 1);
  }

  void launch(const gpu::Dispatch& dispatch) override {
    cl_uint index = 0;
    const auto pass = [&](size_t bytes, const void* value) {
      check(api().clSetKernelArg(kernel_.get(), index++, bytes, value), launching_);
    };
    for (const Address& address : dispatch.buffers) {
      cl_mem buffer = address.buffer != nullptr ? memory_of(address).handle() : nullptr;
      const cl_ulong offset = address.offset;
      pass(sizeof(cl_mem), &buffer);
      pass(sizeof offset, &offset);
    }
    if (!dispatch.scalars.empty()) pass(dispatch.scalars.size(), dispatch.scalars.data());

    const auto [x, y, z] = dispatch.groups;
    const Triple group = {dispatch.group_size, 1, 1};
    const Triple threads = {x * group[0], y, z};
    queue_.enqueue(launching_, dispatch.buffers, api().clEnqueueNDRangeKernel, kernel_.get(), 3,
                   nullptr, threads.data(), group.data());
    const uint64_t count = threads[0] * y * z;
    if (Queue::Timed* timed = queue_.timed(); timed != nullptr && timed->largest.threads < count) {
      timed->largest = {.threads = count,
                        .group_size = dispatch.group_size,
                        .shared_bytes = static_cast<uint32_t>(shared_bytes_)};
    }
  }

 private:
  Owned<cl_kernel> kernel_;
  std::string launching_;
  const Limits& limits_;
  Queue& queue_;
  uint32_t max_group_size_;
  uint64_t shared_bytes_;
};

class Driver final : public gpu::Driver {
 public:
  explicit Driver(cl_device_id device)
      : name_(name_of(device)),
        limits_(limits_of(device)),
        context_(std::make_shared<Context>(device)),
        compiler_(context_, limits_.has_exact_division),
        queue_(context_) {}

  const std::string& name() const override { return name_; }
  gpu::Language language() const override { return gpu::Language::OpenCl; }
  const Limits& limits() const override { return limits_; }
  HostMemory host_memory() const override { return HostMemory::Apart; }

  std::unique_ptr<gpu::Function> load(const gpu::Source& source, Effort effort) override {
    auto kernel = compiler_.load(source, effort);
    if (!kernel) return nullptr;
    return std::make_unique<Function>(std::move(kernel), source.entry, context_->device, limits_,
                                      queue_);
  }

  std::unique_ptr<Buffer> allocate(uint64_t bytes, Place place) override {
    queue_.throw_if_faulted();  // which would pass for a lack of memory
    return std::make_unique<Memory>(context_, bytes, place);
  }

  void zero(Address to, uint64_t bytes) override {
    if (bytes == 0) return;
    if (std::byte* host = host_pointer(to)) {
      queue_.finish();
      std::memset(host, 0, bytes);
      return;
    }
    fill(to, std::min(bytes, kLongestFill));
    for (uint64_t done = kLongestFill; done < bytes; done += kLongestFill) {
      copy_run({to + done, to, std::min(bytes - done, kLongestFill)});
    }
  }

  void copy(const Rows& rows) override {
    const auto& [to, from, bytes] = rows.first;
    if (bytes == 0) return;
    if (is_rectangle(rows)) {
      return to.buffer == from.buffer ? copy_by_detour(rows) : copy_rectangle(rows);
    }
    for (uint64_t row = 0; row < rows.count; row++) {
      copy_run({to + row * rows.to_pitch, from + row * rows.from_pitch, bytes});
    }
  }

  gpu::Queue& queue() override { return queue_; }
  std::unique_ptr<Stopwatch> start_stopwatch() override { return opencl::start_stopwatch(queue_); }

 private:
  static constexpr std::string_view kCopying = "copy memory";
  // NVIDIA's driver hangs on a fill of 2^31 patterns, and faults if that is cut into several.
  // So zeros past this many bytes are copies of the first.
  static constexpr uint64_t kLongestFill = 1 << 30;

  // The widest pattern that divides the offset and the length is the fastest.
  void fill(Address to, uint64_t bytes) {
    static constexpr std::array<char, 16> kZeros = {};
    const uint64_t bits = to.offset | bytes | kZeros.size();
    queue_.enqueue("clear memory", {&to, 1}, api().clEnqueueFillBuffer, memory_of(to).handle(),
                   kZeros.data(), bits & -bits, to.offset, bytes);
  }

  static bool is_rectangle(const Rows& rows) {
    const auto& [to, from, bytes] = rows.first;
    return rows.count > 1 && std::min(rows.to_pitch, rows.from_pitch) >= bytes &&
           (host_pointer(to) == nullptr || host_pointer(from) == nullptr);
  }

  void copy_run(const Piece& piece) {
    const auto& [to, from, bytes] = piece;
    std::byte* to_host = host_pointer(to);
    const std::byte* from_host = host_pointer(from);
    if (to_host != nullptr && from_host != nullptr) {
      queue_.finish();
      std::memcpy(to_host, from_host, bytes);
    } else if (to_host != nullptr) {
      queue_.enqueue(kCopying, {&from, 1}, api().clEnqueueReadBuffer, memory_of(from).handle(),
                     CL_FALSE, from.offset, bytes, to_host);
    } else if (from_host != nullptr) {
      queue_.enqueue(kCopying, {&to, 1}, api().clEnqueueWriteBuffer, memory_of(to).handle(),
                     CL_FALSE, to.offset, bytes, from_host);
    } else {
      queue_.enqueue(kCopying, std::array{to, from}, api().clEnqueueCopyBuffer,
                     memory_of(from).handle(), memory_of(to).handle(), from.offset, to.offset,
                     bytes);
    }
  }

  void copy_rectangle(const Rows& rows) {
    const auto& [to, from, bytes] = rows.first;
    const Triple to_origin = {to.offset % rows.to_pitch, to.offset / rows.to_pitch, 0};
    const Triple from_origin = {from.offset % rows.from_pitch, from.offset / rows.from_pitch, 0};
    const Triple region = {bytes, rows.count, 1};
    if (std::byte* to_host = to.buffer->host) {
      queue_.enqueue(kCopying, {&from, 1}, api().clEnqueueReadBufferRect, memory_of(from).handle(),
                     CL_FALSE, from_origin.data(), to_origin.data(), region.data(), rows.from_pitch,
                     0, rows.to_pitch, 0, to_host);
    } else if (const std::byte* from_host = from.buffer->host) {
      queue_.enqueue(kCopying, {&to, 1}, api().clEnqueueWriteBufferRect, memory_of(to).handle(),
                     CL_FALSE, to_origin.data(), from_origin.data(), region.data(), rows.to_pitch,
                     0, rows.from_pitch, 0, from_host);
    } else {
      queue_.enqueue(kCopying, std::array{to, from}, api().clEnqueueCopyBufferRect,
                     memory_of(from).handle(), memory_of(to).handle(), from_origin.data(),
                     to_origin.data(), region.data(), rows.from_pitch, 0, rows.to_pitch, 0);
    }
  }

  // Within one buffer OpenCL refuses rectangles of different pitches, and some drivers see an
  // overlap where there is none.
  void copy_by_detour(const Rows& rows) {
    const auto& [to, from, bytes] = rows.first;
    if (bytes * rows.count > detour_bytes_) {
      detour_ = allocate(bytes * rows.count, Place::Device);
      detour_bytes_ = bytes * rows.count;
    }
    const Address packed = {detour_.get()};
    copy_rectangle({{packed, from, bytes}, rows.count, bytes, rows.from_pitch});
    copy_rectangle({{to, packed, bytes}, rows.count, rows.to_pitch, bytes});
  }

  std::string name_;
  Limits limits_;
  SharedContext context_;
  Compiler compiler_;
  Queue queue_;
  std::unique_ptr<Buffer> detour_;
  uint64_t detour_bytes_ = 0;
};

}  // namespace

std::vector<vendor::Offer> find_devices() {
  std::vector<vendor::Offer> offers;
  for (cl_device_id device : usable_devices()) {
    offers.push_back({name_of(device), details_of(device), is_gpu(device),
                      [device] { return std::make_unique<Driver>(device); }});
  }
  return offers;
}

}  // namespace freshet::backend::opencl
