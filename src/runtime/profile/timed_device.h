// A device that times all that another does.
#pragma once

#include <deque>
#include <optional>

#include "runtime/profile/record.h"
#include "runtime/profile/wrapped_device.h"

namespace freshet::runtime::profile {

// Launches do not overlap, since each lies between two events.
class TimedDevice final : public WrappedDevice {
 public:
  TimedDevice(std::unique_ptr<backend::Device> device, Record& record)
      : WrappedDevice(std::move(device)), record_(record) {}

  // For the runs that follow, which stand for so many calls between them.
  void announce(Label label, uint64_t calls);
  // For runs that are each what their program last was, with a call for each step.
  void announce_repeats() { label_.reset(); }
  // Copies memory to find the record's peak. The queue must be idle.
  void measure_peak();

  std::unique_ptr<backend::Program> build(const plan::Launch& launch, const plan::Variant& variant,
                                          backend::Effort effort) override;

  std::unique_ptr<backend::Buffer> allocate(uint64_t bytes, backend::Place place) override;
  void zero(plan::Address to, uint64_t bytes) override;
  void copy(const backend::Rows& rows) override;
  void copy_together(std::span<const backend::Piece> pieces) override;
  void upload(plan::Address to, const void* from, uint64_t bytes, backend::Ticket idle) override;
  void download(void* to, plan::Address from, uint64_t bytes, backend::Ticket ready) override;

  backend::Ticket submit() override;
  void wait(backend::Ticket ticket) override;

 private:
  class TimedProgram;

  struct Pending {
    std::unique_ptr<backend::Stopwatch> stopwatch;
    Label label;
    uint64_t calls = 0;
    uint64_t bytes = 0;
    // While the program waited for it to be queued, which on a host device may mean run.
    int64_t held_from = 0;
    int64_t held_until = 0;
    backend::Ticket ticket = UINT64_MAX;
  };

  template <class Queue>
  void time(Pending pending, const Queue& queue);
  template <class Transfer>
  void trace_transfer(const char* name, uint64_t bytes, const Transfer& transfer);
  // Reads what the ticket covers. The host waited between the two times.
  void collect(backend::Ticket ticket, int64_t waited_from, int64_t waited_until);

  Record& record_;
  std::optional<Label> label_;
  uint64_t calls_ = 0;
  std::deque<Pending> pending_;  // under the record's lock
};

}  // namespace freshet::runtime::profile
