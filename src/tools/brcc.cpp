// brcc: translates one .br file to C++, for use in a build system.
#include <fmt/core.h>
#include <getopt.h>

#include "tools/generate/error.h"
#include "tools/generate/files.h"
#include "tools/generate/generate.h"

namespace freshet::tools {
namespace {

constexpr std::string_view kHelp = R"(Translate a .br file to PREFIX.cpp and PREFIX.h
Usage: brcc [OPTIONS] FILE.br

Options:
  -o PREFIX        Where to write; by default, the file's path without .br
  -I FOLDER        Search this folder for headers
  -D NAME[=VALUE]  Define a macro
  --strict-float   Never contract a * b + c into one fused operation
  --fast-math      Allow faster, less exact floating point in kernels
  --depfile FILE   Write the files that were read, as a rule for Make or Ninja
  --version        Print the version
  -h, --help       Print this help
)";

constexpr option kLongOptions[] = {
    {"strict-float", no_argument, nullptr, 'S'},  {"fast-math", no_argument, nullptr, 'F'},
    {"depfile", required_argument, nullptr, 'M'}, {"version", no_argument, nullptr, 'V'},
    {"help", no_argument, nullptr, 'h'},          {}};

void set_float_mode(KernelOptions& options, FloatMode mode) {
  if (options.float_mode != FloatMode::Default && options.float_mode != mode) {
    throw Error("--strict-float excludes --fast-math");
  }
  options.float_mode = mode;
}

int run(int argc, char** argv) {
  KernelOptions options;
  std::string prefix;
  std::string depfile;
  for (int key = 0; (key = getopt_long(argc, argv, "o:I:D:h", kLongOptions, nullptr)) != -1;) {
    switch (key) {
      case 'o': prefix = optarg; break;
      case 'I': options.preprocessor.include_dirs.emplace_back(optarg); break;
      case 'D': options.preprocessor.defines.emplace_back(optarg); break;
      case 'S': set_float_mode(options, FloatMode::Strict); break;
      case 'F': set_float_mode(options, FloatMode::Fast); break;
      case 'M': depfile = optarg; break;
      case 'V': fmt::print("brcc (Freshet) {}\n", FRESHET_VERSION); return 0;
      case 'h': fmt::print("{}", kHelp); return 0;
      default: throw Error("bad usage; see brcc --help");
    }
  }
  if (argc - optind != 1) throw Error("expected one .br file; see brcc --help");
  const std::string path = argv[optind];
  if (prefix.empty()) prefix = path.ends_with(".br") ? path.substr(0, path.size() - 3) : path;

  const std::vector<std::string> inputs = generate(path, prefix, options);
  if (!depfile.empty()) write_file(depfile, format_depfile(prefix + ".cpp", inputs));
  return 0;
}

}  // namespace
}  // namespace freshet::tools

int main(int argc, char** argv) {
  return freshet::tools::report_errors("brcc", [&] { return freshet::tools::run(argc, argv); });
}
