#include "lang/foreign_names.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "lang/type.h"

namespace freshet::lang {
namespace {

struct Foreign {
  std::string_view names;  // each between spaces
  std::string_view cure;
  bool is_thread_builtin = false;
};

constexpr auto kForeign = std::to_array<Foreign>({
    {" threadIdx blockIdx blockDim gridDim get_global_id get_local_id get_group_id get_global_size"
     " get_local_size ",
     "a parameter 'a<>' is already this element; instance().x and .y give its position", true},
    {" __syncthreads barrier ",
     "give the kernel Attribute[GroupSize(n, 1, 1)], and call syncGroup()", true},
    {" __shared__ __local ", "write 'shared', in a kernel with Attribute[GroupSize(n, 1, 1)]"},
    {" atomicSub atomicInc atomic_add atomic_sub atomic_inc ", "write atomicAdd(a[i], value)"},
    {" atomicCAS atomic_cmpxchg ", "write atomicCompareExchange(a[i], expected, desired)"},
    {" atomicExch atomic_xchg ", "write atomicExchange(a[i], value)"},
    {" __popc __builtin_popcount ", "write popcount(x)"},
    {" __umulhi __mulhi mul_hi ", "write mulhi(a, b)"},
    {" as_int as_uint as_float __float_as_int __int_as_float reinterpret_cast ",
     "write bit_cast<type>(x)"},
    {" rand random drand48 ", "#include <freshet/std/random.br>, and draw from its generator"},
    {" malloc calloc new ", "use a local array of constant size, or a stream from the host"},
    {" mad ", "write a * b + c, which is fused into one rounding"},
    {" mix ", "write lerp(a, b, t)"},
    {" nan nanf ", "write NAN"},
    {" nexttoward nexttowardf ", "kernels have no long double; write nextafter(x, y)"},
    {" __builtin_ctz __builtin_ctzll countr_zero ", "write ctz(x)"},
    {" __builtin_clz __builtin_clzll __clz countl_zero ", "write clz(x)"},
    {" __ffs ffs ", "for x other than 0, write ctz(x) + 1"},
    {" static_cast ", "write a cast as in C: (float)x"},
    {" mat2 mat3 mat4 dmat2 dmat3 dmat4 ",
     "add #include <freshet/std/matrix.br>, and write float3x3, double2x2 and so on"},
    {" mul matmul ",
     "write a * b, which for the matrices of <freshet/std/matrix.br> is their product"},
    {" det ", "write determinant(a), with <freshet/std/matrix.br>"},
    {" identity eye ", "write diagonal(float3(1)) or the like, with <freshet/std/matrix.br>"},
    {" float2x3 float2x4 float3x2 float3x4 float4x2 float4x3 ",
     "the library's matrices are square; use an array of vectors, one for each row"},
    {" fract ", "write frac(x)"},
    {" inversesqrt ", "write rsqrt(x)"},
    {" gamma ", "the gamma function is tgamma(x)"},
    {" std ", "kernels cannot use the C++ library; write max, sqrt and the like without 'std::'"},
});

const Foreign* find_foreign(std::string_view name) {
  const std::string word = fmt::format(" {} ", name);
  const auto found = std::ranges::find_if(kForeign, [&](const Foreign& foreign) {
    return foreign.names.find(word) != std::string_view::npos;
  });
  return found == kForeign.end() ? nullptr : &*found;
}

}  // namespace

bool is_thread_builtin(std::string_view name) {
  const Foreign* foreign = find_foreign(name);
  return foreign != nullptr && foreign->is_thread_builtin;
}

std::string cure_for_foreign_name(std::string_view name) {
  for (const std::string_view prefix : {"make_", "convert_"}) {
    if (name.starts_with(prefix) && find_builtin_type(name.substr(prefix.size())) != nullptr)
      return fmt::format("write {}(...)", name.substr(prefix.size()));
  }
  const Foreign* foreign = find_foreign(name);
  return std::string(foreign == nullptr ? "" : foreign->cure);
}

}  // namespace freshet::lang
