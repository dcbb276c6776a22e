#include "lang/host_scan.h"

#include <utility>

#include "lang/library.h"
#include "lang/stream_finder.h"

namespace freshet::lang {
namespace {

using Ranges = std::vector<ByteRange>;

ByteRange range_of(TokenSpan tokens) {
  return {tokens.front().origin.begin, tokens.back().origin.end};
}

// `ranges` are in order and apart.
bool covers(const Ranges& ranges, uint32_t offset) {
  const auto range = std::ranges::upper_bound(ranges, offset, {}, &ByteRange::end);
  return range != ranges.end() && range->begin <= offset;
}

Ranges merged(Ranges ranges) {
  std::ranges::sort(ranges, {}, &ByteRange::begin);
  Ranges result;
  for (const ByteRange range : ranges) {
    if (!result.empty() && range.begin < result.back().end) {
      result.back().end = std::max(result.back().end, range.end);
    } else {
      result.push_back(range);
    }
  }
  return result;
}

// Where no condition let them in, kernels are found as written.
void add_skipped_kernels(TokenSpan run, Ranges& ranges) {
  for (size_t at = 0; at < run.size();) {
    const bool may_start = at == 0 || run[at - 1].is_any({";", "{", "}"});
    const std::optional<Item> kernel = may_start ? kernel_at(run, at) : std::nullopt;
    if (kernel) ranges.push_back(range_of(kernel->tokens));
    at += kernel ? kernel->tokens.size() : 1;
  }
}

Ranges kernel_ranges(const ReadFile& file, const Outline& outline) {
  Ranges ranges;
  for (const Item& item : outline.items) {
    if (!item.is_kernel || item.tokens.front().location.file != file.source) continue;
    ByteRange range = item.tokens.front().origin;
    for (const Token& token : item.tokens) {
      if (token.location.file == file.source) range.end = std::max(range.end, token.origin.end);
    }
    ranges.push_back(range);
  }
  // A kernel in a skipped branch may have conditionals of its own, so neighbouring runs are joined.
  Tokens joined;
  const Token* joined_end = nullptr;
  for (const TokenSpan run : file.skipped) {
    const Token* next = joined_end;
    while (next != nullptr && next < run.data() && starts_directive(*next)) {
      next += run_at(file.tokens, next - file.tokens.data()).size();
    }
    if (next != run.data()) add_skipped_kernels(std::exchange(joined, {}), ranges);
    joined.insert(joined.end(), run.begin(), run.end());
    joined_end = run.data() + run.size();
  }
  add_skipped_kernels(joined, ranges);
  return merged(std::move(ranges));
}

void check_macros_are_unmixed(const ReadFile& file, const Outline& outline, const Ranges& kernels,
                              Reporter& reporter) {
  for (const Item& item : outline.items) {
    const Token& last = item.tokens.back();
    if (item.is_kernel || !item.has_body || last.location.file != file.source) continue;
    if (covers(kernels, last.origin.begin)) {
      reporter.report("mixed-macro", last.location,
                      "this macro makes both a kernel and a host function",
                      "split it into one macro for each");
    }
  }
}

// A stream declared in a macro can be rewritten in place, if it lies on one line.
void add_macro_streams(TokenSpan define, HostFile& host, Reporter& reporter) {
  const bool has_params = token_at(define, 3).is("(") && !define[3].follows_space;
  const size_t body = std::min(define.size(), has_params ? skip_brackets(define, 3) : 3);
  for (StreamDeclaration& stream : find_streams(define.subspan(body), reporter)) {
    const auto text = std::string_view(host.text).substr(stream.range.begin,
                                                         stream.range.end - stream.range.begin);
    if (!stream.is_parameter && text.find('\n') == std::string_view::npos)
      host.streams.push_back(std::move(stream));
  }
}

}  // namespace

HostFile scan_host_file(const ReadFile& file, const Outline& outline, const Sources& sources,
                        Reporter& reporter) {
  HostFile host{sources.path(file.source), sources.text(file.source)};
  host.readings = file.readings;
  host.is_retyped = file.is_retyped;
  const Ranges kernels = kernel_ranges(file, outline);
  check_macros_are_unmixed(file, outline, kernels, reporter);

  Tokens host_tokens;
  for (size_t at = 0; at < file.tokens.size();) {
    const TokenSpan run = run_at(file.tokens, at);
    at += run.size();
    if (starts_directive(run.front())) {
      // What a kernel includes is part of it.
      const bool is_cut =
          token_at(run, 1).is("include") && covers(kernels, run.front().origin.begin);
      if (is_cut || library_file_in(run)) host.kernels.push_back(range_of(run));
      if (token_at(run, 1).is("define")) add_macro_streams(run, host, reporter);
      continue;
    }
    bool was_in_kernel = false;
    for (const Token& token : run) {
      const bool in_kernel = covers(kernels, token.origin.begin);
      if (!in_kernel) host_tokens.push_back(token);
      if (in_kernel && !was_in_kernel) host.kernels.push_back(token.origin);
      if (in_kernel) host.kernels.back().end = token.origin.end;
      was_in_kernel = in_kernel;
    }
  }

  std::ranges::move(find_streams(host_tokens, reporter), std::back_inserter(host.streams));
  std::ranges::sort(host.streams, {},
                    [](const StreamDeclaration& stream) { return stream.range.begin; });
  std::map<uint32_t, Inclusion> inclusions;
  for (const Inclusion& inclusion : file.inclusions) {
    if (!covers(kernels, inclusion.range.begin))
      inclusions.emplace(inclusion.range.begin, inclusion);
  }
  for (const auto& [offset, inclusion] : inclusions) host.inclusions.push_back(inclusion);
  return host;
}

}  // namespace freshet::lang
