// The places where a source file is not plain C++. Everything else passes through untouched.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace freshet::lang {

// Offsets into HostFile::text, the end excluded.
struct ByteRange {
  uint32_t begin = 0;
  uint32_t end = 0;

  bool operator==(const ByteRange&) const = default;
};

// One name of a declaration: `a<h, w>`, `(*p)<>`, or a plain `*q = 0` in the same comma list.
struct HostDeclarator {
  ByteRange range;
  bool is_stream = false;  // the rest is set only for streams
  std::string name;        // empty for the unnamed parameter of a prototype
  uint32_t pointer_depth = 0;
  std::vector<ByteRange> extents;  // slowest first; none for <>
  ByteRange bounds;                // of an iterator: the `a, b` of `= iter(a, b)`
};

// A declaration with at least one stream, or one stream parameter of a function.
struct StreamDeclaration {
  ByteRange range;         // from the first specifier to the end of the last declarator
  std::string qualifiers;  // such as "static", "extern" or "const"; space-separated
  std::string element;     // as written: "float4", "unsigned char", "struct Cell"
  bool is_parameter = false;
  std::vector<HostDeclarator> declarators;
  bool is_iterator = false;  // `iter float2 it<h, w> = iter(a, b)`
};

// An #include that was followed.
struct Inclusion {
  ByteRange range;  // the directive, without its newline
  uint32_t file;    // in Translation::files
};

// The text that a HostStruct's definition replaces.
struct StructDefinition {
  ByteRange range;
  uint32_t index;  // in Translation::structs
};

// Each list is in order of position. Kernels and streams are found in every branch of every #if,
// since the host compiler may decide a condition differently.
struct HostFile {
  std::string path;
  std::string text;  // as `plain_text` gives it
  // Kernel definitions and prototypes, and uses of macros that expand to them. Directives that lie
  // inside a kernel are outside these ranges, so conditionals stay balanced. An #include of the
  // kernels' library is listed too.
  std::vector<ByteRange> kernels;
  std::vector<StreamDeclaration> streams;
  std::vector<Inclusion> inclusions;
  std::vector<StructDefinition> structs;
  uint32_t readings = 0;    // how often it was included without a guard leaving all of it out
  bool is_retyped = false;  // as in PlainText
  bool leans_on_includer = false;  // the kernels' part of it needs macros that came before it
};

}  // namespace freshet::lang
