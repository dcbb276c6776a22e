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
  void parse(std::string text, std::string path, const Options* options) {
    Sources& sources = module->sources;
    const bool is_too_large = options != nullptr && text.size() > kMaxFileBytes;
    const uint32_t file = sources.add(std::move(path), std::move(text));
    if (is_too_large) {
      reporter.abandon("file-limit", {file, 0},
                       fmt::format("this file is larger than {} MiB", kMaxFileBytes >> 20),
                       "move host code and data to a .cpp file");
    }
    preprocess(file, options, sources, reporter, preprocessed);
    // After a mistake in a directive, the tokens are not what the user meant.
    if (reporter.error_count() > 0) throw Abandoned();
    module->dialect = preprocessed.dialect;
    outline = outline_of(preprocessed.tokens);
    file_scope.parse_kernels(!preprocessed.defines_ndebug);
  }

  std::string embedded_source() const {
    std::vector<TokenSpan> runs;
    for (const Item* item : file_scope.used_items()) runs.push_back(item->tokens);
    std::string text = preprocessed.defines_ndebug ? "#define NDEBUG\n" : "";
    if (is_old(module->dialect))
      text += fmt::format("#pragma freshet dialect {}\n", name_of(module->dialect));
    return text + embed(runs, module->sources);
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
    compilation.parse(std::string(source), "<source>", nullptr);
    if (!entry.empty()) compilation.file_scope.kernels().add_entry(entry);
    check_call_graph(*compilation.module, compilation.reporter);
  } catch (const Abandoned&) {
    throw CompileError(render(compilation.reporter.take()));
  }
  if (compilation.reporter.error_count() > 0)
    throw CompileError(render(compilation.reporter.take()));
  return compilation.module;
}

}  // namespace

Translation translate(std::string text, const std::string& path, const Options& options) {
  Compilation compilation;
  const Sources& sources = compilation.module->sources;
  Translation translation;
  try {
    compilation.parse(std::move(text), path, &options);
    check_call_graph(*compilation.module, compilation.reporter);
    for (const ReadFile& file : compilation.preprocessed.files) {
      translation.files.push_back(
          scan_host_file(file, compilation.outline, sources, compilation.reporter));
    }
  } catch (const Abandoned&) {
    translation.files.clear();
    for (const ReadFile& file : compilation.preprocessed.files)
      translation.files.push_back({sources.path(file.source)});
  }
  translation.diagnostics = compilation.reporter.take();
  translation.dialect = compilation.preprocessed.dialect;
  if (translation.ok()) {
    describe_kernels(compilation.file_scope, compilation.preprocessed, translation);
    translation.embedded_source = compilation.embedded_source();
  }
  return translation;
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
