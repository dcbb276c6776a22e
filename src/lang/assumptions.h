// What the kernels took from the preprocessor. The C++ compiler reads the same text with flags and
// headers of its own, so generated code has it confirm each of these.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace freshet::lang {

struct SourceLine {
  std::string path;
  uint32_t number = 0;
};

// An #if that decided some of the kernels' text.
struct AssumedCondition {
  SourceLine line;
  std::string expression;
  bool holds = false;
};

// A macro that the kernels expanded.
struct AssumedMacro {
  SourceLine line;  // of its first use
  std::string name;
  std::string use;                 // "N", or "MIX(freshet_0, freshet_1)"
  std::string expansion;           // of `use`, were no other name a macro
  std::vector<std::string> words;  // those other names
};

// A place in the main file, between two declarations and outside all conditionals, at which these
// still hold.
struct Checkpoint {
  uint32_t offset = 0;  // of a directive, or the end
  SourceLine line;
  std::vector<AssumedCondition> conditions;
  std::vector<AssumedMacro> macros;
};

struct GivenMacro {
  std::string name;
  std::string definition;  // what follows #define
};

struct Assumptions {
  std::vector<GivenMacro> given;  // those of the options that the kernels depend on
  std::vector<Checkpoint> checkpoints;
};

}  // namespace freshet::lang
