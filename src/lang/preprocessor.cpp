#include "lang/preprocessor.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <charconv>
#include <set>

#include "lang/condition.h"
#include "lang/header_search.h"
#include "lang/lexer.h"
#include "lang/library.h"
#include "lang/predefined.h"
#include "lang/text.h"

namespace freshet::lang {
namespace {

constexpr size_t kMaxIncludeDepth = 200;
constexpr size_t kMaxRereadTokens = 4'000'000;
constexpr size_t kTokensForLookup = 32;  // what looking for a header costs

std::string_view unquoted(const Token& token) {
  return token.text.substr(1, token.text.size() - 2);
}

// A lone backslash stays, as in the Windows paths that old tools wrote.
std::string line_marker_path(const Token& token) {
  const std::string_view text = unquoted(token);
  std::string path;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text.substr(at).starts_with("\\\\") || text.substr(at).starts_with("\\\"")) ++at;
    path += text[at];
  }
  return path;
}

std::string command_line_text(const std::vector<std::string>& defines) {
  std::string text;
  for (const std::string& define : defines) {
    const size_t equals = define.find('=');
    text += fmt::format("#define {} {}\n", define.substr(0, equals),
                        equals == std::string::npos ? "1" : define.substr(equals + 1));
  }
  return text;
}

class Preprocessor {
 public:
  Preprocessor(Reading reading, Sources& sources, Reporter& reporter, Preprocessed& result)
      : reading_(std::move(reading)),
        sources_(sources),
        reporter_(reporter),
        result_(result),
        macros_(sources, reporter, [this](const Token& name) { trail_.note_expansion(name); }) {}

  void run() {
    if (const auto identity = identify(reading_.path)) known_files_[*identity] = 0;
    open_.push_back({&add_file(reading_.path, std::move(reading_.bytes), result_.files)});
    predefine("<built in>", std::string(predefined_text()), Origin::BuiltIn);
    if (options_ != nullptr) apply_options();
    result_.tokens = macros_.expand([this] { return next(); });
    result_.defines_ndebug = macros_.is_defined("NDEBUG");
    const uint32_t main_file = result_.files.front().source;
    trail_.note_checkpoint({main_file, static_cast<uint32_t>(sources_.text(main_file).size())});
    reject_lookalikes(result_.tokens, reporter_);
  }

 private:
  using Origin = MacroTrail::Origin;
  using Identity = std::pair<dev_t, ino_t>;

  struct Conditional {
    Location location;
    bool is_active = false;
    bool is_settled = false;  // no later branch can be taken
    bool has_else = false;
    bool is_guess = false;  // the host compiler may decide it otherwise
  };

  struct OpenFile {
    ReadFile* file;
    size_t at = 0;
    std::vector<Conditional> conditionals;
    bool has_active_text = false;
  };

