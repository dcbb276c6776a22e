#include "tools/generate/spelling.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <cctype>
#include <functional>

namespace freshet::tools {
namespace {

// The words that C++ takes and C leaves free, and the namespaces that generated code names.
constexpr std::string_view kReservedWords =
    " alignas alignof and and_eq asm bitand bitor catch char8_t char16_t char32_t class co_await"
    " co_return co_yield compl concept const_cast consteval constexpr constinit decltype delete"
    " dynamic_cast explicit export friend main mutable namespace new noexcept not not_eq nullptr"
    " operator or or_eq private protected public reinterpret_cast requires static_assert"
    " static_cast template this thread_local throw try typeid typename typeof using virtual xor"
    " xor_eq brook freshet std ";

// Algorithms that `using namespace std` brings in, and that are likely names for a kernel. `move`
// and `swap` are left out: overloading would silently choose the library's.
constexpr std::string_view kOldAlgorithms =
    " accumulate copy count distance equal fill find generate max merge min partition replace"
    " reverse rotate search sort transform unique ";
// Those that came after Brook+, whose programs cannot have avoided them.
constexpr std::string_view kNewAlgorithms = " clamp iota reduce sample shuffle ";

bool is_listed(std::string_view words, const std::string& name) {
  return words.find(' ' + name + ' ') != std::string_view::npos;
}

}  // namespace

std::string string_literal(std::string_view bytes) {
  std::string literal = "\"";
  for (const char c : bytes) {
    const bool could_start_trigraph = c == '?' && literal.back() == '?';
    if (c == '"' || c == '\\' || could_start_trigraph) {
      literal += {'\\', c};
    } else if (c == '\n') {
      literal += "\\n";
    } else if (c >= ' ' && c <= '~') {
      literal += c;
    } else {
      literal += fmt::format("\\{:03o}", static_cast<unsigned char>(c));
    }
  }
  return literal + '"';
}

std::string identifier_from(std::string_view text) {
  std::string identifier(text);
  for (char& c : identifier) {
    if (!std::isalnum(static_cast<unsigned char>(c))) c = '_';
  }
  return identifier;
}

std::string guard_macro(std::string_view label, std::string_view content) {
  return fmt::format("FRESHET_{}_{:016X}", identifier_from(label),
                     std::hash<std::string_view>()(content));
}

std::string guarded(const std::string& macro, const std::string& text) {
  return fmt::format("#ifndef {0}\n#define {0}\n{1}#endif\n", macro, text);
}

std::string host_type(const std::string& type) { return type == "fixed" ? "::fixed" : type; }

std::string host_name(const std::string& kernel) {
  return is_listed(kReservedWords, kernel) ? kernel + '_' : kernel;
}

// Asking the C libraries is exact where a list of names would not be. libm depends on libc, so its
// handle searches both.
bool is_library_name(const std::string& name) {
  static void* const libraries = dlopen("libm.so.6", RTLD_LAZY);
  return is_listed(kNewAlgorithms, name) || dlsym(libraries, name.c_str()) != nullptr;
}

bool is_old_algorithm(const std::string& name) { return is_listed(kOldAlgorithms, name); }

}  // namespace freshet::tools
