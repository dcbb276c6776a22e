// Works out who sends what to whom, when each rank holds one range of something and wants another.
#pragma once

#include <functional>

#include "split/rows.h"

namespace freshet::split {

struct Delivery {
  uint32_t ranks;
  std::function<Range(uint32_t rank)> held;  // no two overlap
  std::function<Range(uint32_t rank)> wanted;
  int64_t ring = 0;  // if not 0, what is wanted may reach around a ring of this length

  // `visit` gets the receiver and the range that it is sent. These two go in the same order.
  template <class Visit>
  void for_each_sent(uint32_t sender, Visit&& visit) const {
    for (uint32_t receiver = 0; receiver < ranks; receiver++) {
      if (receiver == sender) continue;
      between(sender, receiver, [&](Range range, int64_t) { visit(receiver, range); });
    }
  }
  // `visit` gets the sender, which may be the receiver, its range, and where that goes.
  template <class Visit>
  void for_each_received(uint32_t receiver, Visit&& visit) const {
    for (uint32_t sender = 0; sender < ranks; sender++) {
      between(sender, receiver,
              [&](Range range, int64_t turn) { visit(sender, range, range + turn); });
    }
  }

 private:
  template <class Visit>
  void between(uint32_t sender, uint32_t receiver, Visit&& visit) const {
    const Range has = held(sender);
    const Range wants = wanted(receiver);
    for (int64_t turn = -ring; turn <= ring; turn += std::max<int64_t>(ring, 1)) {
      if (const Range range = has & (wants - turn); !range.is_empty()) visit(range, turn);
    }
  }
};

}  // namespace freshet::split
