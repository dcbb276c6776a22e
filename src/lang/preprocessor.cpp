#include "lang/preprocessor.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <charconv>
#include <set>

#include "lang/condition.h"
#include "lang/lexer.h"
#include "lang/library.h"

namespace freshet::lang {
namespace {

constexpr size_t kMaxIncludeDepth = 200;
constexpr size_t kMaxRereadTokens = 4'000'000;

// What the host compiler predefines, and the constants of the system headers that are never read.
constexpr std::string_view kPredefined = R"(
#define __FRESHET__ 1
#define __cplusplus 201703L
#define __STDC__ 1
#define __GNUC__ 12
#define __linux__ 1
#define __unix__ 1
#define __LP64__ 1
#define CHAR_BIT 8
#define SCHAR_MIN (-128)
#define SCHAR_MAX 127
#define UCHAR_MAX 255
#define SHRT_MIN (-32768)
#define SHRT_MAX 32767
#define USHRT_MAX 65535
#define INT_MIN (-2147483647 - 1)
#define INT_MAX 2147483647
#define UINT_MAX 4294967295u
#define LLONG_MIN (-9223372036854775807ll - 1)
#define LLONG_MAX 9223372036854775807ll
#define ULLONG_MAX 18446744073709551615ull
#define LONG_MIN LLONG_MIN
#define LONG_MAX LLONG_MAX
#define ULONG_MAX ULLONG_MAX
#define INT8_MIN SCHAR_MIN
#define INT8_MAX SCHAR_MAX
#define UINT8_MAX UCHAR_MAX
#define INT16_MIN SHRT_MIN
#define INT16_MAX SHRT_MAX
#define UINT16_MAX USHRT_MAX
#define INT32_MIN INT_MIN
#define INT32_MAX INT_MAX
#define UINT32_MAX UINT_MAX
#define INT64_MIN LLONG_MIN
#define INT64_MAX LLONG_MAX
#define UINT64_MAX ULLONG_MAX
#define SIZE_MAX ULLONG_MAX
#define FLT_MIN 0x1p-126f
#define FLT_MAX 0x1.fffffep127f
#define FLT_EPSILON 0x1p-23f
#define DBL_MIN 0x1p-1022l
#define DBL_MAX 0x1.fffffffffffffp1023l
#define DBL_EPSILON 0x1p-52l
#define INFINITY (1.0f / 0.0f)
#define NAN (0.0f / 0.0f)
#define M_E 2.718281828459045235
#define M_LN2 0.693147180559945309
#define M_LN10 2.302585092994045684
#define M_PI 3.141592653589793238
#define M_PI_2 1.570796326794896619
#define M_PI_4 0.785398163397448310
#define M_SQRT2 1.414213562373095049
#define M_SQRT1_2 0.707106781186547524
)";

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
  Preprocessor(const Options* options, Sources& sources, Reporter& reporter, Preprocessed& result)
      : options_(options),
        sources_(sources),
        reporter_(reporter),
        result_(result),
        macros_(sources, reporter) {}

  void run(uint32_t main_file) {
    if (const auto identity = identify(sources_.path(main_file))) known_files_[*identity] = 0;
    open_.push_back({&add_file(main_file, result_.files)});
    predefine("<built in>", std::string(kPredefined));
    if (options_ != nullptr) predefine("<command line>", command_line_text(options_->defines));
    result_.tokens = macros_.expand([this] { return next(); });
    result_.defines_ndebug = macros_.is_defined("NDEBUG");
  }

 private:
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

  ReadFile& add_file(uint32_t source, std::deque<ReadFile>& files) {
    Lexed lexed = lex(sources_.text(source), source, sources_);
    files.push_back({source, std::move(lexed.tokens)});
    if (std::string_view(sources_.text(source)).substr(0, 4).find('\0') != std::string_view::npos) {
      reporter_.abandon("syntax", {source, 0},
                        "this file is binary, UTF-32, or UTF-16 without a byte-order mark",
                        "save it as UTF-8");
    }
    if (lexed.open_comment) {
      reporter_.report("unterminated-comment", *lexed.open_comment, "this comment never ends",
                       "close it with '*/'");
    }
    return files.back();
  }

