#include "tools/generate/host_code.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <iterator>
#include <optional>
#include <utility>

#include "tools/generate/agreement.h"
#include "tools/generate/edits.h"
#include "tools/generate/error.h"
#include "tools/generate/files.h"
#include "tools/generate/old_habits.h"
#include "tools/generate/spelling.h"

namespace freshet::tools {
namespace {

using lang::ByteRange;
using lang::HostFile;

// The first line that starts with `directive`, which is given without spaces.
std::optional<ByteRange> find_directive(const std::string& text, std::string_view directive) {
  for (size_t begin = 0, end = 0; begin < text.size(); begin = end + 1) {
    end = std::min(text.find('\n', begin), text.size());
    size_t matched = 0;
    for (size_t i = begin; i < end; i++) {
      if (std::isblank(static_cast<unsigned char>(text[i]))) continue;
      if (text[i] != directive[matched]) break;
      if (++matched == directive.size()) {
        return ByteRange{static_cast<uint32_t>(begin), static_cast<uint32_t>(i + 1)};
      }
    }
  }
  return std::nullopt;
}

bool has_include_guard(const std::string& text) {
  return find_directive(text, "#pragmaonce") || find_directive(text, "#ifndef") ||
         find_directive(text, "#if!defined");
}

std::string line_marker(size_t line, const std::string& path) {
  return fmt::format("#line {} {}\n", line, string_literal(path));
}

// `a<h, w>` becomes `a = create<T>(h, w)`. The extents and an iterator's bounds stay where they
// are, as the user wrote them.
void rewrite_declarator(const lang::StreamDeclaration& declaration,
                        const lang::HostDeclarator& declarator, std::vector<Edit>& edits) {
  const std::string name = std::string(declarator.pointer_depth, '*') + declarator.name;
  if (declaration.is_parameter || declaration.qualifiers.find("extern") != std::string::npos ||
      declarator.pointer_depth > 0 || declarator.extents.empty()) {
    edits.push_back({declarator.range, name});
    return;
  }
  const ByteRange before{declarator.range.begin, declarator.extents.front().begin};
  const uint32_t after = declarator.extents.back().end;
  if (declaration.is_iterator) {
    edits.push_back(
        {before, fmt::format("{} = ::brook::detail::iterator<{}>(::brook::detail::shape(", name,
                             host_element(declaration.element))});
    edits.push_back({{after, declarator.bounds.begin}, "), "});
  } else {
    edits.push_back({before, fmt::format("{} = ::brook::stream::create<{}>(", name,
                                         host_element(declaration.element))});
    edits.push_back({{after, declarator.range.end}, ")"});
  }
}

// A list that mixes streams with other variables is split into a declaration for each run.
void rewrite_declaration(const lang::StreamDeclaration& declaration, Dialect dialect,
                         std::vector<Edit>& edits) {
  const std::string handle = dialect == Dialect::BrookGpu
                                 ? "::brook::stream"
                                 : "::brook::Stream<" + host_element(declaration.element) + ">";
  const lang::HostDeclarator* previous = nullptr;
  for (const lang::HostDeclarator& declarator : declaration.declarators) {
    if (!previous || previous->is_stream != declarator.is_stream) {
      edits.push_back(
          {{previous ? previous->range.end : declaration.range.begin, declarator.range.begin},
           fmt::format("{}{} {} ", previous ? "; " : "", declaration.qualifiers,
                       declarator.is_stream ? handle : host_element(declaration.element))});
    }
    if (declarator.is_stream) rewrite_declarator(declaration, declarator, edits);
    previous = &declarator;
  }
}

class Rewriter {
 public:
  Rewriter(const lang::Translation& translation, bool has_c_linkage)
      : translation_(translation),
        has_c_linkage_(has_c_linkage),
        files_(translation.files),
        is_plain_(find_plain_headers(translation)),
        is_open_(files_.size()),
        pastes_(files_.size()) {}

