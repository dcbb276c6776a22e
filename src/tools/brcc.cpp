// brcc: translates one .br file to C++, for use in a build system.
#include <fmt/core.h>
#include <getopt.h>

#include <algorithm>
#include <optional>
#include <sstream>

#include "tools/generate/compiler_flags.h"
#include "tools/generate/error.h"
#include "tools/generate/files.h"
#include "tools/generate/generate.h"

namespace freshet::tools {
namespace {

constexpr std::string_view kHelp =
    R"(Translate a .br file to PREFIX.cpp and PREFIX.h, or a .brh file to PREFIX.hpp
Usage: brcc [OPTIONS] FILE

Options:
  -o PREFIX        Where to write; by default, the file's path without its extension
  -I FOLDER        Search this folder for headers; also -i
  -D NAME[=VALUE]  Define a macro
  -U NAME          Take back a macro's definition
  --cxxflags TEXT  The C++ compiler's flags, so that kernels see its macros and headers
  --cxxflags-file FILE
                   The same, one to a line; a line that starts with SHELL: may hold many
  --strict-float   Never contract a * b + c into one fused operation
  --fast-math      Allow faster, less exact floating point in kernels
  --depfile FILE   Write the files that were read, as a rule for Make or Ninja
  --dialect NAME   Follow the rules of freshet, brook+ or brookgpu
  -e               Give the file's host functions C linkage
  --version        Print the version
  -h, --help       Print this help

The original compilers' other flags do no more than suggest a dialect:
  Brook+           -a -b -c -f -k -l -n l -p cal -pp -r -s -w LEVEL -x
  BrookGPU         -a CHIP -d -f COMPILER -k -n -p PROFILE -t -v -w SIZE -y -A -N -S
)";

enum LongKey : int {
  kStrictFloat = 256,
  kFastMath,
  kCxxflags,
  kCxxflagsFile,
  kDepfile,
  kDialect,
  kVersion
};

constexpr const char* kShortOptions = "o:I:i:D:U:p:w:a::f::n::bcdehklrstvxyANS";
constexpr option kLongOptions[] = {{"strict-float", no_argument, nullptr, kStrictFloat},
                                   {"fast-math", no_argument, nullptr, kFastMath},
                                   {"cxxflags", required_argument, nullptr, kCxxflags},
                                   {"cxxflags-file", required_argument, nullptr, kCxxflagsFile},
                                   {"depfile", required_argument, nullptr, kDepfile},
                                   {"dialect", required_argument, nullptr, kDialect},
                                   {"version", no_argument, nullptr, kVersion},
                                   {"help", no_argument, nullptr, 'h'},
                                   {}};

void set_float_mode(KernelOptions& options, FloatMode mode) {
  if (options.float_mode != FloatMode::Default && options.float_mode != mode) {
    throw Error("--strict-float excludes --fast-math");
  }
  options.float_mode = mode;
}

Dialect dialect_named(std::string_view name) {
  if (const auto dialect = lang::dialect_named(name)) return *dialect;
  throw Error(fmt::format("--dialect is '{}'; use freshet, brook+ or brookgpu", name));
}

// -a, -f and -n take a value in one dialect and none in the other. No value looks like a file.
bool skip_optional_value(int argc, char** argv) {
  if (optarg != nullptr) return true;
  const std::string_view next = optind < argc ? argv[optind] : "-";
  const bool is_value =
      !next.starts_with('-') && next.find_first_of("./") == std::string_view::npos;
  optind += is_value ? 1 : 0;
  return is_value;
}

// Reads one of the original compilers' flags. Returns the dialect if only one of them had it.
std::optional<Dialect> read_old_flag(int key, int argc, char** argv) {
  const auto is_among = [&](std::string_view keys) { return keys.find(key) != keys.npos; };
  if (is_among("af"))
    return skip_optional_value(argc, argv) ? Dialect::BrookGpu : Dialect::BrookPlus;
  if (key == 'n') return skip_optional_value(argc, argv) ? Dialect::BrookPlus : Dialect::BrookGpu;
  if (is_among("bcelrsx")) return Dialect::BrookPlus;
  if (is_among("dtvyANS")) return Dialect::BrookGpu;
  if (key != 'p') return std::nullopt;
  const std::string_view profile = optarg;
  if (profile == "cpu" || profile == "CPU") return std::nullopt;
  const bool is_plus = profile == "p" || profile == "cal" || profile == "CAL";  // "p" is from -pp
  return is_plus ? Dialect::BrookPlus : Dialect::BrookGpu;
}

// Brook+ kept device code there, and programs include it. The name may rather belong to the header
// of x_gpu.br, or to the user.
void write_gpu_header(const std::string& path, const std::string& prefix) {
  const std::string header = prefix + "_gpu.h";
  const size_t dot = path.size() - extension_of(path).size();
  if (is_regular_file(header) || is_regular_file(path.substr(0, dot) + "_gpu" + path.substr(dot)))
    return;
  write_file(header, fmt::format("{}\n#include \"{}.h\"\n", lang::kGeneratedMark,
                                 prefix.substr(prefix.rfind('/') + 1)));
}

void add_flags(std::string_view text, std::vector<std::string>& flags) {
  std::ranges::move(split_flags(text), std::back_inserter(flags));
}

// The form is that of CMake's COMPILE_OPTIONS.
void add_flags_from(const std::string& path, std::vector<std::string>& flags) {
  constexpr std::string_view kShellMark = "SHELL:";
  const std::optional<std::string> text = read_file(path);
  if (!text) fail_with_errno("cannot read '" + path + "'");
  std::istringstream lines(*text);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(kShellMark)) {
      add_flags(line.substr(kShellMark.size()), flags);
    } else if (!line.empty()) {
      flags.push_back(line);
    }
  }
}

