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

bool lists_feature(const Target& target, std::string_view feature) {
  return fmt::format(",{},", target.features).find(fmt::format(",+{},", feature)) !=
         std::string::npos;
}

}  // namespace

const InstructionSet& Target::instruction_set() const {
  for (const InstructionSet& set : kInstructionSets) {
    if (lists_feature(*this, set.feature)) return set;
  }
  return kUnknown;
}

Target Target::without_unreported_features() const {
  Target safe = *this;
  if (!triple.starts_with("aarch64")) return safe;
  for (const char* feature : {"sve", "sve2"}) {
    if (lists_feature(*this, feature)) continue;
    safe.features += fmt::format("{}-{}", safe.features.empty() ? "" : ",", feature);
  }
  return safe;
}

}  // namespace freshet::backend::cpu
