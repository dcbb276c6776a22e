// Memory that launches need for themselves.
#pragma once

#include <deque>
#include <vector>

#include "backend/gpu/driver.h"

namespace freshet::backend::gpu {

// Device memory that one launch after another uses, so that none of them may overlap the last.
class Scratch {
 public:
  explicit Scratch(Driver& driver) : driver_(driver) {}

  // At least this much. It holds zeros until a launch leaves something else there.
  Address reserve(uint64_t bytes);
  void clear();

 private:
  Driver& driver_;
  uint64_t bytes_ = 0;
  // Queued work may still use the outgrown ones, which together are smaller than the last.
  std::vector<std::unique_ptr<Buffer>> buffers_;
};

// Tables that the host writes and one launch reads. They fill pages, and a page is used again once
// the device is past its last reader.
class Tables {
 public:
  explicit Tables(Driver& driver) : driver_(driver) {}

  // Room for the next table. Whatever reads the one before must have been queued.
  std::byte* start(uint64_t bytes);
  // Where kernels find it. If that takes a copy, the reader must come after it.
  Address publish(Order& order);

 private:
  struct Page {
    std::unique_ptr<Buffer> host;
    std::unique_ptr<Buffer> device;  // where kernels cannot read the host's memory
    uint64_t bytes = 0;
    Ticket idle = 0;
  };

  void turn_page(uint64_t bytes);

  Driver& driver_;
  Page page_;
  std::deque<Page> full_;
  uint64_t begin_ = 0;  // of the latest table
  uint64_t end_ = 0;
};

// Learns which buffers of a launch the next large one leaves alone. In a loop, that will hold
// again.
class Transients {
 public:
  using Mask = std::shared_ptr<uint32_t>;  // bit n is for buffer n

  // Sets the mask of the last launch, if it had one.
  void note_launch(std::span<const Address> buffers, const Mask& mask);

 private:
  std::vector<Address> last_buffers_;
  Mask last_mask_;
};

// What the programs of one device share.
struct Workspace {
  explicit Workspace(Driver& owner)
      : driver(owner),
        tables(owner),
        partials(owner),
        arrivals(owner),
        posts(owner),
        constants(owner) {}

  Driver& driver;
  Tables tables;
  Scratch partials;
  Scratch arrivals;
  Scratch posts;  // the stamped results of a total's groups
  Scratch constants;
  Transients transients;
  uint32_t stamp = 0;         // the latest
  bool is_backwards = false;  // the latest total ran from its last tile to its first
};

}  // namespace freshet::backend::gpu
