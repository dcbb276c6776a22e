// Random choices that depend on the seed alone, with any compiler and standard library. To keep it
// so, no two operands or arguments of one C++ expression may both make a choice.
#pragma once

#include <cstdint>
#include <iterator>
#include <random>

namespace freshet::test {

class Dice {
 public:
  explicit Dice(uint64_t seed) : random_(seed) {}

  uint64_t bits() { return random_(); }
  uint32_t below(size_t limit) { return static_cast<uint32_t>(random_() % limit); }
  int between(int low, int high) { return low + static_cast<int>(below(high - low + 1)); }
  bool one_in(uint32_t chances) { return below(chances) == 0; }

  template <class Range>
  auto among(const Range& choices) {
    return std::begin(choices)[below(std::size(choices))];
  }
  template <class T>
  T among(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

 private:
  std::mt19937_64 random_;
};

}  // namespace freshet::test
