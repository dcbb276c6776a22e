// Computes a value where it is gathered with a scale, in reverse or transposed, if nothing else
// reads it and the device expects that to be faster than storing it or sweeping it (legs.h).
//
//   v2 = residual(v0, v1) over <64, 64>     ->     v3 = residual_in_restrict(v0, v1) over <32, 32>
//   v3 = restrict(v2) over <32, 32>
#pragma once

#include <map>
#include <tuple>

#include "plan/legs.h"

namespace freshet::plan {

// Of a call as a map, with the bytes that its gathers really touch.
double seconds_with_gathers(Draft& draft, Forms& forms, Costs& costs, const Call& call);

class Inlining {
 public:
  Inlining(Forms& forms, Costs& costs, Legs& legs, uint32_t max_operands, uint32_t max_scalar_words)
      : forms_(forms),
        costs_(costs),
        legs_(legs),
        max_operands_(max_operands),
        max_scalar_words_(max_scalar_words) {}

  void run(Draft& draft);

 private:
  struct ValueUses {
    uint32_t producer = kNone;
    uint32_t readers = 0;
    bool is_rewritten = false;  // a later value starts from it
  };

  void inline_streamed(Draft& draft, Call& consumer);
  Call* movable_producer(Draft& draft, const Call& consumer, uint32_t port) const;
  static void replace(Draft& draft, Call& consumer, uint32_t port, Call& producer,
                      const Call& both);
  void try_to_inline(Draft& draft, Call& consumer, uint32_t port);
  bool can_be_moved(const Draft& draft, const Call& producer, uint32_t value) const;
  bool is_regular(Draft& draft, const Call& consumer, uint32_t port);
  bool crosses_more_rows(Draft& draft, const Call& consumer, uint32_t port, const Call& producer);
  Call joined(Draft& draft, const Call& consumer, uint32_t port, const Call& producer);
  bool ends_sweep(Draft& draft, const Call& call);
  double seconds_as_leg(Draft& draft, const Call& consumer, const Call& producer);

  Forms& forms_;
  Costs& costs_;
  Legs& legs_;
  uint32_t max_operands_;
  uint32_t max_scalar_words_;
  std::map<std::tuple<uint32_t, uint32_t, uint32_t>, Routine>
      routines_;  // consumer, port, producer
  std::vector<ValueUses> values_;
  std::vector<Use> uses_;
};

}  // namespace freshet::plan
