#include "lang/macro_trail.h"

#include <fmt/core.h>

#include "lang/lexer.h"
#include "lang/library.h"
#include "lang/macro.h"
#include "lang/stream_finder.h"

namespace freshet::lang {
namespace {

std::string expression_of(TokenSpan line) {
  if (line[1].is_any({"if", "elif"})) return spell(line.subspan(2));
  return fmt::format("{}defined({})", line[1].text.ends_with("ndef") ? "!" : "",
                     token_at(line, 2).text);
}

// Whether the tokens can pass through another macro's arguments, and are the same in every place.
bool can_be_compared(TokenSpan tokens) {
  int depth = 0;
  for (const Token& token : tokens) {
    depth += static_cast<int>(token.is("(")) - static_cast<int>(token.is(")"));
    if (depth < 0 || token.kind == TokenKind::Stray ||
        token.is_any({"__LINE__", "__FILE__", "__COUNTER__", "__DATE__", "__TIME__", "_Pragma"}))
      return false;
  }
  return depth == 0;
}

bool may_be_undefined(const Token& token) {
  return token.is_word() && !token.text.starts_with("__") &&
         !token.is_any({"defined", "and", "and_eq", "bitand", "bitor", "compl", "not", "not_eq",
                        "or", "or_eq", "xor", "xor_eq"});
}

// `line` is what follows #define.
std::optional<AssumedMacro> expanded_alone(TokenSpan line) {
  if (!can_be_compared(line)) return std::nullopt;
  AssumedMacro macro{.name = std::string(line[0].text), .use = std::string(line[0].text)};
  const bool has_params = token_at(line, 1).is("(") && !line[1].follows_space;
  if (has_params) {
    macro.use += '(';
    for (size_t at = 2, count = 0; !line[at].is(")"); at++) {
      if (line[at + 1].is_any({",", ")"})) macro.use += fmt::format("freshet_{}", count++);
      if (line[at].is(",")) macro.use += ", ";
    }
    macro.use += ')';
  }
  Sources sources;
  Reporter reporter(sources);
  Macros macros(sources, reporter);
  const uint32_t file = sources.add("", macro.use);
  Tokens definition(line.begin(), line.end());
  for (Token& token : definition) token.location = {file, 0};
  std::set<std::string> words;
  try {
    // Host code gets such a macro rewritten.
    const TokenSpan body = TokenSpan(definition).subspan(has_params ? skip_brackets(line, 1) : 1);
    if (!find_streams(body, reporter).empty()) return std::nullopt;
    macros.define(definition);
    const Tokens expansion = macros.expand(lex(sources.text(file), file, sources).tokens);
    for (const Token& token : expansion) {
      if (may_be_undefined(token) && !token.is(macro.name)) words.emplace(token.text);
    }
    macro.expansion = spell(expansion);
  } catch (const Abandoned&) {
    return std::nullopt;
  }
  // Pasting may have needed real arguments.
  if (reporter.error_count() > 0) return std::nullopt;
  std::erase_if(words, [](const std::string& word) { return word.starts_with("freshet_"); });
  macro.words.assign(words.begin(), words.end());
  return macro;
}

}  // namespace

class MacroTrail::Sifter {
 public:
  Sifter(const MacroTrail& trail, const Sources& sources) : trail_(trail), sources_(sources) {}

  Findings run(std::span<const TokenSpan> items) {
    mark_items(items);
    for (const Use& use : trail_.expansions_) {
      if (is_marked(use.location.file, {use.location.offset, use.location.offset + 1}))
        assume_macro(use);
    }
    for (const Conditional& conditional : trail_.conditionals_) {
      if (conditional.is_for_kernels_only || !is_marked(conditional.file, conditional.range))
        continue;
      for (const Test& test : conditional.tests) assume_outcome(test);
    }
    // One that only chooses a macro is confirmed by the macro's value.
    for (size_t i = trail_.conditionals_.size(); i-- > 0;) {
      const Conditional& conditional = trail_.conditionals_[i];
      const auto needed = definitions_.lower_bound({conditional.file, conditional.range.begin});
      if (conditional.is_for_kernels_only || needed == definitions_.end() ||
          *needed > std::pair(conditional.file, conditional.range.end))
        continue;
      for (const Test& test : conditional.tests) {
        for (const Use& use : test.uses) depend_on(use);
      }
    }
    for (auto& [index, checkpoint] : checkpoints_) {
      checkpoint.offset = trail_.checkpoints_[index].offset;
      checkpoint.line = line_of(trail_.checkpoints_[index]);
      findings_.assumptions.checkpoints.push_back(std::move(checkpoint));
    }
    return std::move(findings_);
  }

