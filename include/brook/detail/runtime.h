// What the typed headers and generated code ask of libbrook. Not for programs to call.
// Every function may be called from any thread, and none throws unless use_exceptions() is on.
#ifndef FRESHET_BROOK_DETAIL_RUNTIME_H
#define FRESHET_BROOK_DETAIL_RUNTIME_H

#include <stddef.h>

#define FRESHET_API __attribute__((visibility("default")))

namespace brook {

class stream;

enum BRerror {
  BR_NO_ERROR = 0,
  BR_ERROR_DECLARATION,
  BR_ERROR_READ,
  BR_ERROR_WRITE,
  BR_ERROR_KERNEL,
  BR_ERROR_DOMAIN,
  BR_ERROR_ASSIGN,
  BR_ERROR_INVALID_PARAMATER,  // Brook+'s spelling
  BR_ERROR_NOT_SUPPORTED,
  BR_ERROR_WARNING
};

// Waits for all work on all devices.
FRESHET_API void finish();

namespace detail {

// A whole stream or a domain of one, counted by reference. Null stands for a stream that was never
// declared, and every function accepts it.
struct View;

// Extents and positions come x first. Bad ones give a view that carries an error.
FRESHET_API View* create(size_t element_bytes, unsigned rank, const long long* extents);
FRESHET_API View* domain(View* view, unsigned rank, const long long* start, const long long* end);
// The same one-dimensional stream, but a call that it gives its shape to runs `count` instances.
FRESHET_API View* exec_domain(View* view, long long count);
// An extent or a position that was given as a real number. With a fraction, it is a bad one.
FRESHET_API long long whole_number(long double number);
// Before two handles are swapped, so that a tape knows what each named when it began.
FRESHET_API void note_swap(const stream& a, const stream& b) noexcept;
// The same before a handle is moved from, and before one is assigned to.
FRESHET_API void note_move(const stream& from) noexcept;
FRESHET_API void note_assignment(const stream& to, const stream& from) noexcept;
FRESHET_API void retain(View* view);
FRESHET_API void release(View* view);  // the last one waits for the stream's async writes

// Brook+ and BrookGPU took any pointer and any flags for a transfer, and cut fractions off extents.
// Code in their dialects calls this before anything else runs.
FRESHET_API void allow_old_habits();

FRESHET_API unsigned rank(const View* view);
FRESHET_API const unsigned* extents(const View* view);  // four of them, padded with 1

FRESHET_API void read(View* view, const void* from, const char* flags);
FRESHET_API void write(View* view, void* to, const char* flags);
FRESHET_API void assign(View* to, View* from);
FRESHET_API bool finish(View* view);  // false if the stream carries an error
FRESHET_API bool is_sync(View* view);
FRESHET_API BRerror take_error(View* view);
FRESHET_API const char* take_error_log(View* view);  // valid until this thread asks again

enum FloatMode { kDefaultFloat, kStrictFloat, kFastFloat };

// The kernels of one .br file. Generated code keeps these two in static storage, with `state` null.
struct Module {
  const char* source;  // preprocessed, with line markers
  FloatMode float_mode;
  void* state;
};

struct Kernel {
  Module* module;
  const char* name;
  void* state;
};

// A view, or else `bytes` of host memory: a constant, or the variable that receives a reduction.
struct Argument {
  View* view;
  const void* data;
  size_t bytes;
};

// The arguments are in the order of the kernel's parameters.
FRESHET_API void call(Kernel& kernel, const Argument* arguments, size_t count);

// A box of a call's instances, x first. An extent of 0 reaches to the end of its axis.
struct Region {
  unsigned origin[4];
  unsigned extents[4];
};

// Runs only those instances. They keep their positions, and other elements keep their values.
FRESHET_API void call_over(const Region& region, Kernel& kernel, const Argument* arguments,
                           size_t count);

// Devices are numbered across all back ends, and live as long as the process.
struct DeviceInfo {
  const char* backend;  // "cuda", "opencl", "cpu" or "check"
  const char* name;
  bool is_gpu;
};

// The devices of a type ("cal", "cpu" or "all"), as up to `capacity` numbers. Returns their count.
FRESHET_API unsigned find_devices(const char* type, unsigned* numbers, unsigned capacity);
FRESHET_API DeviceInfo device_info(unsigned number);
// The device on which the calling thread's new streams live.
FRESHET_API unsigned current_device();
FRESHET_API void use_device(unsigned number);

}  // namespace detail
}  // namespace brook

#endif
