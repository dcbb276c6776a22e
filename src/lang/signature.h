// Kernels and their types as host code sees them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace freshet::lang {

enum class ParamKind : uint8_t {
  Constant,  // float s
  Input,     // float a<>
  Output,    // out float a<>
  Gather,    // float a[][]
  Scatter,   // out float a[][]
  Reduce,    // reduce float r<>, with or without <>
  Vout,      // vout float a<>
};

struct ParamSignature {
  std::string name;
  ParamKind kind;
  // The element in C++, with typedefs of scalars and vectors resolved: "float", "uint4",
  // "unsigned char", "long long", "wchar_t", "bool", "fixed4", or the name of a HostStruct or of a
  // type parameter.
  std::string type;
  uint32_t rank = 0;            // subscripts of a Gather or Scatter
  std::vector<uint32_t> sizes;  // of a Gather with every size given, slowest first; else empty
  bool is_iter = false;         // an Input declared with `iter`
  bool is_plain = false;        // declared with neither <> nor []
};

// A kernel that the host can call. ir/lower/lower.h says what the runtime then runs.
struct KernelSignature {
  std::string name;
  bool is_reduction = false;
  std::vector<ParamSignature> params;
  std::string result;  // the type that it returns, if any
  // What the runtime knows it by: its name, or "name#2" for a second overload. A generic kernel's
  // is followed by the types for `type_params`, as in "name<float, int>".
  std::string entry;
  std::vector<std::string> type_params;
};

// A struct or an enum that a kernel's parameter needs.
struct HostStruct {
  std::string name;
  // C++ that stands alone, given the vector types and the structs listed earlier:
  // "typedef struct Tag { float x; } Name;"
  std::string definition;
  // C++ that names a struct's members to <freshet/files.h>. Empty for an enum.
  std::string fields;
  // C++ that fails unless the host's type is laid out as the kernels'; see
  // brook/detail/agreement.h.
  std::string checks;
  std::vector<std::string> guards;  // the include guards around it
  // The .br file itself defines it, so a program that includes the generated header may not have
  // seen it. Otherwise it comes from the header at `path`.
  bool in_main_file = true;
  std::string path;
};

}  // namespace freshet::lang
