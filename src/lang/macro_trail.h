// A record of the preprocessor's decisions. Which of them matter to the kernels is known only once
// those are parsed.
#pragma once

#include <set>
#include <unordered_map>

#include "lang/assumptions.h"
#include "lang/token.h"

namespace freshet::lang {

class MacroTrail {
 public:
  enum class Origin : uint8_t {
    Nowhere,  // the name is not a macro
    BuiltIn,
    Options,
    File,
    KernelsOnly,  // under a test of __FRESHET__, so host code is meant to differ
  };

  // `line` is what follows #define.
  void note_definition(TokenSpan line, Origin origin);
  void note_removal(std::string_view name);
  // A #define that a condition left out.
  void note_skipped_definition(const Token& name);
  void note_expansion(const Token& name);
  void note_inclusion(Location directive, uint32_t header);
  void note_checkpoint(Location location);

  // Each #if begins a conditional, in which each test is begun before it is evaluated.
  void begin_conditional(Location location);
  void begin_test();
  // `line` starts with the '#'.
  void end_test(TokenSpan line, bool holds);
  void end_conditional(Location location);
  bool is_for_kernels_only() const;

  struct Findings {
    Assumptions assumptions;
    std::set<uint32_t> leaning_headers;  // whose part in the kernels needs their includers' macros
  };

  // `items` are the kernels, and the declarations that they use.
  Findings findings(std::span<const TokenSpan> items, const Sources& sources) const;

 private:
  class Sifter;

  // What a name means, from one change to the next.
  struct Meaning {
    Tokens line;
    Origin origin = Origin::Nowhere;
    size_t checkpoints_reached = SIZE_MAX;
  };

  struct Use {
    size_t meaning;
    Location location;
    size_t checkpoint;  // the next one
  };

  struct Test {
    Tokens line;
    bool holds;
    std::vector<Use> uses;
  };

  struct Conditional {
    uint32_t file;
    ByteRange range;
    bool is_for_kernels_only;
    std::vector<Test> tests;
  };

  Use use_of(const Token& name);

  std::vector<Meaning> meanings_;
  std::unordered_map<std::string_view, size_t> current_;
  std::vector<Use> expansions_;
  size_t expansions_before_test_ = 0;
  std::vector<Conditional> conditionals_;
  std::vector<size_t> open_;
  Tokens skipped_definitions_;
  std::multimap<uint32_t, Location> inclusions_;  // by header
  std::vector<Location> checkpoints_;
};

}  // namespace freshet::lang
