// Directives, and the stream of tokens that they leave.
#pragma once

#include "lang/macro_trail.h"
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
  bool is_retyped = false;            // likewise
  std::string through;                // the outermost optional header that led here, if any
};

struct Preprocessed {
  Tokens tokens;
  std::deque<ReadFile> files;  // the main file first; none of the library's
  bool defines_ndebug = false;
  Dialect dialect = Dialect::Freshet;  // from the options, or `#pragma freshet dialect NAME`
  MacroTrail trail;
};

struct Reading {
  std::string bytes;
  std::string path;
  const Options* options = nullptr;  // without them, no header but the library's is read
  std::set<std::string> unread;      // optional headers, as in ReadFile::through
};

// `result` lists the files read even if this throws Abandoned.
void preprocess(Reading reading, Sources& sources, Reporter& reporter, Preprocessed& result);

inline bool starts_directive(const Token& token) { return token.starts_line && token.is("#"); }

// The directive, or the run of tokens between directives, that starts at `at`.
TokenSpan run_at(TokenSpan tokens, size_t at);

}  // namespace freshet::lang
