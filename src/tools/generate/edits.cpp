#include "tools/generate/edits.h"

#include <fmt/core.h>

#include <algorithm>

#include "tools/generate/host_tokens.h"

namespace freshet::tools {
namespace {

// A name, before which the output can be brought back to the column of the source.
struct Anchor {
  uint32_t offset;
  bool may_break;  // the line, with a #line directive
};

// A #line is lost where the compiler skips it, is not portable among a macro's arguments, and would
// undo one of the file's own.
std::vector<Anchor> find_anchors(const lang::HostFile& file) {
  const HostTokens host(file);
  std::vector<Anchor> anchors;
  auto directive = host.directives().begin();
  int conditions = 0;
  int parentheses = 0;
  bool is_renumbered = false;
  for (const lang::Token& token : host.code()) {
    const uint32_t offset = token.origin.begin;
    for (; directive != host.directives().end() && directive->front().origin.begin < offset;
         ++directive) {
      const lang::Token& name = lang::token_at(*directive, 1);
      conditions += int{name.is_any({"if", "ifdef", "ifndef"})} - int{name.is("endif")};
      is_renumbered |= name.is("line") || name.kind == lang::TokenKind::Number;
    }
    parentheses = std::max(0, parentheses + int{token.is("(")} - int{token.is(")")});
    const char before = offset > 0 ? file.text[offset - 1] : ' ';
    const bool is_suffix = before == '"' || before == '\'';  // as in "text"sv
    if (token.is_word() && !is_suffix)
      anchors.push_back({offset, conditions == 0 && parentheses == 0 && !is_renumbered});
  }
  return anchors;
}

size_t column_after(std::string_view text) { return text.size() - (text.rfind('\n') + 1); }

class Editor {
 public:
  explicit Editor(const lang::HostFile& file) : text_(file.text), anchors_(find_anchors(file)) {}

  std::string apply(const std::vector<Edit>& edits) {
    for (const auto& [range, replacement] : edits) {
      if (range.begin < done_) continue;
      keep_aligned(range.begin);
      result_ += replacement;
      result_.append(pass(range.end), '\n');
    }
    keep_aligned(text_.size());
    // The second newline ends a last line that ends in a backslash.
    return result_ + "\n\n";
  }

 private:
  // Returns how many lines end on the way.
  size_t pass(size_t end) {
    const size_t lines = std::ranges::count(text_.substr(done_, end - done_), '\n');
    line_ += lines;
    done_ = end;
    return lines;
  }

  void keep(size_t end) {
    result_ += text_.substr(done_, end - done_);
    pass(end);
  }

  void keep_aligned(size_t end) {
    const size_t line_end = std::min(text_.find('\n', done_), end);
    for (auto anchor = std::ranges::lower_bound(anchors_, done_, {}, &Anchor::offset);
         anchor != anchors_.end() && anchor->offset < line_end; ++anchor) {
      keep(anchor->offset);
      if (align(*anchor)) break;
    }
    keep(end);
  }

  bool align(const Anchor& anchor) {
    const size_t wanted = column_after(text_.substr(0, anchor.offset));
    if (column_after(result_) > wanted) {
      if (!anchor.may_break) return false;
      result_ += fmt::format("\n#line {}\n", line_);
    }
    result_.append(wanted - column_after(result_), ' ');
    return true;
  }

  std::string_view text_;
  std::vector<Anchor> anchors_;
  std::string result_;
  size_t done_ = 0;
  size_t line_ = 1;
};

}  // namespace

std::string apply_edits(const lang::HostFile& file, std::vector<Edit> edits) {
  std::ranges::stable_sort(edits, {}, [](const Edit& edit) { return edit.range.begin; });
  return Editor(file).apply(edits);
}

}  // namespace freshet::tools