  std::string rewrite(uint32_t index) {
    if (is_open_[index] || !may_paste(index)) return "";
    is_open_[index] = true;
    const HostFile& file = files_[index];
    std::vector<Edit> edits;
    if (index == 0) add_checkpoints(edits);
    for (const ByteRange& kernel : file.kernels) edits.push_back({kernel, ""});
    for (const auto& definition : file.structs) edits.push_back({definition.range, ""});
    for (const auto& declaration : file.streams) {
      rewrite_declaration(declaration, translation_.dialect, edits);
    }
    add_inclusions(file, edits);
    const auto once = find_directive(file.text, "#pragmaonce");
    if (once) edits.push_back({*once, ""});
    std::ranges::move(old_habit_edits(file, translation_, has_c_linkage_),
                      std::back_inserter(edits));
    is_open_[index] = false;

    const std::string text = line_marker(1, file.path) + apply_edits(file, std::move(edits));
    return once ? guarded(guard_macro("ONCE", file.path), text) : text;
  }

 private:
  // A guarded header is pasted again in case the host compiler skips the earlier copies. Unchecked,
  // that would grow exponentially where headers include each other.
  bool may_paste(uint32_t index) {
    constexpr size_t kPastesForReading = 32;
    return ++pastes_[index] <= kPastesForReading * std::max(files_[index].readings, 1U);
  }

  void add_checkpoints(std::vector<Edit>& edits) const {
    for (const lang::Checkpoint& checkpoint : translation_.assumptions.checkpoints) {
      // The second newline ends a line that ends in a backslash.
      edits.push_back({{checkpoint.offset, checkpoint.offset},
                       "\n\n" + confirm_assumptions(checkpoint) +
                           line_marker(checkpoint.line.number, checkpoint.line.path)});
    }
  }

  void add_inclusions(const HostFile& includer, std::vector<Edit>& edits) {
    size_t line = 1;
    auto counted = includer.text.begin();
    for (const auto& [range, file] : includer.inclusions) {
      const auto start = includer.text.begin() + range.begin;
      line += std::count(std::exchange(counted, start), start, '\n');
      edits.push_back({range, is_plain_[file]
                                  ? include_directive(files_[file].path)
                                  : "\n" + rewrite(file) + line_marker(line, includer.path)});
    }
  }

  const lang::Translation& translation_;
  bool has_c_linkage_;
  const std::vector<HostFile>& files_;
  std::vector<bool> is_plain_;
  std::vector<bool> is_open_;
  std::vector<size_t> pastes_;
};

}  // namespace

std::vector<bool> find_plain_headers(const lang::Translation& translation) {
  const auto& files = translation.files;
  std::vector<bool> is_plain(files.size());
  for (size_t i = 1; i < files.size(); i++) {
    const HostFile& file = files[i];
    // The generated header includes one with structs early, before any of the program's macros.
    const bool stands_alone = has_include_guard(file.text) && !file.leans_on_includer;
    is_plain[i] = file.kernels.empty() && file.streams.empty() && !file.is_retyped &&
                  (file.structs.empty() || stands_alone);
  }
  for (bool changed = true; changed;) {
    changed = false;
    for (size_t i = 1; i < files.size(); i++) {
      for (const lang::Inclusion& inclusion : files[i].inclusions) {
        if (is_plain[i] && !is_plain[inclusion.file]) {
          is_plain[i] = false;
          changed = true;
        }
      }
    }
  }
  return is_plain;
}

std::string include_directive(const std::string& path) {
  const std::string absolute = absolute_path(path);
  if (absolute.find('"') == std::string::npos) return "#include \"" + absolute + '"';
  if (absolute.find('>') == std::string::npos) return "#include <" + absolute + '>';
  throw Error("C++ cannot include a path with both \" and > in it: " + absolute);
}

std::string host_code(const lang::Translation& translation, bool has_c_linkage) {
  return Rewriter(translation, has_c_linkage).rewrite(0);
}

}  // namespace freshet::tools
