// The one interface that every back end implements.
//
// A device has one ordered queue. The runtime makes one call at a time on it, from any thread,
// except where a function says that it is thread-safe: those may run beside any other.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>

#include "plan/launch.h"

namespace freshet::plan {
struct Group;
}

namespace freshet::backend {

using plan::Address;

// A failure of the device, its driver or its compiler, in words for the user.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class OutOfMemory : public Error {
 public:
  using Error::Error;
};

enum class Place : uint8_t {
  Device,
  Host,  // memory that the host can touch, and the device can copy quickly
};

// Destroyed only when no queued work uses it.
class Buffer {
 public:
  virtual ~Buffer() = default;

  std::byte* host = nullptr;  // where the host sees it, if it does
  uint64_t address = 0;       // where kernels see it, on a device with raw pointers
};

// A point in the queue: all that was queued before it. Tickets increase; 0 is always reached.
using Ticket = uint64_t;

struct Piece {
  Address to;
  Address from;
  uint64_t bytes;
};

// Equally spaced runs of bytes, the first of which is `first`.
struct Rows {
  Piece first;
  uint64_t count = 1;
  uint64_t to_pitch = 0;
  uint64_t from_pitch = 0;
};

enum class Effort : uint8_t { CacheOnly, Compile };

enum class Order : uint8_t {
  After,
  // Shares no written memory with the launches back to and including the last `After` one, and
  // only launches were queued since that one. So it may overlap them.
  Beside,
};

// One variant of one launch, ready to run. Destroyed only when no queued work uses it.
class Program {
 public:
  virtual ~Program() = default;
  // Queues the steps, copying what it needs of them.
  virtual void run(plan::Steps steps, Order order) = 0;
};

// What a kernel took of a GPU. Zero is unknown.
struct Occupation {
  uint64_t threads = 0;
  uint32_t group_size = 0;
  uint32_t registers = 0;     // of each thread
  uint32_t local_bytes = 0;   // of each thread, for spills and arrays that are not in registers
  uint32_t shared_bytes = 0;  // of each group
  float occupancy = 0;        // the share of a compute unit's threads that can be resident
};

// Times one run, fill or copy on the device itself. A run must be in Order::After.
class Stopwatch {
 public:
  struct Reading {
    int64_t start = 0;  // in nanoseconds of std::chrono::steady_clock
    int64_t nanoseconds = 0;
    Occupation largest;  // of the kernel with most threads
  };

  virtual ~Stopwatch() = default;
  // Ends it after all that has been queued.
  virtual void stop() = 0;
  // Once a ticket from after `stop` has been reached. Thread-safe.
  virtual Reading read() = 0;
};

enum class HostMemory : uint8_t {
  Apart,    // kernels cannot use Place::Host
  Mapped,   // they can, across a bus
  Unified,  // both places are the same memory
};

struct Traits {
  HostMemory host_memory = HostMemory::Unified;
  bool is_interpreter = false;  // takes Map launches straight from lowering, resized inputs too
  // If false, the steps of a batch agree on the buffer of their n-th operand, for every n.
  bool has_raw_pointers = true;
  // A group may wait for what an earlier one of its launch stores, and that is fast.
  bool starts_groups_in_order = false;
  bool has_doubles = true;
  uint32_t max_operands = 64;  // of one kernel that the planner makes by merging
  uint32_t max_scalar_bytes = 1024;
  uint32_t shared_bytes = 0;  // the most that one group can have, if there is a limit
  uint64_t max_allocation = UINT64_MAX;
};

class Exchange;

class Device {
 public:
  virtual ~Device() = default;

  virtual Traits traits() const = 0;

  // Seconds, as plan::Estimate has it. Cheap, and a function of its argument alone.
  virtual double estimate(const plan::Group& /*group*/) const { return 0; }
  // The variant that suits these steps. Cheap, and a function of its arguments alone.
  virtual plan::Variant choose(const plan::Launch& launch, plan::Steps steps) const = 0;
  // Null if the effort does not suffice. Thread-safe.
  virtual std::unique_ptr<Program> build(const plan::Launch& launch, const plan::Variant& variant,
                                         Effort effort) = 0;

  virtual std::unique_ptr<Buffer> allocate(uint64_t bytes, Place place) = 0;

  // These are queued, and take either place.
  virtual void zero(Address to, uint64_t bytes) = 0;
  virtual void copy(const Rows& rows) = 0;
  // Any number of small pieces that do not overlap, for about the price of one. They all go from
  // Host to Device, or all from Device to Host.
  virtual void copy_together(std::span<const Piece> pieces) = 0;

  // Captures the host's bytes before it returns, and work queued later sees them. No work after
  // `idle` touches the destination, so the transfer may overlap that work.
  virtual void upload(Address to, const void* from, uint64_t bytes, Ticket idle) = 0;
  // Blocks until the bytes have arrived. No work after `ready` changes the source. Thread-safe.
  virtual void download(void* to, Address from, uint64_t bytes, Ticket ready) = 0;

  // For what is queued next. One runs at a time; it must be stopped, and then kept until it could
  // be read. Null if the device has no clock.
  virtual std::unique_ptr<Stopwatch> start_stopwatch() { return nullptr; }

  // Null if it cannot share memory with other libraries.
  virtual Exchange* exchange() { return nullptr; }

  // Starts all that is queued, and returns the point after it.
  virtual Ticket submit() = 0;
  // Both are thread-safe, and throw Error if the device has faulted.
  virtual bool has_reached(Ticket ticket) = 0;
  virtual void wait(Ticket ticket) = 0;
};

}  // namespace freshet::backend
