#include <mpi.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <thread>
#include <vector>

#include "runtime/ranks/mpi/abi.h"

namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::microseconds;

constexpr uint64_t kLongestMessage = 1 << 30;  // MPI counts in ints
constexpr microseconds kEagerWait{400};
constexpr microseconds kLongestNap{1000};

struct State {
  MPI_Comm communicator = MPI_COMM_NULL;
  bool has_started_mpi = false;
  void (*before_end)() = nullptr;
  std::vector<MPI_Request> requests;
  int error = MPI_SUCCESS;  // the first
  char message[MPI_MAX_ERROR_STRING] = {};
};

State& state() {
  static auto& own = *new State;  // used by exit handlers
  return own;
}

void check(int result) {
  if (state().error == MPI_SUCCESS) state().error = result;
}

MPI_Request* new_request() { return &state().requests.emplace_back(MPI_REQUEST_NULL); }

// MPI's own waits spin, which starves the very ranks and kernels that are waited for when they
// share a core. A nap is short beside the time that has passed, and so costs little.
const char* wait_for_all(double seconds) {
  State& own = state();
  const Clock::time_point start = Clock::now();
  for (int is_done = 0; own.error == MPI_SUCCESS;) {
    check(MPI_Testall(static_cast<int>(own.requests.size()), own.requests.data(), &is_done,
                      MPI_STATUSES_IGNORE));
    if (is_done != 0) break;
    const Clock::duration waited = Clock::now() - start;
    if (seconds > 0 && waited > std::chrono::duration<double>(seconds)) return "no answer came";
    if (waited < kEagerWait) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::min<Clock::duration>(waited / 16, kLongestNap));
    }
  }
  own.requests.clear();
  if (own.error == MPI_SUCCESS) return nullptr;
  int length = 0;
  MPI_Error_string(own.error, own.message, &length);
  return own.message;
}

int note_end(MPI_Comm /*self*/, int /*key*/, void* /*value*/, void* /*extra*/) {
  state().before_end();
#ifdef MPICH
  // Over TCP, MPICH 4.0 hangs if one rank closes its connections while another still polls.
  std::this_thread::sleep_for(std::chrono::milliseconds(250));
#endif
  return MPI_SUCCESS;
}

bool has_started() {
  int answer = 0;
  MPI_Initialized(&answer);
  return answer != 0;
}

const char* open_mpi(const void* given, void (*before_end)(), uint32_t* rank, uint32_t* ranks) {
  State& own = state();
  int has_ended = 0;
  MPI_Finalized(&has_ended);
  if (has_ended != 0) return "MPI has been finalized";
  if (!has_started()) {
    if (given != nullptr) return "MPI has not been initialized";
    int level = 0;
    check(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &level));
    own.has_started_mpi = true;
  }
  MPI_Comm parent = MPI_COMM_WORLD;
  if (given != nullptr) std::memcpy(static_cast<void*>(&parent), given, sizeof(MPI_Comm));
  if (parent == MPI_COMM_NULL) return "the communicator is null";
  check(MPI_Comm_idup(parent, &own.communicator, new_request()));
  if (const char* failure = wait_for_all(0)) return failure;
  MPI_Comm_set_errhandler(own.communicator, MPI_ERRORS_RETURN);
  int number = 0;
  MPI_Comm_rank(own.communicator, &number);
  *rank = number;
  MPI_Comm_size(own.communicator, &number);
  *ranks = number;

  // Finalizing begins by deleting this attribute.
  own.before_end = before_end;
  int key = 0;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, note_end, &key, nullptr);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr);
  return nullptr;
}

void close_mpi() {
  int has_ended = 0;
  MPI_Finalized(&has_ended);
  if (state().has_started_mpi && has_ended == 0) MPI_Finalize();
}

void abort_job(int status) { MPI_Abort(MPI_COMM_WORLD, status); }

template <class Byte, class Start>
void start_in_pieces(Byte* memory, uint64_t bytes, uint32_t peer, Start start) {
  for (uint64_t done = 0; done < bytes; done += kLongestMessage) {
    check(start(memory + done, static_cast<int>(std::min(bytes - done, kLongestMessage)), MPI_BYTE,
                static_cast<int>(peer), 0, state().communicator, new_request()));
  }
}

void start_send(const void* from, uint64_t bytes, uint32_t peer) {
  start_in_pieces(static_cast<const char*>(from), bytes, peer, MPI_Isend);
}

void start_receive(void* to, uint64_t bytes, uint32_t peer) {
  start_in_pieces(static_cast<char*>(to), bytes, peer, MPI_Irecv);
}

void start_gather(const void* own, uint32_t bytes, void* all) {
  const auto count = static_cast<int>(bytes);
  check(MPI_Iallgather(own, count, MPI_BYTE, all, count, MPI_BYTE, state().communicator,
                       new_request()));
}

}  // namespace

const FreshetMpi* freshet_mpi() {
  static constexpr FreshetMpi kPlugin = {
      kFreshetMpiVersion, sizeof(MPI_Comm), has_started,   open_mpi,     close_mpi,
      abort_job,          start_send,       start_receive, start_gather, wait_for_all};
  return &kPlugin;
}
