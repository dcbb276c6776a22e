// The processor that code is made for.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace freshet::backend::cpu {

struct InstructionSet {
  std::string_view feature;  // as LLVM calls it
  uint32_t vector_bytes;
  uint32_t registers;
  char vector_abi;  // its letter in the names of vector functions
  bool has_fast_gather;
  bool has_fma;
};

// In LLVM's terms. Each feature is a name after + or -, and commas part them.
struct Target {
  std::string triple;
  std::string processor;
  std::string features;

  // The widest that the features allow.
  const InstructionSet& instruction_set() const;

  // A processor's name implies features that its kernel or hypervisor may have turned off. On x86
  // LLVM reports those as absent, but on Arm it only leaves them out.
  Target without_unreported_features() const;
};

// What work is cut up to suit.
struct Resources {
  uint32_t threads;
  uint64_t own_cache_bytes;     // the largest cache that each core has to itself
  uint64_t shared_cache_bytes;  // the last level
};

}  // namespace freshet::backend::cpu
