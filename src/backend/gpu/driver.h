// What the shared GPU code needs from CUDA or OpenCL.
//
// A call that throws has changed no stream, except for a transfer, and leaves the GPU usable unless
// it has faulted. After a fault, every wait and download throws Error.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "backend/device.h"
#include "backend/gpu/schedule/limits.h"

namespace freshet::backend::gpu {

enum class Language : uint8_t { Cuda, OpenCl };

// Source text with one kernel. That takes its buffers in order and then, if there are scalars, one
// struct by value. In CUDA a buffer is one pointer; in OpenCL it is a __global (or __constant)
// pointer followed by a ulong byte offset.
struct Source {
  std::string text;
  std::string entry;
  bool fast_math = false;
  uint32_t requested_shared_bytes = 0;  // that each launch must supply; only in CUDA
  // It may be launched while the last kernel is ending, since it waits for that by itself.
  bool starts_early = false;
};

struct Dispatch {
  std::array<uint32_t, 3> groups = {1, 1, 1};
  uint32_t group_size = 1;           // groups have one dimension
  std::span<const Address> buffers;  // a null one is a null pointer
  std::span<const std::byte> scalars;
  Order order = Order::After;
};

class Function {
 public:
  virtual ~Function() = default;

  // The largest group that this code can run in, and how many such fit on one compute unit.
  virtual uint32_t max_group_size() const = 0;
  virtual uint32_t resident_groups(uint32_t group_size) const = 0;
  virtual void launch(const Dispatch& dispatch) = 0;
};

// Its functions mean what those of Device mean, and are as thread-safe.
class Queue {
 public:
  virtual ~Queue() = default;

  virtual void upload(Address to, const void* from, uint64_t bytes, Ticket idle) = 0;
  virtual void download(void* to, Address from, uint64_t bytes, Ticket ready) = 0;

  // If this fails, the GPU has faulted, and the next wait says so.
  virtual Ticket submit() = 0;
  virtual bool has_reached(Ticket ticket) = 0;
  virtual void wait(Ticket ticket) = 0;

  void finish() { wait(submit()); }
};

// One GPU. Likewise.
class Driver {
 public:
  virtual ~Driver() = default;

  virtual const std::string& name() const = 0;
  virtual Language language() const = 0;
  virtual const schedule::Limits& limits() const = 0;
  virtual HostMemory host_memory() const = 0;

  // Goes through the kernel cache. Null if the effort does not suffice. Thread-safe.
  virtual std::unique_ptr<Function> load(const Source& source, Effort effort) = 0;

  virtual std::unique_ptr<Buffer> allocate(uint64_t bytes, Place place) = 0;
  virtual void zero(Address to, uint64_t bytes) = 0;
  virtual void copy(const Rows& rows) = 0;
  virtual Queue& queue() = 0;

  virtual std::unique_ptr<Stopwatch> start_stopwatch() { return nullptr; }
  virtual Exchange* exchange() { return nullptr; }
};

// The device that schedules, emits and launches kernels through a driver.
std::unique_ptr<Device> make_device(std::unique_ptr<Driver> driver);

}  // namespace freshet::backend::gpu