 private:
  void mark_items(std::span<const TokenSpan> items) {
    std::set<std::string_view> words;
    for (const TokenSpan item : items) {
      std::map<uint32_t, ByteRange> parts;
      for (const Token& token : item) {
        ByteRange& part = parts.try_emplace(token.location.file, token.origin).first->second;
        part.end = std::max(part.end, token.origin.end);
        words.insert(token.text);
      }
      for (const auto& [file, part] : parts) mark(file, part);
      note_inner_headers(item.front().location.file, parts[item.front().location.file]);
    }
    for (const Token& name : trail_.skipped_definitions_) {
      if (words.contains(name.text)) mark(name.location.file, name.origin);
    }
    // Each range now ends where the furthest so far does, so that one search finds an overlap.
    for (auto& [file, ranges] : marks_) {
      uint32_t furthest = 0;
      for (auto& [begin, end] : ranges) end = furthest = std::max(furthest, end);
    }
  }

  // What a kernel includes is cut from host code with it.
  void note_inner_headers(uint32_t file, ByteRange range) {
    for (const auto& [header, directive] : trail_.inclusions_) {
      if (directive.file == file && range.begin <= directive.offset &&
          directive.offset < range.end && inner_headers_.insert(header).second)
        note_inner_headers(header, {0, UINT32_MAX});
    }
  }

  // The directives that lead to a file count with it.
  void mark(uint32_t file, ByteRange range) {
    const bool is_first = !marks_.contains(file);
    uint32_t& end = marks_[file][range.begin];
    end = std::max(end, range.end);
    if (!is_first) return;
    for (auto [at, last] = trail_.inclusions_.equal_range(file); at != last; ++at)
      mark(at->second.file, {at->second.offset, at->second.offset + 1});
  }

  bool is_marked(uint32_t file, ByteRange range) const {
    const auto ranges = marks_.find(file);
    if (ranges == marks_.end()) return false;
    const auto after = ranges->second.lower_bound(range.end);
    return after != ranges->second.begin() && std::prev(after)->second > range.begin;
  }

  const Meaning& meaning_of(const Use& use) const { return trail_.meanings_[use.meaning]; }

  // Whether host code should find the same meaning at the next checkpoint.
  bool lasts(const Use& use) const {
    const Meaning& meaning = meaning_of(use);
    if (meaning.checkpoints_reached <= use.checkpoint) return false;
    if (meaning.origin != Origin::File) return true;
    const Location place = meaning.line.front().location;
    return !inner_headers_.contains(place.file) && !is_in_library(sources_, place);
  }

  SourceLine line_of(Location location) const {
    const Position position = sources_.position(location);
    return {std::string(position.path), position.line};
  }

  void assume_macro(const Use& use) {
    depend_on(use);
    const Meaning& meaning = meaning_of(use);
    const bool is_shared = meaning.origin == Origin::File || meaning.origin == Origin::Options;
    if (!is_shared || !lasts(use) || !assumed_.emplace(use.meaning, use.checkpoint).second) return;
    if (std::optional<AssumedMacro> macro = expanded_alone(meaning.line)) {
      macro->line = line_of(use.location);
      checkpoints_[use.checkpoint].macros.push_back(std::move(*macro));
    }
  }

  // An include guard does not last, nor does the test before a default. The default's value does.
  void assume_outcome(const Test& test) {
    for (const Use& use : test.uses) depend_on(use);
    if (test.uses.empty() || !std::ranges::all_of(test.uses, [&](Use use) { return lasts(use); }))
      return;
    checkpoints_[test.uses.front().checkpoint].conditions.push_back(
        {line_of(test.line.front().location), expression_of(test.line), test.holds});
  }

