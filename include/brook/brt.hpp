// BrookGPU's host API, with the private names that its programs use. It leaves `namespace brook`
// closed, as the original did.
#ifndef FRESHET_BROOK_BRT_HPP
#define FRESHET_BROOK_BRT_HPP

#include "../freshet/scalar.h"
#include "Stream.h"
#include "detail/fields.h"
#include "detail/kernel.h"
#include "fixed.h"
#include "operators.h"

namespace brook {

// Puts this thread's new streams on a device. `runtime` is one of runtimeTargets(); null, or one of
// BrookGPU's GPU runtimes such as "ogl" or "dx9", is the default device. The context is ignored.
// The description is allocated with malloc, and `threads` is how many instances keep the device
// busy.
FRESHET_API void initialize(const char* runtime = nullptr, void* context = nullptr,
                            char** description = nullptr, int* threads = nullptr);
inline void initialize(const char* runtime, const char* /*adapter*/, void* context) {
  initialize(runtime, context);
}
inline void finalize() { finish(); }

// There is no graphics context to share with the program.
inline void bind() {}
inline void unbind() {}

// "cpu", then each GPU back end that has a device, then null.
FRESHET_API const char** runtimeTargets();

typedef long long int64;
// From an arbitrary start; it never goes back.
FRESHET_API int64 microseconds();

// A stream of this rank with one float, which is infinity. It lasts as long as the process.
FRESHET_API stream* sentinelStream(int rank);

typedef detail::StreamInterface StreamInterface;
typedef detail::FieldType StreamType;

#define FRESHET_FIELD(name, type, length) \
  constexpr StreamType name = detail::field_type(detail::ComponentOf<type>::get(), length)
#define FRESHET_FIELDS(name, type) \
  FRESHET_FIELD(name, type, 1);    \
  FRESHET_FIELD(name##2, type, 2); \
  FRESHET_FIELD(name##3, type, 3); \
  FRESHET_FIELD(name##4, type, 4)

namespace field_types {
constexpr StreamType __BRTNONE = detail::kNoField;
// NOLINTBEGIN(readability-identifier-naming): pasted names escape this folder's exemption
FRESHET_FIELDS(__BRTFLOAT, float);
FRESHET_FIELDS(__BRTDOUBLE, double);
FRESHET_FIELDS(__BRTFIXED, ::fixed);
FRESHET_FIELDS(__BRTSHORTFIXED, shortfixed);
FRESHET_FIELDS(__BRTCHAR, char);
FRESHET_FIELDS(__BRTUCHAR, uchar);
FRESHET_FIELDS(__BRTINT, int);
FRESHET_FIELDS(__BRTUINT, uint);
// NOLINTEND(readability-identifier-naming)
}  // namespace field_types
using namespace field_types;

#undef FRESHET_FIELDS
#undef FRESHET_FIELD

// The element's fields, ending in __BRTNONE. Programs specialise this for their structs.
template <class Element>
const StreamType* getStreamType(Element* = nullptr) {
  return detail::fields_of(detail::ComponentOf<Element>::get(), sizeof(Element));
}

// The extents come slowest first, and end at -1.
template <class... Extents>
stream::stream(const StreamType* fields, long long slowest, Extents... others) : view_(nullptr) {
  const long long extents[] = {slowest, static_cast<long long>(others)..., -1};
  view_ = detail::create_with_fields(fields, extents);
}

template <class... Extents>
stream::stream(StreamType field, long long slowest, Extents... others) : view_(nullptr) {
  const StreamType fields[] = {field, __BRTNONE};
  *this = stream(fields, slowest, others...);
}

// An iterator made by hand: the extents, -1, the components of the start, and those of the end.
class iter : public stream {
 public:
  template <class... Numbers>
  iter(StreamType field, Numbers... numbers) {
    const double given[] = {static_cast<double>(numbers)...};
    fill(field, given, sizeof...(Numbers));
  }

 private:
  FRESHET_API void fill(StreamType field, const double* numbers, size_t count);
};

}  // namespace brook

using namespace brook::field_types;
using brook::sentinelStream;
using brook::streamGatherOp;
using brook::streamPrint;
using brook::streamRead;
using brook::streamScatterOp;
using brook::streamSize;
using brook::streamSwap;
using brook::streamWrite;

typedef brook::stream __BRTStream;
typedef float __BrtFloat1;
typedef float2 __BrtFloat2;
typedef float3 __BrtFloat3;
typedef float4 __BrtFloat4;

#define BRTALIGNED __attribute__((aligned(16)))

// On 64-bit systems malloc already gives the 16 bytes of alignment that these promise.
inline void* brmalloc(size_t bytes) { return malloc(bytes); }
inline void* brcalloc(size_t count, size_t bytes) { return calloc(count, bytes); }
inline void brfree(void* memory) { free(memory); }

inline const char** brruntimes() { return brook::runtimeTargets(); }
inline int isinf_float(float value) { return __builtin_isinf(value) != 0; }
inline int isnan_float(float value) { return __builtin_isnan(value); }
inline int finite_float(float value) { return __builtin_isfinite(value); }

#endif
