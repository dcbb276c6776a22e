// What a binding to another language needs besides the rest of these headers: kernels' types while
// the program runs, memory that stays shared, and a process that the binding does not own. The
// Python package is built on it. It may change in any release.
#ifndef FRESHET_EMBEDDING_H
#define FRESHET_EMBEDDING_H

#include <stdint.h>

#include <string>
#include <vector>

#include "files.h"
#include "interop.h"
#include "module.h"

namespace freshet {
namespace embedding {

// Turns exceptions on, also for what would otherwise end the process: a bad setting in the
// environment, or any use of a stream after a fork. Destructors of Loans may then throw.
// A profile asks `current_line` for "file:line" of the calling thread, perhaps under a lock.
FRESHET_API void begin(std::string (*current_line)());

// While one exists, this thread calls `check` every few milliseconds of a wait for a result, with
// no lock held. What that throws ends the wait and spoils nothing.
class FRESHET_API Interruptible {
 public:
  explicit Interruptible(void (*check)());
  ~Interruptible();
  Interruptible(const Interruptible&) = delete;
  Interruptible& operator=(const Interruptible&) = delete;

 private:
  void (*outer_)();
};

// Opens this thread's device, which its first stream would otherwise do.
FRESHET_API void open_device();

// Around translating a kernel for its first call, so that the calls before it do not run as they
// would in a pause of the program. Pairs may nest.
FRESHET_API void begin_preparing();
FRESHET_API void end_preparing();

enum class Role { Constant, Input, Output, Gather, Scatter, Target, Vout };

struct Parameter {
  std::string name;
  Role role;
  std::string type_name;  // as a kernel spells it; perhaps one of the type parameters
  detail::FileType type;  // a fixed-point number counts as its integer
  unsigned rank;          // subscripts of a Gather or a Scatter
};

// A kernel that returns a value has one more Output for it, named "return".
struct Signature {
  std::string name;
  std::string entry;  // for Module::kernel; followed by "<float, int>" if it has type parameters
  std::vector<std::string> type_parameters;
  std::vector<Parameter> parameters;
};

// Of every kernel that the host can call. Those with type parameters lack their `type`s.
FRESHET_API std::vector<Signature> signatures_in(const Module& module);
// Of a generic kernel, once it has its types. Throws Exception if they do not suit it.
FRESHET_API Signature signature_of(const Kernel& kernel);
FRESHET_API std::vector<detail::FileType> structs_in(const Module& module);
// Whether it has printf, assert or a vout, and so a call waits.
FRESHET_API bool waits(const Kernel& kernel);

// As generated code would call it, so the types of the arguments must be right. True if the device
// has fallen far behind: then catch_up() waits, where a later call would block without a check.
FRESHET_API bool call(const Kernel& kernel, const brook::detail::Argument* arguments, size_t count);
FRESHET_API void catch_up();

// A new stream with the same bytes, as many as these make, on the same device.
FRESHET_API brook::stream reshaped(const brook::stream& from, size_t element_bytes,
                                   brook::detail::Component component, const Shape& shape);

// As freshet::save_npy, in any shape of the same size, slowest first. Numbers may be of kind 'c'.
FRESHET_API void save_npy(const std::string& path, const brook::stream& from,
                          const detail::FileType& element, const std::vector<uint64_t>& shape);

// The steps of a load on ranks, for a binding that reads files itself. All ranks take them
// together, and get the same FileError. The first gives a descriptor to close, or -1 if there is
// one process.
FRESHET_API int open_on_ranks(const std::string& path);
// The elements of a new stream that this rank must read: whole slices along the slowest axis that
// has more than one.
struct Share {
  uint64_t first;
  uint64_t count;
};
FRESHET_API Share share_of(const brook::stream& stream);
// Fills the stream, if one is given, unless a rank tells of a failure.
FRESHET_API void finish_load(const std::string& path, const std::string& failure,
                             const brook::stream* stream, const void* share);

// Memory that never moves, where another library finds the contents of a whole stream. The stream
// is an ordinary one, which fuses and sweeps: calls read the memory where it is, and what they
// write is copied there when it is handed over.
class FRESHET_API Home {
 public:
  // The other library's memory, dense and row-major, which must outlive this.
  Home(const brook::stream& stream, void* memory);
  // The stream's own memory.
  explicit Home(const brook::stream& stream);
  // Waits for the calls that use the memory.
  ~Home();
  Home(const Home&) = delete;
  Home& operator=(const Home&) = delete;

  void* memory() const;

  // From now on nothing of ours depends on the memory but the stream, for what is put on `queue`.
  // With none, the host waits. If `updates`, the memory gets the stream's contents.
  void hand_over(const brook::stream& stream, bool updates, CUstream_st* queue);
  // Before the stream is next used. Calls start after what is on CUDA's default stream.
  void reclaim();

 private:
  struct State;
  State* state_;
};

// Its number, as for brook::Device. Only the stream of a Series ever changes it.
FRESHET_API unsigned device_of(const brook::stream& stream);

FRESHET_API bool is_profiled();
// False if it is too late, since a device has been opened without one.
FRESHET_API bool start_profile();
// What FRESHET_PROFILE would print if the program ended now, after brook::finish().
FRESHET_API std::string profile_report(bool has_all_advice);

}  // namespace embedding
}  // namespace freshet

#endif
