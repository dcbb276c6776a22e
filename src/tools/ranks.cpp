#include "tools/ranks.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <string_view>

#include "support/plugins.h"
#include "support/process.h"
#include "tools/generate/error.h"
#include "tools/program/program.h"

namespace freshet::tools {
namespace {

// The first argument of a rank. Each later one has a character before it, since a launcher takes a
// lone colon for itself.
constexpr std::string_view kFirstRank = "--as-first-rank";
constexpr std::string_view kOtherRank = "--as-other-rank";
constexpr char kShield = '+';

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
  const char* device_pointers = std::getenv("FRESHET_MPI_DEVICE_POINTERS");
  const bool needs_cuda = device_pointers != nullptr && device_pointers == std::string_view("1");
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
          "--oversubscribe", "--bind-to", "none",
          "--stdin",         "all"};
}

}  // namespace

void run_on_ranks(const Recipe& recipe, unsigned ranks, const std::vector<std::string>& words) {
  const std::string family(mpi_family());
  Command command = launcher_for(family, ranks);
  build_program(recipe);
  setenv("FRESHET_MPI", family.c_str(), 1);
  set_unless_given("FRESHET_SPLIT", "auto");
  const auto add = [&](unsigned count, std::string_view role) {
    command.insert(command.end(),
                   {"-n", std::to_string(count),
                    std::filesystem::read_symlink("/proc/self/exe").string(), std::string(role)});
    for (const std::string& word : words) command.push_back(kShield + word);
  };
  add(1, kFirstRank);
  if (ranks > 1) {
    command.emplace_back(":");
    add(ranks - 1, kOtherRank);
  }
  become(command);
}

bool is_rank(int& argc, char**& argv) {
  if (argc < 2 || (argv[1] != kFirstRank && argv[1] != kOtherRank)) return false;
  if (argv[1] == kOtherRank) dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDOUT_FILENO);
  argv[1] = argv[0];
  argv++;
  argc--;
  for (int i = 1; i < argc; i++) argv[i] += *argv[i] == kShield ? 1 : 0;
  return true;
}

}  // namespace freshet::tools
