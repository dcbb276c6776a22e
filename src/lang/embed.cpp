#include "lang/embed.h"

#include <fmt/core.h>

#include <set>

#include "lang/predefined.h"

namespace freshet::lang {
namespace {

constexpr uint32_t kMaxBlankLines = 8;
constexpr size_t kMaxPadding = 200;

class Writer {
 public:
  explicit Writer(const Sources& sources) : sources_(sources) {}

  void write(const Token& token) {
    const Position position = sources_.position(token.location);
    move_to_line(position);
    const size_t column = text_.size() - line_start_ + 1;
    // Only tokens that were written side by side may touch.
    const bool is_written =
        token.origin.end - token.origin.begin == token.text.size() &&
        sources_.text(token.location.file).data() + token.origin.begin == token.text.data();
    const bool may_touch = column == 1 || (is_written && token.text.data() == written_end_);
    const size_t gap = position.column > column ? position.column - column : 0;
    text_.append(std::clamp<size_t>(gap, may_touch ? 0 : 1, kMaxPadding), ' ');
    text_ += token.text;
    written_end_ = is_written ? token.text.data() + token.text.size() : nullptr;
  }

  std::string finish() { return text_.empty() ? text_ : text_ + '\n'; }

 private:
  void move_to_line(const Position& position) {
    const bool is_same_file =
        !text_.empty() && (position.path.data() == path_.data() || position.path == path_);
    const bool is_near = is_same_file && position.line - line_ <= kMaxBlankLines;
    if (is_near && position.line == line_) return;
    if (is_near) {
      text_.append(position.line - line_, '\n');
    } else if (is_same_file) {
      text_ += fmt::format("\n#line {}\n", position.line);
    } else {
      text_ += fmt::format("{}#line {} {}\n", text_.empty() ? "" : "\n", position.line,
                           quote(position.path));
    }
    path_ = position.path;
    line_ = position.line;
    line_start_ = text_.size();
  }

  const Sources& sources_;
  std::string text_;
  std::string_view path_;
  uint32_t line_ = 0;
  size_t line_start_ = 0;
  const char* written_end_ = nullptr;
};

}  // namespace

std::string embed(std::span<const TokenSpan> runs, const Sources& sources) {
  Writer writer(sources);
  std::set<std::string_view> reused;
  std::string undefs;
  for (const TokenSpan run : runs) {
    for (const Token& token : run) {
      writer.write(token);
      // The program took this name for itself, so it must not be a macro next time either.
      if (token.is_word() && is_predefined(token.text) && reused.insert(token.text).second)
        undefs += fmt::format("#undef {}\n", token.text);
    }
  }
  return undefs + writer.finish();
}

}  // namespace freshet::lang
