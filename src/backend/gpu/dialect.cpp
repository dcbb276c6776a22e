#include "backend/gpu/dialect.h"

namespace freshet::backend::gpu {
namespace {

constexpr Dialect kCuda = {
    .prelude = "typedef long long i64;\ntypedef unsigned long long u64;\n",
    .halves =
        "__device__ inline i16 to_half(f32 x) {\n"
        "  i16 h; asm(\"cvt.rn.f16.f32 %0, %1;\" : \"=h\"(h) : \"f\"(x)); return h;\n}\n"
        "__device__ inline f32 from_half(i16 h) {\n"
        "  f32 x; asm(\"cvt.f32.f16 %0, %1;\" : \"=f\"(x) : \"h\"(h)); return x;\n}\n",
    .entry = "extern \"C\" __global__ void __launch_bounds__({0}, {2}) {1}",
    .uniform_table = "__constant__ ",
    .varying_table = "__device__ const ",
    .shared = "__shared__ ",
    .restrict = " __restrict__",
    .has_volatile_vectors = false,
    .passes_offsets = false,
    .thread_id = "threadIdx.x",
    .group_id = "blockIdx.{0}",
    .group_count = "gridDim.{0}",
    .vector = "uint{0}{{{1}}}",
    .barrier = "__syncthreads();",
    .fence = "__threadfence();",
    .ballot = "{} = __ballot_sync(~0u, {});",
    .atomic_prefix = {"atomic", "atomic"},
    .atomics = {"Add", "Min", "Max", "And", "Or", "Xor", "Exch", "CAS"},
    .adds_floats = {true, true},
    .has_float_add_call = true,
    .popcount = {"__popc", "__popcll"},
    .clz = {"__clz", "__clzll"},
    .wide_mul_hi = {"__umul64hi", "__mul64hi"},
    .f32_of_bits = "__uint_as_float({0})",
    .bits_of_f32 = "__float_as_uint({0})",
    .f64_of_bits = "__longlong_as_double({0})",
    .bits_of_f64 = "__double_as_longlong({0})",
    .f32_suffix = "f",
    .f32_to_word = "__float2{0}_rz({1})",
    .orders_zeros = true,
    .jumps_past_declarations = false,
    .is_nvidia = true,
};

constexpr Dialect kOpenCl = {
    .prelude = "#pragma OPENCL FP_CONTRACT OFF\ntypedef long i64;\ntypedef ulong u64;\n",
    .doubles = "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n",
    .wide_atomics =
        "#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable\n"
        "#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable\n",
    .halves =
        "i16 to_half(f32 x) { i16 h; vstore_half_rte(x, 0, (__private half*)&h); return h; }\n"
        "f32 from_half(i16 h) { return vload_half(0, (__private half*)&h); }\n",
    .entry = "__kernel __attribute__((reqd_work_group_size({0}, 1, 1))) void {1}",
    .global = "__global ",
    .constant_buffer = "__constant ",
    .uniform_table = "__constant ",
    .varying_table = "__constant ",
    .shared = "__local ",
    .shared_pointer = "__local ",
    .restrict = " restrict",
    .has_volatile_vectors = true,
    .passes_offsets = true,
    .thread_id = "(u32)get_local_id(0)",
    .group_id = "(u32)get_group_id({1})",
    .group_count = "(u32)get_num_groups({1})",
    .vector = "(uint{0})({1})",
    .barrier = "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);",
    .fence = "mem_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);",
    .atomic_prefix = {"atomic_", "atom_"},
    .atomics = {"add", "min", "max", "and", "or", "xor", "xchg", "cmpxchg"},
    .adds_floats = {false, false},
    .has_float_add_call = false,
    .popcount = {"popcount", "popcount"},
    .clz = {"clz", "clz"},
    .wide_mul_hi = {"mul_hi", "mul_hi"},
    .f32_of_bits = "as_float({0})",
    .bits_of_f32 = "as_uint({0})",
    .f64_of_bits = "as_double({0})",
    .bits_of_f64 = "as_ulong({0})",
    .fast_prefix = "native_",
    .orders_zeros = false,
    .jumps_past_declarations = true,
    .is_nvidia = false,
};

// A double has so many more digits that rounding twice does no harm. Being volatile keeps
// the compiler from seeing that, and going back to floats.
constexpr std::string_view kDivisionByDoubles = R"(#pragma OPENCL EXTENSION cl_khr_fp64 : enable
float exact_divide(float a, float b) {
  volatile double wide = b;
  return (float)(a / wide);
}
float exact_sqrt(float a) {
  volatile double wide = a;
  return (float)sqrt(wide);
}
)";

// One step of Newton's method finds any result that a float can hold, such as that of 21 / 7.
constexpr std::string_view kRefinedDivision = R"(float exact_divide(float a, float b) {
  const float rough = a / b, fine = rough + fma(-rough, b, a) / b;
  return isnormal(fine) ? fine : rough;
}
float exact_sqrt(float a) {
  const float rough = sqrt(a), fine = rough + fma(-rough, rough, a) / (2 * rough);
  return isnormal(fine) ? fine : rough;
}
)";

}  // namespace

Dialect dialect_of(Language language, const schedule::Limits& limits) {
  Dialect dialect = language == Language::Cuda ? kCuda : kOpenCl;
  if (language == Language::OpenCl && limits.is_nvidia) {
    dialect.adds_floats = {true, true};
    // OpenCL's own fence promises nothing beyond the group.
    dialect.fence = R"(asm volatile("membar.gl;" ::: "memory");)";
    dialect.ballot =
        R"(asm volatile("{{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.ballot.b32 %0, p, -1; }}")"
        R"( : "=r"({}) : "r"((u32){}));)";
    dialect.orders_zeros = true;
    dialect.is_nvidia = true;
  }
  if (language == Language::OpenCl && !limits.has_exact_division) {
    dialect.exact_division = limits.has_doubles ? kDivisionByDoubles : kRefinedDivision;
  }
  dialect.hides_non_finite = limits.is_pocl;
  if (!limits.adds_doubles) dialect.adds_floats[1] = false;
  return dialect;
}

Dialect early_dialect(const schedule::Limits& limits) {
  Dialect dialect = dialect_of(Language::Cuda, limits);
  dialect.opening =
      R"(asm volatile("griddepcontrol.wait; griddepcontrol.launch_dependents;" ::: "memory");)";
  dialect.restrict = "";  // the compiler could move a load through such a pointer before the wait
  return dialect;
}

Dialect resuming_dialect(const schedule::Limits& limits) {
  Dialect dialect = dialect_of(Language::OpenCl, limits);
  dialect.thread_id = "thread";
  dialect.group_id = "group.{0}";
  dialect.group_count = "groups.{0}";
  dialect.resumes = true;
  return dialect;
}

}  // namespace freshet::backend::gpu
