// Directives, and the stream of tokens that they leave.
#pragma once

#include "lang/report.h"
#include "lang/token.h"
#include "lang/translate.h"

namespace freshet::lang {

struct ReadFile {
  uint32_t source;                    // in Sources
  Tokens tokens;                      // as written
  std::vector<Inclusion> inclusions;  // as met, so perhaps repeated
  std::vector<TokenSpan> skipped;     // runs between directives that a condition left out
  uint32_t readings = 0;              // as in HostFile
};

struct Preprocessed {
  Tokens tokens;
  std::deque<ReadFile> files;  // the main file first; none of the library's
  bool defines_ndebug = false;
  Dialect dialect = Dialect::Freshet;  // from the options, or `#pragma freshet dialect NAME`
};

// Without `options`, no header but the library's is read. `result` lists the files read even if
// this throws Abandoned.
void preprocess(uint32_t main_file, const Options* options, Sources& sources, Reporter& reporter,
                Preprocessed& result);

inline bool starts_directive(const Token& token) { return token.starts_line && token.is("#"); }

// The directive, or the run of tokens between directives, that starts at `at`.
TokenSpan run_at(TokenSpan tokens, size_t at);

}  // namespace freshet::lang
