#include "runtime/ranks/sentry.h"

#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <system_error>

#include "runtime/process/settings.h"
#include "support/process.h"

namespace freshet::runtime {
namespace {

// Its input is the lifeline, and its output the rank's line to the launcher, which speaks PMI. It
// goes to the background, so that it is no child for the program to wait for. The lifeline also
// breaks at an exec. A process that has ended has no exe, and its stat ends with its wait status.
constexpr const char* kSentryScript = R"sh(
exec 3<&0
{
  if read -r word <&3 || [ -e "/proc/$PPID/exe" ]; then exit; fi
  read -r stat 2>/dev/null <"/proc/$PPID/stat"
  ending=${stat##* }
  signal=$((${ending:-0} & 127)) status=$((${ending:-0} >> 8))
  how="ended abruptly, by _exit"
  [ $signal = 0 ] || how="was killed by signal $signal" status=$((128 + signal))
  echo "freshet: error: rank $PMI_RANK $how" >&2
  sleep 0.1
  echo "cmd=abort exitcode=$((status > 0 ? status : 1))"
} &)sh";

std::atomic<int> lifeline = -1;

void drop_lifeline() {
  if (const int own = lifeline.exchange(-1); own >= 0) close(own);
}

}  // namespace

void post_sentry() {
  const char* const launcher = std::getenv("PMI_FD");
  const bool is_under_mpich = launcher != nullptr && std::getenv("MPI_LOCALRANKID") != nullptr;
  std::array<int, 2> ends{};
  if (!is_under_mpich || lifeline >= 0 ||
      socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return;
  }
  lifeline = ends[0];
  pthread_atfork(nullptr, nullptr, drop_lifeline);
  try {
    wait_for_process(start_process({"/bin/sh", "-c", kSentryScript},
                                   {ends[1], static_cast<int>(positive_number(launcher))}));
  } catch (const std::system_error&) {
    // There is no shell, or this process ignores SIGCHLD. The job can run all the same.
  }
  close(ends[1]);
}

void dismiss_sentry() {
  if (lifeline >= 0) send(lifeline, "\n", 1, MSG_NOSIGNAL);
  drop_lifeline();
}

}  // namespace freshet::runtime