  void predefine(std::string path, std::string text) {
    const uint32_t source = sources_.add(std::move(path), std::move(text));
    const Tokens tokens = lex(sources_.text(source), source, sources_).tokens;
    for (size_t at = 0; at < tokens.size();) {
      const TokenSpan line = run_at(tokens, at);
      if (line.size() > 1 && has_macro_name(line)) macros_.define(line.subspan(2));
      at += line.size();
    }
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
        Token token = tokens[at++];
        token.packing = packings_.back();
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

  void close_file() {
    if (!conditionals().empty()) {
      reporter_.report("unbalanced-conditional", conditionals().back().location,
                       "this conditional never ends", "add #endif");
    }
    open_.pop_back();
  }

  // `line` starts with the '#' and the directive's name.
  void directive(TokenSpan line) {
    const Token& name = line[1];
    if (name.is_any({"if", "ifdef", "ifndef"})) {
      const bool is_guess = !conditionals().empty() && conditionals().back().is_guess;
      conditionals().push_back(
          {.location = name.location, .is_settled = !is_active(), .is_guess = is_guess});
      enter_branch(line);
    } else if (name.is_any({"elif", "elifdef", "elifndef", "else", "endif"})) {
      continue_conditional(line);
    } else if (is_active()) {
      obey(line);
    }
  }

  void obey(TokenSpan line) {
    const Token& name = line[1];
    if (name.is("define")) {
      if (has_macro_name(line)) macros_.define(line.subspan(2));
    } else if (name.is("undef")) {
      if (has_macro_name(line)) macros_.undefine(line[2].text);
    } else if (name.is("include")) {
      include(line);
    } else if (name.is("line") || name.kind == TokenKind::Number) {
      renumber(line);
    } else if (name.is("pragma")) {
      if (token_at(line, 2).is("once")) read_once_.insert(&file());
      if (token_at(line, 2).is("pack")) pack(line);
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
    const Condition condition = test(line);
    conditional.is_active = conditional.is_settled = condition.holds;
    for (const std::string_view name : condition.unknown_names) {
      conditional.is_guess |= has_unread_headers_ || name.starts_with('_');
    }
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
    sources_.renumber(
        location,
        has_path ? line_marker_path(words[1]) : std::string(sources_.position(location).path),
        number);
  }

  void include(TokenSpan line) {
    if (const std::optional<std::string> name = library_file_in(line))
      return include_library(*name, line[2].location);
    const Tokens words =
        token_at(line, 2).is("<") ? Tokens{line[2]} : macros_.expand(line.subspan(2));
    if (words.empty()) {
      reporter_.report("bad-directive", line[1].location, "#include needs the name of a file");
      return;
    }
    const std::optional<uint32_t> header = words[0].kind == TokenKind::String
                                               ? find_header(std::string(unquoted(words[0])))
                                               : std::nullopt;
    if (!header) {
      has_unread_headers_ = true;
      return;
    }
    file().inclusions.push_back({{line.front().origin.begin, line.back().origin.end}, *header});
    if (read_once_.contains(&result_.files[*header])) return;
    if (!entered_.insert(*header).second)
      reread_tokens_ += result_.files[*header].tokens.size() + 1;
    if (open_.size() > kMaxIncludeDepth || reread_tokens_ > kMaxRereadTokens) {
      reporter_.abandon("include-limit", words[0].location,
                        "headers include each other without end",
                        "give them include guards or #pragma once");
    }
    open_.push_back({&result_.files[*header]});
  }

  void include_library(const std::string& name, Location location) {
    const std::optional<std::string_view> text = library_text(name);
    if (!text) {
      reporter_.report("unknown-library", location,
                       fmt::format("the kernels' library has no file '{}'", name),
                       suggest(name, library_names()));
    } else if (library_read_.insert(name).second) {
      open_.push_back({&add_file(sources_.add(library_path(name), std::string(*text)), library_)});
    }
  }

  std::optional<uint32_t> find_header(std::string name) {
    std::ranges::replace(name, '\\', '/');
    // The runtime's own headers are host code.
    if (options_ == nullptr || name.starts_with("brook/") || name.starts_with("freshet/"))
      return {};
    if (name.starts_with('/')) return load_header(name);
    const std::string& includer = sources_.path(file().source);
    if (const auto beside = load_header(includer.substr(0, includer.rfind('/') + 1) + name))
      return beside;
    for (const std::string& folder : options_->include_dirs) {
      if (const auto found = load_header(fmt::format("{}/{}", folder, name))) return found;
    }
    return std::nullopt;
  }

  std::optional<uint32_t> load_header(const std::string& path) {
    const std::optional<Identity> identity = identify(path);
    if (!identity) return std::nullopt;
    if (const auto known = known_files_.find(*identity); known != known_files_.end())
      return known->second;
    std::optional<std::string> text = read_file(path);
    if (!text || text->size() > kMaxFileBytes || text->starts_with(kGeneratedMark))
      return std::nullopt;
    add_file(sources_.add(path, std::move(*text)), result_.files);
    return known_files_[*identity] = static_cast<uint32_t>(result_.files.size() - 1);
  }

  const Options* options_;
  Sources& sources_;
  Reporter& reporter_;
  Preprocessed& result_;
  Macros macros_;
  std::vector<OpenFile> open_;
  std::map<Identity, uint32_t> known_files_;
  std::set<uint32_t> entered_;
  std::set<const ReadFile*> read_once_;
  std::deque<ReadFile> library_;
  std::set<std::string> library_read_;
  std::vector<uint8_t> packings_ = {0};
  size_t reread_tokens_ = 0;
  bool has_unread_headers_ = false;
};

}  // namespace

void preprocess(uint32_t main_file, const Options* options, Sources& sources, Reporter& reporter,
                Preprocessed& result) {
  Preprocessor(options, sources, reporter, result).run(main_file);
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
