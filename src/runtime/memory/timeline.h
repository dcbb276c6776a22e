// Time on one device, in epochs: the work between two submissions. Memory can be stamped with the
// current epoch before the device has issued a ticket for it.
#pragma once

#include <cstdint>

#include "backend/device.h"
#include "runtime/memory/ring.h"

namespace freshet::runtime {

using Epoch = uint64_t;  // 0 is before all work

class Timeline {
 public:
  explicit Timeline(backend::Device& device) : device_(device) {}

  Epoch now() const { return now_; }
  // As far as is known, without asking the device.
  bool is_done(Epoch epoch) const { return epoch <= done_; }
  bool is_idle() const { return done_ + 1 == now_; }
  void note_done(Epoch epoch);

  // Starts the current epoch's work and opens the next. Blocks if the device is far behind.
  void submit();
  // These submit the epoch if it is the current one.
  backend::Ticket ticket(Epoch epoch);
  bool poll(Epoch epoch);
  void wait(Epoch epoch);
  // For what has been queued so far in the epoch, which stays open: memory may already bear its
  // stamp for work that is yet to be queued.
  void wait_for_queued(Epoch epoch);

 private:
  backend::Device& device_;
  Epoch now_ = 1;
  Epoch done_ = 0;
  Ring<backend::Ticket> tickets_;  // of the epochs after `done_`
};

}  // namespace freshet::runtime
