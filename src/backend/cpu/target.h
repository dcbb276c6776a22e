// The processor that code is made for.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace freshet::backend::cpu {

struct InstructionSet {
  std::string_view feature;  // as LLVM calls it
  uint32_t vector_bytes;
  char vector_abi;  // its letter in the names of vector functions
  bool has_fast_gather;
};

// In LLVM's terms. Each feature is a name after + or -, and commas part them.
struct Target {
  std::string triple;
  std::string processor;
  std::string features;

  // The widest that the features allow.
  const InstructionSet& instruction_set() const;
};

}  // namespace freshet::backend::cpu
