#include "backend/cpu/target.h"

#include <fmt/format.h>

#include <array>

namespace freshet::backend::cpu {
namespace {

// AVX without AVX2 has no wide integer operations, so it counts as SSE.
constexpr std::array kInstructionSets = {
    InstructionSet{"avx512bw", 64, 32, 'e', true, true},
    InstructionSet{"avx2", 32, 16, 'd', false, true},
    InstructionSet{"sse2", 16, 16, 'b', false, false},
    InstructionSet{"neon", 16, 32, 'n', false, true},
};
constexpr InstructionSet kUnknown{"", 16, 16, '?', false, false};

}  // namespace

const InstructionSet& Target::instruction_set() const {
  const std::string listed = fmt::format(",{},", features);
  for (const InstructionSet& set : kInstructionSets) {
    if (listed.find(fmt::format(",+{},", set.feature)) != std::string::npos) return set;
  }
  return kUnknown;
}

}  // namespace freshet::backend::cpu
