// The order of the front end's stages.
#include "lang/translate.h"

#include <fmt/core.h>

#include "lang/call_graph.h"
#include "lang/embed.h"
#include "lang/host_interface.h"
#include "lang/host_scan.h"
#include "lang/load.h"

namespace freshet::lang {
namespace {

struct Compilation {
  // Throws Abandoned.
  void parse(Reading reading) {
    preprocess(std::move(reading), module->sources, reporter, preprocessed);
    // After a mistake in a directive, the tokens are not what the user meant.
    if (reporter.error_count() > 0) throw Abandoned();
    module->dialect = preprocessed.dialect;
    outline = outline_of(preprocessed.tokens);
    file_scope.parse_kernels(!preprocessed.defines_ndebug);
  }

  std::vector<TokenSpan> used_text() const {
    std::vector<TokenSpan> runs;
    for (const Item* item : file_scope.used_items()) runs.push_back(item->tokens);
    return runs;
  }

  std::string embedded_source() const {
    std::string text = preprocessed.defines_ndebug ? "#define NDEBUG\n" : "";
    if (is_old(module->dialect))
      text += fmt::format("#pragma freshet dialect {}\n", name_of(module->dialect));
    return text + embed(used_text(), module->sources);
  }

  std::shared_ptr<Module> module = std::make_shared<Module>();
  Reporter reporter{module->sources};
  Preprocessed preprocessed;
  Outline outline;
  FileScope file_scope{outline, *module, reporter};
};

std::shared_ptr<const Module> compile(std::string_view source, std::string_view entry) {
  Compilation compilation;
  try {
    compilation.parse({std::string(source), "<source>"});
    if (!entry.empty()) compilation.file_scope.kernels().add_entry(entry);
    check_call_graph(*compilation.module, compilation.reporter);
  } catch (const Abandoned&) {
    throw CompileError(render(compilation.reporter.take()));
  }
  if (compilation.reporter.error_count() > 0)
    throw CompileError(render(compilation.reporter.take()));
  return compilation.module;
}

// One that may be the user's settings, or another project's C++ that is beyond us.
struct OptionalHeader {
  std::string path;
  bool brings_kernels = false;
  bool brings_errors = false;  // other than in what the kernels use
};

// A translation with some of the optional headers.
struct Attempt {
  explicit Attempt(Reading reading) {
    Compilation compilation;
    const Sources& sources = compilation.module->sources;
    const std::deque<ReadFile>& files = compilation.preprocessed.files;
    bool has_faulty_kernels = false;
    try {
      compilation.parse(std::move(reading));
      check_call_graph(*compilation.module, compilation.reporter);
      has_faulty_kernels = compilation.reporter.error_count() > 0;
      for (const ReadFile& file : files) {
        translation.files.push_back(
            scan_host_file(file, compilation.outline, sources, compilation.reporter));
      }
    } catch (const Abandoned&) {
      translation.files.clear();
      for (const ReadFile& file : files) translation.files.push_back({sources.path(file.source)});
    }
    translation.diagnostics = compilation.reporter.take();
    translation.dialect = compilation.preprocessed.dialect;
    for (size_t i = 0; i < files.size(); i++)
      note_header(files[i].through, translation.files[i], !has_faulty_kernels);
    if (translation.ok()) complete(compilation);
  }

  void note_header(const std::string& through, const HostFile& file, bool may_blame) {
    if (through.empty()) return;
    auto header = std::ranges::find(headers, through, &OptionalHeader::path);
    if (header == headers.end()) header = headers.insert(header, {through});
    header->brings_kernels |= !file.kernels.empty();
    header->brings_errors |=
        may_blame && std::ranges::any_of(translation.diagnostics, [&](const auto& found) {
          return found.severity == Severity::Error && found.file == file.path;
        });
  }

  void complete(Compilation& compilation) {
    const Preprocessed& preprocessed = compilation.preprocessed;
    kernels_text = compilation.embedded_source();
    describe_kernels(compilation.file_scope, compilation.outline, preprocessed, translation);
    translation.embedded_source = compilation.embedded_source();
    translation.module = compilation.module;
    auto [assumptions, leaning_headers] =
        preprocessed.trail.findings(compilation.used_text(), compilation.module->sources);
    translation.assumptions = std::move(assumptions);
    for (size_t i = 0; i < translation.files.size(); i++)
      translation.files[i].leans_on_includer =
          leaning_headers.contains(preprocessed.files[i].source);
  }

  // Whether this one is sound, and `fuller` either says the same or is not.
  bool can_replace(const Attempt& fuller) const {
    return translation.ok() &&
           (!fuller.translation.ok() ||
            (kernels_text == fuller.kernels_text &&
             translation.prototypes.size() == fuller.translation.prototypes.size()));
  }

  Translation translation;
  std::vector<OptionalHeader> headers;
  std::string kernels_text;  // without the structs that generic kernels merely might be given
};

// Leaves each optional header to the host compiler unless the kernels are the better for it. Should
// they need it after all, the host compiler finds that their assumptions fail.
Translation translate_with_needed_headers(const Reading& whole) {
  Attempt best(whole);
  std::set<std::string> seen;
  std::set<std::string> tried;
  std::set<std::string> unread;
  const auto try_without = [&](const std::vector<OptionalHeader>& headers, bool are_at_fault) {
    Reading reading{whole.bytes, whole.path, whole.options, unread};
    for (const OptionalHeader& header : headers) {
      if (!header.brings_kernels) reading.unread.insert(header.path);
    }
    if (reading.unread == unread) return;
    Attempt lesser(reading);
    if (!are_at_fault && !lesser.can_replace(best)) return;
    for (const HostFile& file : best.translation.files) seen.insert(file.path);
    best = std::move(lesser);
    unread = std::move(reading.unread);
  };
  // Usually none is needed.
  if (best.translation.ok() && best.headers.size() > 1) try_without(best.headers, false);
  for (;;) {
    auto next = std::ranges::find_if(best.headers, [](const OptionalHeader& header) {
      return header.brings_errors && !header.brings_kernels;
    });
    const bool is_at_fault = next != best.headers.end();
    if (!is_at_fault) {
      next = std::ranges::find_if(best.headers, [&](auto& h) { return !tried.contains(h.path); });
    }
    if (next == best.headers.end()) break;
    tried.insert(next->path);
    try_without({*next}, is_at_fault);
  }
  if (!best.translation.ok()) try_without(best.headers, false);
  for (const HostFile& file : best.translation.files) seen.erase(file.path);
  best.translation.idle_headers.assign(seen.begin(), seen.end());
  return std::move(best.translation);
}

}  // namespace

Translation translate(std::string text, const std::string& path, const Options& options) {
  return translate_with_needed_headers({std::move(text), path, &options});
}

Translation translate_file(const std::string& path, const Options& options) {
  std::optional<std::string> text = read_file(path);
  if (!text) throw CompileError(fmt::format("cannot read '{}'", path));
  return translate(std::move(*text), path, options);
}

std::shared_ptr<const Module> load(std::string_view source) { return compile(source, {}); }

std::shared_ptr<const Module> load_with_entry(const Module& module, std::string_view entry) {
  return compile(module.sources.text(0), entry);
}

Dialect dialect_of(const Module& module) { return module.dialect; }

}  // namespace freshet::lang
