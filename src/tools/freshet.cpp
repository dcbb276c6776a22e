// freshet: builds, runs, profiles, checks and explains Brook programs, and lists devices.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdlib>

#include "tools/devices.h"
#include "tools/explain/explain.h"
#include "tools/generate/error.h"
#include "tools/program/editor.h"
#include "tools/program/program.h"
#include "tools/ranks.h"

namespace freshet::tools {
namespace {

constexpr int kUsageError = 2;

constexpr const char* kEnvironmentHelp = R"(Environment:
  FRESHET_BACKEND  cuda, opencl, cpu or check, or an id like cuda:1; by default, the best one present
  FRESHET_PLAN     auto, off or always: whether calls are merged
  FRESHET_SPLIT    off, auto or always: whether streams are split over MPI ranks
  FRESHET_CACHE    the folder for built programs and compiled kernels
  FRESHET_STATS    a file that receives the program's counters at exit, as JSON
  FRESHET_PROFILE  1 or a file: the report of `profile`, from any built program
  FRESHET_TRACE    a file that receives a timeline, in Chrome's trace format
  FRESHET_DEBUG    1: the checks of `run --debug`, in any built program
  FRESHET_FIND_NANS  1: the search of `run --find-nans`; only: allow infinities
  CXX, CXXFLAGS    the compiler for host code, and more flags for it)";

void add_repeatable(CLI::App& command, const std::string& flag, const std::string& value_name,
                    std::vector<std::string>& values, const std::string& help) {
  command.add_option(flag, values, help)->type_name(value_name)->allow_extra_args(false);
}

void add_source_options(CLI::App& command, Recipe& recipe, const std::string& files_help) {
  command.add_option("FILE", recipe.files, files_help)->type_name("")->required();
  lang::Options& options = recipe.options.preprocessor;
  add_repeatable(command, "-I", "FOLDER", options.include_dirs, "Search this folder for headers");
  add_repeatable(command, "-D", "NAME[=VALUE]", options.defines, "Define a macro");
  const std::vector<std::string> dialects(lang::kDialectNames.begin(), lang::kDialectNames.end());
  command
      .add_option_function<std::string>(
          "--dialect",
          [&options](const std::string& name) { options.dialect = *lang::dialect_named(name); },
          "Follow the rules of freshet, brook+ or brookgpu")
      ->type_name("NAME")
      ->check(CLI::IsMember(dialects).description(""));
}

void add_float_options(CLI::App& command, Recipe& recipe) {
  FloatMode& mode = recipe.options.float_mode;
  CLI::Option* strict = command.add_flag_callback(
      "--strict-float", [&mode] { mode = FloatMode::Strict; },
      "Never contract a * b + c into one fused operation");
  CLI::Option* fast = command.add_flag_callback(
      "--fast-math", [&mode] { mode = FloatMode::Fast; },
      "Allow faster, less exact floating point in kernels");
  fast->excludes(strict);
}

void add_build_options(CLI::App& command, Recipe& recipe) {
  add_source_options(command, recipe, ".br and .cpp files; x.br provides x.h");
  add_repeatable(command, "-L", "FOLDER", recipe.library_dirs, "Search this folder for libraries");
  add_repeatable(command, "-l", "NAME", recipe.libraries, "Link with this library");
  add_float_options(command, recipe);
}

void add_explain_options(CLI::App& command, Recipe& recipe, Inquiry& inquiry) {
  add_source_options(command, recipe, ".br files");
  add_float_options(command, recipe);
  add_repeatable(command, "-k,--kernel", "NAME", inquiry.kernels, "Explain only this kernel");
  command.add_option("--shape", inquiry.shape, "The extents of the call, slowest first")
      ->type_name("N,...")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::Range(1, INT32_MAX).description(""));
  add_repeatable(command, "--set", "NAME=NUMBER", inquiry.settings, "Give a constant this value");
  command.add_option("--show", inquiry.show, "Print this code instead")
      ->check(CLI::IsMember({"ir", "cuda", "opencl", "llvm"}));
}

// The program does the profiling itself. It needs only debug information, and calls that return.
void prepare_profile(Recipe& recipe, const std::string& report, const std::string& trace) {
  recipe.host_flags = {"-g", "-fno-optimize-sibling-calls"};
  // To the runtime, 1 and 0 are not files.
  const auto as_file = [](const std::string& path) {
    return path.size() == 1 ? "./" + path : path;
  };
  setenv("FRESHET_PROFILE", report.empty() ? "1" : as_file(report).c_str(), 1);
  if (!trace.empty()) setenv("FRESHET_TRACE", as_file(trace).c_str(), 1);
}

