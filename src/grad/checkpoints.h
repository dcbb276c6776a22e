// Which values are kept for the way back, and which are computed again.
//
// While it records, a tape keeps what crosses every so many turns of the host's loop, and thins
// that out as the loop goes on. The way back goes block by block, from the last. It runs forwards
// from the nearest checkpoint and sets further ones on its way, at the binomial distances of
// Griewank's Revolve. So the time for each step grows with about the logarithm of their number.
#pragma once

#include <functional>

#include "grad/replay.h"

namespace freshet::grad {

// What a tape keeps while it records.
class Checkpoints {
 public:
  // With no budget, one is chosen that is at most `limit`.
  Checkpoints(uint64_t budget, uint64_t limit) : budget_(budget), limit_(limit) {}

  // Before a step of this turn reads the value. `hold` gives its contents, if they are to be kept.
  void note_read(const Program& program, uint32_t value, uint32_t turn,
                 const std::function<Held()>& hold);

  // Of a value that is pinned.
  void replace(uint32_t value, Held contents) { kept_[value] = std::move(contents); }

  // The bytes that checkpoints and recomputed values may take together.
  uint64_t budget() const;
  const Kept& kept() const { return kept_; }

  struct Handover {
    Kept kept;
    uint32_t spacing;  // in turns
  };
  // Afterwards it has only what is pinned, so that the way back can free the rest.
  Handover hand_over();

 private:
  // The depth of every sweep divides it, so a loop's checkpoints all fall alike.
  static constexpr uint32_t kLeastSpacing = 24;

  struct Crossing {
    uint32_t made;  // these are turns
    uint32_t last_read;
  };

  void thin_out();

  uint64_t budget_;
  uint64_t limit_;
  Kept kept_;
  std::unordered_map<uint32_t, Crossing> crossings_;  // of what is kept and not pinned
  uint64_t crossing_bytes_ = 0;
  uint32_t spacing_ = kLeastSpacing;
  uint64_t largest_value_ = 0;
  uint32_t latest_cut_ = 0;
  uint64_t latest_state_ = 0;  // the bytes that cross it
  uint64_t largest_state_ = 0;
};

// Something to be done on the way back, with the contents of some values.
struct Stop {
  uint32_t step;
  std::vector<uint32_t> needs;
};

class WayBack {
 public:
  // The stops are in the order of their steps.
  WayBack(const Program& program, Machine& machine, Checkpoints& checkpoints,
          std::span<const Stop> stops);

  // Calls `visit` with the number of each stop, from the last, and `rest` after each block of them.
  void run(const std::function<void(size_t)>& visit, const std::function<void()>& rest);
  const Kept& kept() const { return kept_; }

 private:
  struct Uses {
    uint32_t first = kNone;  // these are blocks
    uint32_t last = 0;
  };

  void cut_into_blocks();
  void find_uses();
  uint32_t block_of(uint32_t step) const { return program_.steps[step].turn / block_turns_; }
  // What blocks from `start` on make for those from `cut` up to `end`.
  std::vector<uint32_t> crossing(uint32_t start, uint32_t cut, uint32_t end) const;
  uint32_t next_checkpoint(uint32_t start, uint32_t end, uint64_t room) const;
  uint64_t room() const;
  void make(std::span<const uint32_t> values);
  void drop_from(uint32_t block);

  const Program& program_;
  Machine& machine_;
  std::span<const Stop> stops_;
  uint64_t budget_;
  Kept kept_;
  uint32_t spacing_;
  uint32_t block_turns_ = 1;
  // These three are by block, with one more for the end.
  std::vector<uint32_t> first_steps_;
  std::vector<uint32_t> first_stops_;
  std::vector<uint64_t> bytes_before_;  // of what stops need
  std::vector<Uses> uses_;              // by value
};

}  // namespace freshet::grad
