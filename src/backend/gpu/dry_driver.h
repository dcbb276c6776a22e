// A driver with no GPU behind it, for looking at the code and the launches that a GPU would get.
#pragma once

#include <utility>
#include <vector>

#include "backend/gpu/driver.h"

namespace freshet::backend::gpu {

// Leaves only `load` to define. No bytes move, and all work is done at once.
class DryDriver : public Driver, private Queue {
 public:
  DryDriver(std::string name, Language language, const schedule::Limits& limits)
      : name_(std::move(name)), language_(language), limits_(limits) {}

  const std::string& name() const final { return name_; }
  Language language() const final { return language_; }
  const schedule::Limits& limits() const final { return limits_; }
  HostMemory host_memory() const final { return HostMemory::Apart; }

  std::unique_ptr<Buffer> allocate(uint64_t bytes, Place place) final {
    return std::make_unique<Memory>(place == Place::Host ? bytes : 0);
  }
  void zero(Address /*to*/, uint64_t /*bytes*/) final {}
  void copy(const Rows& /*rows*/) final {}
  Queue& queue() final { return *this; }

 private:
  struct Memory final : Buffer {
    explicit Memory(uint64_t host_bytes) : bytes(host_bytes) { host = bytes.data(); }

    std::vector<std::byte> bytes;
  };

  void upload(Address /*to*/, const void* /*from*/, uint64_t /*bytes*/, Ticket /*idle*/) final {}
  void download(void* /*to*/, Address /*from*/, uint64_t /*bytes*/, Ticket /*ready*/) final {}
  Ticket submit() final { return 0; }
  bool has_reached(Ticket /*ticket*/) final { return true; }
  void wait(Ticket /*ticket*/) final {}

  std::string name_;
  Language language_;
  schedule::Limits limits_;
};

}  // namespace freshet::backend::gpu