  void depend_on(const Use& use) {
    const Meaning& meaning = meaning_of(use);
    if (!depended_.emplace(use.meaning, use.location.file).second) return;
    if (meaning.origin == Origin::Options && given_.insert(use.meaning).second) {
      findings_.assumptions.given.push_back(
          {std::string(meaning.line.front().text), spell(meaning.line)});
    }
    if (meaning.origin != Origin::File) return;
    const Location place = meaning.line.front().location;
    definitions_.emplace(place.file, place.offset);
    if (!leads_to(use.location.file, place.file) && !is_in_library(sources_, place))
      findings_.leaning_headers.insert(use.location.file);
  }

  bool leads_to(uint32_t includer, uint32_t header) const {
    std::set<uint32_t> seen = {header};
    for (std::vector<uint32_t> pending = {header}; !pending.empty();) {
      auto [at, last] = trail_.inclusions_.equal_range(pending.back());
      for (pending.pop_back(); at != last; ++at) {
        if (seen.insert(at->second.file).second) pending.push_back(at->second.file);
      }
    }
    return seen.contains(includer);
  }

  const MacroTrail& trail_;
  const Sources& sources_;
  std::map<uint32_t, std::map<uint32_t, uint32_t>>
      marks_;                                       // by file, each range's end by its start
  std::set<std::pair<size_t, size_t>> assumed_;     // meanings, with checkpoints
  std::set<std::pair<size_t, uint32_t>> depended_;  // meanings, with files
  std::set<size_t> given_;
  std::set<std::pair<uint32_t, uint32_t>> definitions_;  // where those meanings were given
  std::set<uint32_t> inner_headers_;
  std::map<size_t, Checkpoint> checkpoints_;
  Findings findings_;
};

MacroTrail::Use MacroTrail::use_of(const Token& name) {
  const auto [entry, is_new] = current_.try_emplace(name.text, meanings_.size());
  if (is_new) meanings_.emplace_back();
  return {entry->second, name.location, checkpoints_.size()};
}

void MacroTrail::note_definition(TokenSpan line, Origin origin) {
  note_removal(line.front().text);
  current_[line.front().text] = meanings_.size();
  meanings_.push_back({{line.begin(), line.end()}, origin});
}

void MacroTrail::note_removal(std::string_view name) {
  if (const auto entry = current_.extract(name))
    meanings_[entry.mapped()].checkpoints_reached = checkpoints_.size();
}

void MacroTrail::note_skipped_definition(const Token& name) {
  skipped_definitions_.push_back(name);
}

void MacroTrail::note_expansion(const Token& name) { expansions_.push_back(use_of(name)); }

void MacroTrail::note_inclusion(Location directive, uint32_t header) {
  inclusions_.emplace(header, directive);
}

void MacroTrail::note_checkpoint(Location location) { checkpoints_.push_back(location); }

void MacroTrail::begin_conditional(Location location) {
  conditionals_.push_back({location.file, {location.offset, UINT32_MAX}, is_for_kernels_only()});
  open_.push_back(conditionals_.size() - 1);
}

void MacroTrail::begin_test() { expansions_before_test_ = expansions_.size(); }

void MacroTrail::end_test(TokenSpan line, bool holds) {
  Conditional& conditional = conditionals_[open_.back()];
  Test test{{line.begin(), line.end()}, holds};
  const auto first = expansions_.begin() + static_cast<ptrdiff_t>(expansions_before_test_);
  test.uses.assign(first, expansions_.end());
  expansions_.erase(first, expansions_.end());
  for (const Token& token : line.subspan(2)) {
    if (token.is_word()) test.uses.push_back(use_of(token));
  }
  for (const Use& use : test.uses)
    conditional.is_for_kernels_only |= meanings_[use.meaning].origin == Origin::KernelsOnly;
  conditional.tests.push_back(std::move(test));
}

void MacroTrail::end_conditional(Location location) {
  conditionals_[open_.back()].range.end = location.offset;
  open_.pop_back();
}

bool MacroTrail::is_for_kernels_only() const {
  return !open_.empty() && conditionals_[open_.back()].is_for_kernels_only;
}

MacroTrail::Findings MacroTrail::findings(std::span<const TokenSpan> items,
                                          const Sources& sources) const {
  return Sifter(*this, sources).run(items);
}

}  // namespace freshet::lang
