#include "tools/ranks.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <sstream>
#include <string_view>

#include "support/numbers.h"
#include "support/plugins.h"
#include "support/process.h"
#include "tools/generate/error.h"
#include "tools/program/program.h"
#include "tools/shared_input.h"

namespace freshet::tools {
namespace {

// The first argument of a rank. Each later one has a character before it, since a launcher takes a
// lone colon for itself.
constexpr std::string_view kAsRank = "--as-rank";
constexpr char kShield = '+';
// It has the path of each rank's standard input, with spaces between.
constexpr const char* kInputsVariable = "FRESHET_RANK_INPUTS";

void set_unless_given(const char* name, const char* value) {
  if (const char* given = std::getenv(name); given == nullptr || *given == '\0')
    setenv(name, value, 1);
}

// The ranks stay on this machine, even in a batch job, and talk through shared memory. They may
// outnumber the cores, and are not bound to any, since each has threads of its own.
Command launcher_for(std::string_view family, unsigned ranks) {
  std::optional<std::string> program = find_program("mpiexec." + std::string(family));
  if (!program) program = find_program("mpiexec");
  if (!program) throw Error("--ranks needs mpiexec, which is not on PATH");
  const bool needs_cuda = mpi_takes_device_pointers();
  if (family == kMpich) {
    set_unless_given("UCX_TLS", needs_cuda ? "self,sm,cuda" : "self,sm");
    return {*program, "-launcher", "fork", "-hosts", "localhost", "-localhost", "127.0.0.1"};
  }
  // Whoever may run one copy may run several.
  set_unless_given("OMPI_ALLOW_RUN_AS_ROOT", "1");
  set_unless_given("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1");
  set_unless_given("OMPI_MCA_pml", "ob1");
  set_unless_given("OMPI_MCA_btl", needs_cuda ? "self,smcuda" : "self,vader");
  set_unless_given("OMPI_MCA_oob_tcp_if_include", "lo");
  set_unless_given("OMPI_MCA_mpi_yield_when_idle", "1");
  return {*program,          "--host",    "localhost:" + std::to_string(ranks),
          "--oversubscribe", "--bind-to", "none"};
}

unsigned launched_rank() {
  const char* setting = std::getenv(mpi_family() == kMpich ? "PMI_RANK" : "OMPI_COMM_WORLD_RANK");
  const auto rank = whole_number<unsigned>(setting != nullptr ? setting : "");
  if (!rank) throw Error("mpiexec belongs to another MPI; set FRESHET_MPI to its family");
  return *rank;
}

std::string take_input_path(unsigned rank) {
  const char* setting = std::getenv(kInputsVariable);
  std::istringstream paths(setting != nullptr ? setting : "");
  unsetenv(kInputsVariable);
  std::string path;
  for (unsigned each = 0; each <= rank; each++) paths >> path;
  return path;
}

void reopen(int standard, const std::string& path, int flags) {
  const int file = open(path.c_str(), flags);
  if (file < 0) fail_with_errno("a rank cannot open '" + path + "'");
  if (file == standard) return;
  dup2(file, standard);
  close(file);
}

}  // namespace

void run_on_ranks(const Recipe& recipe, unsigned ranks, const std::vector<std::string>& words) {
  const std::string family(mpi_family());
  Command command = launcher_for(family, ranks);
  build_program(recipe);
  setenv("FRESHET_MPI", family.c_str(), 1);
  set_unless_given("FRESHET_SPLIT", "auto");
  setenv(kInputsVariable, fmt::to_string(fmt::join(share_input(ranks), " ")).c_str(), 1);
  command.insert(command.end(),
                 {"-n", std::to_string(ranks),
                  std::filesystem::read_symlink("/proc/self/exe").string(), std::string(kAsRank)});
  for (const std::string& word : words) command.push_back(kShield + word);
  become(command);
}

bool is_rank(int& argc, char**& argv) {
  if (argc < 2 || argv[1] != kAsRank) return false;
  const unsigned rank = launched_rank();
  reopen(STDIN_FILENO, take_input_path(rank), O_RDONLY);
  if (rank > 0) reopen(STDOUT_FILENO, "/dev/null", O_WRONLY);
  argv[1] = argv[0];
  argv++;
  argc--;
  for (int i = 1; i < argc; i++) argv[i] += *argv[i] == kShield ? 1 : 0;
  return true;
}

}  // namespace freshet::tools
