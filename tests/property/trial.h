// One random program, and all that it saw.
#pragma once

#include <brook/Stream.h>

#include <cstdint>
#include <random>
#include <vector>

namespace freshet::test {

struct Digest {
  uint64_t exact = 0;        // must be the same on every device
  uint64_t approximate = 0;  // float reductions: the same under every plan on one device

  bool operator==(const Digest&) const = default;
};

class Trial {
 public:
  explicit Trial(uint32_t seed) : random_(seed) {}

  int below(size_t limit) { return static_cast<int>(random_() % limit); }
  int between(int low, int high) { return low + below(high - low + 1); }
  bool one_in(int chances) { return below(chances) == 0; }
  template <class T>
  T among(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

  void observe(const void* data, size_t bytes, uint64_t Digest::* part = &Digest::exact) {
    for (size_t i = 0; i < bytes; i++) {
      digest.*part = (digest.*part ^ static_cast<const uint8_t*>(data)[i]) * 0x100000001b3 + 1;
    }
  }

  // No random program makes a bad call, so an error is a failure of its own.
  void observe(const brook::stream& stream, size_t element_bytes);

  Digest digest;

 private:
  std::mt19937 random_;
};

void run_random_calls(Trial& trial);
void run_random_grids(Trial& trial);
void run_random_lattices(Trial& trial);
void run_random_rows(Trial& trial);
void run_random_levels(Trial& trial);
void run_random_stencils(Trial& trial);
void run_random_tallies(Trial& trial);
void run_random_totals(Trial& trial);
void run_random_turns(Trial& trial);

}  // namespace freshet::test