int run(int argc, char** argv) {
  KernelOptions options;
  Dialect& dialect = options.preprocessor.dialect;
  std::optional<Dialect> named;
  std::string prefix;
  std::string depfile;
  std::string removals;
  std::vector<std::string> cxxflags;
  std::vector<std::string> flag_files;
  for (int key = 0; (key = getopt_long(argc, argv, kShortOptions, kLongOptions, nullptr)) != -1;) {
    switch (key) {
      case 'o': prefix = optarg; break;
      case 'I':
      case 'i': options.preprocessor.include_dirs.emplace_back(optarg); break;
      case 'D': options.preprocessor.defines.emplace_back(optarg); break;
      case 'U':
        undefine(options.preprocessor, optarg);
        removals.append(" -U").append(optarg);
        break;
      case kCxxflags: add_flags(optarg, cxxflags); break;
      case kCxxflagsFile: add_flags_from(flag_files.emplace_back(optarg), cxxflags); break;
      case kStrictFloat: set_float_mode(options, FloatMode::Strict); break;
      case kFastMath: set_float_mode(options, FloatMode::Fast); break;
      case kDepfile: depfile = optarg; break;
      case kDialect: named = dialect_named(optarg); break;
      case kVersion: fmt::print("brcc (Freshet) {}\n", FRESHET_VERSION); return 0;
      case 'h': fmt::print("{}", kHelp); return 0;
      case '?': throw Error("bad usage; see brcc --help");
      default:
        options.has_c_linkage |= key == 'e';
        dialect = read_old_flag(key, argc, argv).value_or(dialect);
    }
  }
  if (argc - optind != 1) throw Error("expected one .br file; see brcc --help");
  dialect = named.value_or(dialect);
  const std::string path = argv[optind];
  const std::string extension = extension_of(path);
  const bool is_header = extension == ".brh";
  if (prefix.empty()) {
    prefix = path.substr(0, path.size() - (is_header || extension == ".br" ? extension.size() : 0));
  }

  const std::string target = prefix + (is_header ? ".hpp" : ".cpp");
  add_flags(removals, cxxflags);
  for (std::string& file : follow_compiler(cxxflags, options.preprocessor))
    flag_files.push_back(std::move(file));
  refuse_to_replace_source(depfile);
  std::vector<std::string> inputs = is_header
                                        ? generate_prototypes(path, target, options.preprocessor)
                                        : generate(path, prefix, options);
  if (!is_header && dialect != Dialect::BrookGpu) write_gpu_header(path, prefix);
  if (depfile.empty()) return 0;
  for (const std::string& file : flag_files) inputs.push_back(absolute_path(file));
  for (const std::string& input : inputs) refuse_to_replace(input, depfile);
  refuse_to_replace_source(depfile);  // It may be one of the files just written.
  write_file(depfile, format_depfile(target, inputs));
  return 0;
}

}  // namespace
}  // namespace freshet::tools

int main(int argc, char** argv) {
  return freshet::tools::report_errors("brcc", [&] { return freshet::tools::run(argc, argv); });
}
