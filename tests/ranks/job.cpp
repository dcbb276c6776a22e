#include "job.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <iterator>
#include <sstream>

namespace freshet::test {
namespace {

std::string setting_or(const char* name, const char* otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : otherwise;
}

std::string take_text(int file) {
  std::ostringstream text;
  text << std::ifstream("/proc/self/fd/" + std::to_string(file)).rdbuf();
  close(file);
  return text.str();
}

Command launcher_of(const Job& job) {
  const std::string count = std::to_string(job.ranks);
  const std::string program = find_program("mpiexec." + job.family).value_or("mpiexec");
  if (job.family == "mpich") {
    return {"UCX_TLS=self,sm", program,      "-launcher", "fork", "-hosts",
            "localhost",       "-localhost", "127.0.0.1", "-n",   count};
  }
  return {"OMPI_ALLOW_RUN_AS_ROOT=1",
          "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
          "OMPI_MCA_pml=ob1",
          "OMPI_MCA_btl=self,vader",
          "OMPI_MCA_oob_tcp_if_include=lo",
          "OMPI_MCA_odls_base_sigkill_timeout=0",
          program,
          "--host",
          "localhost:" + count,
          "--oversubscribe",
          "--bind-to",
          "none",
          "-n",
          count};
}

}  // namespace

std::vector<std::string> Job::families() {
  std::istringstream words(setting_or("FRESHET_TEST_FAMILIES", "openmpi"));
  return {std::istream_iterator<std::string>(words), {}};
}

Outcome Job::run() const {
  // Looking for PCI devices and GPUs would take most of a short job's time.
  Command all = {"timeout", "600", "env", "HWLOC_COMPONENTS=-pci,-linuxio,-opencl,-gl"};
  if (ranks > 0) all.emplace_back("FRESHET_SPLIT=always");
  for (const auto& [name, value] : settings) all.push_back(name + '=' + value);
  for (const Command& part : {ranks > 0 ? launcher_of(*this) : Command(), command})
    all.insert(all.end(), part.begin(), part.end());
  const Surroundings files{Surroundings::kNothing, memfd_create("output", MFD_CLOEXEC),
                           memfd_create("errors", MFD_CLOEXEC)};
  const int status = wait_for_process(start_process(all, files)).status;
  return {status, take_text(files.output), take_text(files.errors)};
}

std::string built(const std::string& path) { return setting_or("FRESHET_BUILD", ".") + '/' + path; }

std::string backend_in_use() { return setting_or("FRESHET_BACKEND", ""); }

}  // namespace freshet::test