int check_files(const Recipe& recipe) {
  int status = 0;
  for (const std::string& file : recipe.files) {
    status |= report_errors("freshet", [&] {
      check_file(file, as_host_sees(file, recipe.options.preprocessor));
      return 0;
    });
  }
  return status;
}

int dispatch(int argc, char** argv) {
  const bool is_one_of_ranks = is_rank(argc, argv);
  CLI::App app("Freshet runs Brook stream programs on GPUs and CPUs.", "freshet");
  app.set_version_flag("--version", "freshet " FRESHET_VERSION);
  app.require_subcommand(0, 1);
  app.footer(kEnvironmentHelp);

  Recipe recipe;
  CLI::App* run = app.add_subcommand(
      "run", "Build a program if need be and run it, with the arguments that follow --");
  add_build_options(*run, recipe);
  run->add_flag_callback(
      "--debug", [] { setenv("FRESHET_DEBUG", "1", 1); },
      "Run kernels on the interpreter, and report their mistakes");
  run->add_flag_callback(
      "--find-nans", [] { setenv("FRESHET_FIND_NANS", "1", 1); },
      "Name the first call that makes a NaN or an infinity");

  std::string report;
  std::string trace;
  CLI::App* profile =
      app.add_subcommand("profile", "Run a program, and report where its time went");
  add_build_options(*profile, recipe);
  profile->add_option("--report", report, "Write the report here, not on standard error")
      ->type_name("FILE");
  profile->add_option("--trace", trace, "Write a timeline here, for Perfetto")->type_name("FILE");
  profile->add_flag_callback(
      "--all", [] { setenv("FRESHET_ADVICE", "all", 1); },
      "Add the lesser losses, and every reason why calls did not merge");

  unsigned ranks = 0;
  for (CLI::App* command : {run, profile}) {
    command->add_option("--ranks", ranks, "Split large streams over this many processes")
        ->type_name("N")
        ->check(CLI::Range(1, 4096).description(""));
  }

  Inquiry inquiry;
  CLI::App* explain =
      app.add_subcommand("explain", "Say how kernels would run, without running them");
  add_explain_options(*explain->footer(""), recipe, inquiry);

  std::string output;
  CLI::App* build = app.add_subcommand("build", "Build a program without running it");
  add_build_options(*build, recipe);
  build->add_option("-o", output, "Where to write the program")->type_name("PROGRAM")->required();

  CLI::App* check = app.add_subcommand("check", "Report the mistakes in kernels")->footer("");
  add_source_options(*check, recipe, ".br files");

  std::optional<std::string> folder;
  CLI::App* editor = app.add_subcommand(
      "editor", "Write the kernels' headers and the compile_commands.json that clangd needs");
  add_build_options(*editor->footer(""), recipe);
  editor->add_option("-o", folder, "Write them here, not in the working folder")
      ->type_name("FOLDER");

  std::string backend;
  CLI::App* devices =
      app.add_subcommand("devices", "List the devices, and say why any back end has none");
  devices->footer("");
  devices->add_option("BACKEND", backend, "Only this back end; exit with 1 if it has no device")
      ->type_name("");

  char** const end = argv + argc;
  char** const separator = std::find(argv, end, std::string_view("--"));
  try {
    app.parse(static_cast<int>(separator - argv), argv);
    if (separator != end && !*run && !*profile) {
      throw CLI::ValidationError("only run and profile take arguments after --");
    }
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kUsageError;
  }

  if (*profile) prepare_profile(recipe, report, trace);
  if (ranks > 0 && !is_one_of_ranks) run_on_ranks(recipe, ranks, {argv + 1, end});
  if (*run || *profile) run_program(recipe, {std::min(separator + 1, end), end});
  if (*check) return check_files(recipe);
  if (*editor) return prepare_editor(recipe, folder);
  if (*devices) return list_devices(backend);
  if (*explain) {
    recipe.options.preprocessor = as_host_sees(recipe.files.front(), recipe.options.preprocessor);
    explain_files(recipe.files, recipe.options, inquiry);
    return 0;
  }
  if (*build) {
    save_program(recipe, output);
    return 0;
  }
  std::cerr << app.help();
  return kUsageError;
}

}  // namespace
}  // namespace freshet::tools

int main(int argc, char** argv) {
  using namespace freshet::tools;
  return report_errors("freshet", [&] { return dispatch(argc, argv); });
}
