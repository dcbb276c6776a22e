// One random program with its arguments, run on a device and on the interpreter.
#pragma once

#include <brook/Stream.h>

#include "program.h"

namespace freshet::test {

struct Outcome {
  enum class Kind : uint8_t { Same, Differs, Failed, Refused };

  Kind kind = Kind::Same;
  std::string report;
};

class Trial {
 public:
  explicit Trial(uint64_t seed);

  const std::string& source() const { return program_.source; }

  // `source` is the program's, or an edited one with the same parameters.
  Outcome run(const std::string& source, unsigned device, unsigned interpreter) const;

 private:
  using Extents = std::vector<long long>;  // x first
  using Bytes = std::vector<uint8_t>;

  struct Argument {
    Extents extents;  // none for a constant
    int margin = 0;   // if not 0, the kernel gets a domain that leaves this much on every side
    Bytes data;
    bool has_stray_write = false;  // its call wrote outside a scatter
  };

  using Call = std::vector<Argument>;

  static Extents random_extents(Dice& dice, uint32_t rank);
  static Argument random_argument(Dice& dice, const Parameter& parameter, const Extents& space);
  // The calls with what they leave in their streams. Throws std::runtime_error.
  std::vector<Call> results(brook::detail::Kernel& kernel, unsigned device) const;
  static std::string difference(const Parameter& parameter, const Argument& found,
                                const Argument& wanted);

  Program program_;
  std::vector<Call> calls_;
};

}  // namespace freshet::test