  static std::optional<Identity> identify(const std::string& path) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0) return std::nullopt;
    return Identity{status.st_dev, status.st_ino};
  }

  ReadFile& file() { return *open_.back().file; }
  std::vector<Conditional>& conditionals() { return open_.back().conditionals; }
  bool is_active() { return conditionals().empty() || conditionals().back().is_active; }

  bool is_guessing() const {
    return std::ranges::any_of(open_, [](const OpenFile& open) {
      return !open.conditionals.empty() && open.conditionals.back().is_guess;
    });
  }

  void apply_options() {
    result_.dialect = options_->dialect;
    predefine("<built in>", options_->host.predefined, Origin::BuiltIn);
    predefine("<command line>", command_line_text(options_->defines), Origin::Options);
    std::vector<OpenFile> first;
    for (const std::string& name : options_->host.first_includes) {
      // The search starts in the working folder.
      if (const auto header = find_header('"' + name + '"', "", true))
        first.push_back({&result_.files[*header]});
    }
    open_.insert(open_.end(), first.rbegin(), first.rend());
  }

  ReadFile& add_file(std::string path, std::string bytes, std::deque<ReadFile>& files,
                     std::string through = {}) {
    const bool is_too_large = options_ != nullptr && bytes.size() > kMaxFileBytes;
    PlainText plain = is_too_large ? PlainText{std::move(bytes)} : plain_text(std::move(bytes));
    const uint32_t source = sources_.add(std::move(path), std::move(plain.text));
    if (is_too_large) {
      reporter_.abandon("file-limit", {source, 0},
                        fmt::format("this file is larger than {} MiB", kMaxFileBytes >> 20),
                        "move host code and data to a .cpp file");
    }
    Lexed lexed = lex(sources_.text(source), source, sources_, tokens_left_);
    const Tokens& tokens = files
                               .emplace_back(ReadFile{.source = source,
                                                      .tokens = std::move(lexed.tokens),
                                                      .is_retyped = plain.is_retyped,
                                                      .through = std::move(through)})
                               .tokens;
    if (tokens.size() > tokens_left_) {
      reporter_.abandon("file-limit", tokens.back().location,
                        fmt::format("the file and its headers have over {} tokens", kMaxTokens),
                        "move host code and data to a .cpp file");
    }
    tokens_left_ -= tokens.size();
    if (is_undecoded(sources_.text(source))) {
      reporter_.abandon("syntax", {source, 0},
                        "this file is binary, or UTF-16 with no byte-order mark or with damage",
                        "save it as UTF-8");
    }
    if (lexed.open_comment) {
      reporter_.report("unterminated-comment", *lexed.open_comment, "this comment never ends",
                       "close it with '*/'");
    }
    return files.back();
  }

  void predefine(std::string path, std::string text, Origin origin) {
    const uint32_t source = sources_.add(std::move(path), std::move(text));
    const Tokens tokens = lex(sources_.text(source), source, sources_).tokens;
    for (size_t at = 0; at < tokens.size();) {
      const TokenSpan line = run_at(tokens, at);
      if (line.size() > 1 && has_macro_name(line)) define(line.subspan(2), origin);
      at += line.size();
    }
  }

  void define(TokenSpan line, Origin origin) {
    macros_.define(line);
    const bool is_ours = line.front().is("__FRESHET__") || trail_.is_for_kernels_only();
    trail_.note_definition(line, is_ours ? Origin::KernelsOnly : origin);
  }

  // Follows the main file's brackets, to know where a declaration could stand.
  void pass(const Token& token) {
    if (open_.size() > 1) return;
    nesting_ += token.nesting();
    is_between_declarations_ = nesting_ == 0 && token.is_any({";", "}"});
  }

  Token next() {
    while (!open_.empty()) {
      const Tokens& tokens = file().tokens;
      size_t& at = open_.back().at;
      if (at == tokens.size()) {
        close_file();
        continue;
      }
      if (!starts_directive(tokens[at]) && is_active()) {
        open_.back().has_active_text = true;
        Token token = tokens[at++];
        token.packing = packings_.back();
        pass(token);
        return token;
      }
      const TokenSpan run = run_at(tokens, at);
      at += run.size();
      if (!starts_directive(run.front())) {
        file().skipped.push_back(run);
      } else if (run.size() > 1) {
        directive(run);
      }
    }
    return {};
  }

  // `pack(2)`, `pack()`, `pack(push)`, `pack(push, 2)` or `pack(pop)`.
  void pack(TokenSpan line) {
    const Token& first = token_at(line, 4);
    if (first.is("push")) packings_.push_back(packings_.back());
    if (first.is("pop") && packings_.size() > 1) packings_.pop_back();
    if (first.is(")")) packings_.back() = 0;
    for (const Token& token : line) {
      if (token.kind != TokenKind::Number) continue;
      // No type is aligned to more than 8.
      packings_.back() = token.is_any({"1", "2", "4"}) ? token.text.front() - '0' : 0;
    }
  }

  void choose_dialect(TokenSpan line) {
    const bool has_name = token_at(line, 3).is("dialect");
    if (const auto dialect = dialect_named(has_name ? spell(line.subspan(4)) : "")) {
      result_.dialect = *dialect;
      return;
    }
    reporter_.report("bad-directive", line[2].location, "unknown pragma",
                     "write '#pragma freshet dialect', then freshet, brook+ or brookgpu");
  }

  void close_file() {
    if (!conditionals().empty()) {
      reporter_.report("unbalanced-conditional", conditionals().back().location,
                       "this conditional never ends", "add #endif");
    }
    if (open_.back().has_active_text) ++file().readings;
    open_.pop_back();
  }

  // `line` starts with the '#' and the directive's name.
  void directive(TokenSpan line) {
    const Token& name = line[1];
    if (open_.size() == 1 && conditionals().empty() && is_between_declarations_)
      trail_.note_checkpoint(line.front().location);
    if (name.is_any({"if", "ifdef", "ifndef"})) {
      trail_.begin_conditional(name.location);
      const bool is_guess = !conditionals().empty() && conditionals().back().is_guess;
      conditionals().push_back(
          {.location = name.location, .is_settled = !is_active(), .is_guess = is_guess});
      enter_branch(line);
    } else if (name.is_any({"elif", "elifdef", "elifndef", "else", "endif"})) {
      continue_conditional(line);
    } else if (is_active()) {
      open_.back().has_active_text = true;
      obey(line);
    } else if (name.is("define") && line.size() > 2) {
      trail_.note_skipped_definition(line[2]);
    }
  }

  void obey(TokenSpan line) {
    const Token& name = line[1];
    if (name.is("define")) {
      if (has_macro_name(line)) define(line.subspan(2), Origin::File);
    } else if (name.is("undef")) {
      if (!has_macro_name(line)) return;
      macros_.undefine(line[2].text);
      trail_.note_removal(line[2].text);
    } else if (name.is("include")) {
      include(line);
    } else if (name.is("line") || name.kind == TokenKind::Number) {
      renumber(line);
    } else if (name.is("pragma")) {
      if (token_at(line, 2).is("once")) read_once_.insert(&file());
      if (token_at(line, 2).is("pack")) pack(line);
      if (token_at(line, 2).is("freshet")) choose_dialect(line);
    } else if (name.is("error")) {
      if (!is_guessing()) reporter_.report("error-directive", name.location, spell(line));
    } else if (!name.is_any({"warning", "include_next", "import", "ident"}) && !is_guessing()) {
      static constexpr auto kNames = std::to_array<std::string_view>(
          {"define", "undef", "include", "ifdef", "ifndef", "elif", "else", "endif", "pragma"});
      reporter_.report("bad-directive", name.location,
                       fmt::format("unknown directive '#{}'", name.text),
                       suggest(name.text, kNames));
    }
  }

  bool has_macro_name(TokenSpan line) {
    if (token_at(line, 2).is_word()) return true;
    reporter_.report("bad-directive", line[1].location,
                     fmt::format("#{} needs the name of a macro", line[1].text));
    return false;
  }

  void continue_conditional(TokenSpan line) {
    const Token& name = line[1];
    if (conditionals().empty()) {
      reporter_.report("unbalanced-conditional", name.location,
                       fmt::format("#{} without #if", name.text));
    } else if (name.is("endif")) {
      conditionals().pop_back();
      trail_.end_conditional(name.location);
    } else if (conditionals().back().has_else) {
      reporter_.report("unbalanced-conditional", name.location,
                       fmt::format("#{} after #else", name.text));
    } else {
      enter_branch(line);
    }
  }

  void enter_branch(TokenSpan line) {
    Conditional& conditional = conditionals().back();
    conditional.has_else = line[1].is("else");
    conditional.is_active = false;
    if (conditional.is_settled) return;
    reject_lookalikes(line, reporter_);
    const Tokens answered = with_headers_found(line);
    trail_.begin_test();
    const Condition condition = test(answered);
    trail_.end_test(answered, condition.holds);
    conditional.is_active = conditional.is_settled = condition.holds;
    for (const std::string_view name : condition.unknown_names) {
      conditional.is_guess |= has_unread_headers_ || name.starts_with('_');
    }
  }

  // `__has_include(...)` becomes 1 for a header that we can read. The host compiler knows the rest.
  Tokens with_headers_found(TokenSpan line) {
    Tokens answered;
    for (size_t at = 0; at < line.size(); at++) {
      Token& token = answered.emplace_back(line[at]);
      if (!token.is("__has_include") || !token_at(line, at + 1).is("(")) continue;
      const size_t end = skip_brackets(line, at + 1);
      if (end < at + 4 || !look_for(line.subspan(at + 2, end - at - 3))) continue;
      token.text = "1";
      token.kind = TokenKind::Number;
      at = end - 1;
    }
    return answered;
  }

  Condition test(TokenSpan line) {
    const Token& name = line[1];
    if (name.is("else")) return {true};
    if (name.is_any({"if", "elif"})) {
      return evaluate_condition(line.subspan(2), name.location, macros_, reporter_);
    }
    if (!has_macro_name(line)) return {};
    const bool is_negated = name.text.ends_with("ndef");
    if (macros_.is_defined(line[2].text)) return {!is_negated};
    return {is_negated, {line[2].text}};
  }

  void renumber(TokenSpan line) {
    const Tokens words = macros_.expand(line.subspan(line[1].is("line") ? 2 : 1));
    const std::string_view digits = token_at(words, 0).text;
    uint32_t number = 0;
    if (std::from_chars(digits.begin(), digits.end(), number).ec != std::errc()) {
      reporter_.report("bad-directive", line[1].location, "#line needs a line number");
      return;
    }
    const Location location = line.back().location;
    const bool has_path = token_at(words, 1).kind == TokenKind::String;
    const std::string_view path =
        has_path ? sources_.keep(line_marker_path(words[1])) : sources_.position(location).path;
    sources_.renumber(location, path, number);
  }

  void include(TokenSpan line) {
    if (const std::optional<std::string> name = library_file_in(line))
      return include_library(*name, line[2].location);
    const Tokens words = token_at(line, 2).is("<") ? Tokens(line.begin() + 2, line.end())
                                                   : macros_.expand(line.subspan(2));
    if (words.empty()) {
      reporter_.report("bad-directive", line[1].location, "#include needs the name of a file");
      return;
    }
    reject_lookalikes(TokenSpan(words).first(1), reporter_);
    const std::optional<uint32_t> header = look_for(words);
    if (!header) {
      has_unread_headers_ = true;
      return;
    }
    file().inclusions.push_back({{line.front().origin.begin, line.back().origin.end}, *header});
    trail_.note_inclusion(line.front().location, result_.files[*header].source);
    if (read_once_.contains(&result_.files[*header])) return;
    if (!entered_.insert(*header).second)
      spend_on_rereading(result_.files[*header].tokens.size(), words[0].location);
    if (open_.size() > kMaxIncludeDepth) abandon_includes(words[0].location);
    open_.push_back({&result_.files[*header]});
  }

  void spend_on_rereading(size_t tokens, Location location) {
    reread_tokens_ += tokens;
    if (reread_tokens_ > kMaxRereadTokens) abandon_includes(location);
  }

  [[noreturn]] void abandon_includes(Location location) {
    reporter_.abandon("include-limit", location, "headers include each other without end",
                      "give them include guards or #pragma once");
  }

  void include_library(const std::string& name, Location location) {
    const std::optional<std::string_view> text = library_text(name);
    if (!text) {
      reporter_.report("unknown-library", location,
                       fmt::format("the kernels' library has no file '{}'", name),
                       suggest(name, library_names()));
    } else if (library_read_.insert(name).second) {
      open_.push_back({&add_file(library_path(name), std::string(*text), library_)});
    }
  }

  // `words` start with a header's name.
  std::optional<uint32_t> look_for(TokenSpan words) {
    spend_on_rereading(kTokensForLookup, words[0].location);
    size_t length = 1;
    while (words[0].is("<") && length < words.size() && !words[length - 1].is(">")) length++;
    return find_header(spell(words.first(length)), sources_.path(file().source), false);
  }

  std::optional<uint32_t> find_header(const std::string& delimited, const std::string& includer,
                                      bool is_optional) {
    if (options_ == nullptr) return std::nullopt;
    for (const HeaderPlace& place : places_of_header(delimited, includer, *options_)) {
      if (!identify(place.path)) continue;
      std::string through = file().through;
      if (through.empty() && (is_optional || place.is_optional)) through = place.path;
      if (reading_.unread.contains(through)) break;
      if (const auto found = load_header(place.path, through)) return found;
    }
    return std::nullopt;
  }

  std::optional<uint32_t> load_header(const std::string& path, const std::string& through) {
    const std::optional<Identity> identity = identify(path);
    if (!identity) return std::nullopt;
    if (const auto known = known_files_.find(*identity); known != known_files_.end())
      return known->second;
    std::optional<std::string> text = read_file(path);
    if (!text || text->size() > kMaxFileBytes || text->starts_with(kGeneratedMark))
      return std::nullopt;
    add_file(path, std::move(*text), result_.files, through);
    return known_files_[*identity] = static_cast<uint32_t>(result_.files.size() - 1);
  }

  Reading reading_;
  const Options* options_ = reading_.options;
  Sources& sources_;
  Reporter& reporter_;
  Preprocessed& result_;
  MacroTrail& trail_ = result_.trail;
  Macros macros_;
  std::vector<OpenFile> open_;
  std::map<Identity, uint32_t> known_files_;
  std::set<uint32_t> entered_;
  std::set<const ReadFile*> read_once_;
  std::deque<ReadFile> library_;
  std::set<std::string> library_read_;
  std::vector<uint8_t> packings_ = {0};
  // Embedded source has its macros expanded, so it may be longer than what was accepted.
  size_t tokens_left_ = options_ != nullptr ? kMaxTokens : SIZE_MAX;
  size_t reread_tokens_ = 0;
  bool has_unread_headers_ = false;
  int64_t nesting_ = 0;
  bool is_between_declarations_ = true;
};

}  // namespace

void preprocess(Reading reading, Sources& sources, Reporter& reporter, Preprocessed& result) {
  Preprocessor(std::move(reading), sources, reporter, result).run();
}

TokenSpan run_at(TokenSpan tokens, size_t at) {
  const bool is_directive = starts_directive(tokens[at]);
  size_t end = at + 1;
  while (end < tokens.size() &&
         !(is_directive ? tokens[end].starts_line : starts_directive(tokens[end])))
    ++end;
  return tokens.subspan(at, end - at);
}

}  // namespace freshet::lang
