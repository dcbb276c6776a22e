// Every operation of the IR, with its meaning and its properties.
//
// Arithmetic is total, so any of it may be speculated, and it is the same on every device:
//  - integers wrap; x / 0 is 0; x % 0 is x; MIN / -1 is MIN and MIN % -1 is 0;
//  - a shift count is taken modulo the width of the type;
//  - float to integer conversion truncates and saturates, and NaN becomes 0;
//  - float Min and Max ignore a NaN operand and order -0 before +0;
//  - floats round to nearest, keep denormals, and are fused only by an explicit Fma.
// Only `Library` operations may differ between devices, so they are never folded.
#pragma once

#include <cstdint>
#include <string_view>

namespace freshet::ir {

// clang-format off
enum class Op : uint8_t {
  Const,  // `bits`, zero-extended

  // Operands and result have one type. Rem on floats is fmod. Shr follows the type's sign.
  // And, Or, Xor and Not also take Bool. Round takes halves away from zero, and Rint to the even
  // neighbour. Clz of 0 is the type's width. MulHi is the upper half of the product, and follows
  // the type's sign.
  Add, Sub, Mul, Div, Rem, Neg, Abs, Min, Max,
  And, Or, Xor, Not, Shl, Shr, Popcount, Clz, MulHi,
  Fma, Sqrt, Floor, Ceil, Trunc, Rint, Round,
  Exp, Exp2, Log, Log2, Log10, Pow, Sin, Cos, Tan, Asin, Acos, Atan, Atan2, Sinh, Cosh, Tanh,
  Erf, Log1p, Expm1, Exp10, Erfc, Cbrt, Hypot, Asinh, Acosh, Atanh, Lgamma, Tgamma,

  Eq, Ne, Lt, Le,  // to Bool; only Ne holds for a NaN
  Select,          // (condition, if true, if false)
  Convert,         // by value; to Bool is != 0
  Bitcast,         // between types of one size
  ToHalf,          // from F32 to the bits of the nearest IEEE binary16 number, in an I16
  FromHalf,        // back again, exactly

  If,    // (condition); two blocks, whose yields become the results
  Loop,  // (first values); one block, whose params are the carried values and yields the next ones
  Exit,  // (condition, the loop's results...); only directly inside a Loop's block
  // (an element's fields): the fold of those of the instance's row (passes/rows.h), at the top
  // level. Its block is a `combine`, `bits` says whether that commutes, and `field` is the
  // element's size.
  Fold,

  // `slot` is the array. The index is I32 and in range.
  ArrayLoad,    // (index)
  ArrayStore,   // (index, value)
  ArrayAtomic,  // (index, the Atomic's values...), on a Shared array

  // `slot` is the parameter and `field` the field, or the axis where noted.
  Scalar,

  // What one instance sees. Indices come x first, one for each axis of the parameter; each is I32,
  // U32 or I64, and is clamped to its axis.
  Position,       // I32; `field` is the axis
  SpaceExtent,    // I32; `field` is the axis
  InputPosition,  // I32 position in a resized input; `field` is the axis
  Extent,         // I32; `field` is the axis
  Read,           // of an Input, or what an Output held before the call
  Write,          // (value); at the end of the body, at most once for each field
  Gather,         // (indices...)
  Scatter,        // (value, indices...)
  ScatterRead,    // (indices...); sees this instance's earlier scatters
  ScatterAtomic,  // (the Atomic's values..., indices...)
  Neighbour,      // (value): what it is in a nearby instance (neighbour.h); at the top level
  Print,          // (values...); `slot` is the message. No back end sees it
  Check,          // (number): the call fails unless it is from 0 to under `bits`. Nor this one

  // What the threads of a GPU's group see, and the instances of a kernel with a group size. A warp
  // is 32 of them with consecutive ids. All of the group must reach the last four together.
  ThreadId,     // U32, in the group
  Fence,        // earlier stores become visible to the whole device before later ones
  Barrier,      // orders shared and global memory
  Shuffle,      // (value, mask), on U32: the value of the thread whose id is ours xor mask
  ShuffleFrom,  // (value, lane), on U32: the value of that thread of our warp, modulo 32
  Ballot,       // (condition); U32, whose bit n says that it holds in thread n of our warp

  // What only a GPU thread sees. Addresses are U64 byte offsets into a Buffer parameter.
  GroupId,     // U32; `field` is the axis
  GroupCount,  // U32; `field` is the axis
  Load,        // (address); unsigned; 2 or 4 U32 results are one wide, naturally aligned access
  Store,       // (address, values...); likewise
  Atomic,      // (address, the Atomic's values...)
};
// clang-format on

// The `bits` of an atomic operation, whose result is the old value, or absent if that is not
// wanted. All take 32- and 64-bit integers, and Add, Min and Max take floats too. Those up to Xor
// also take a scatter's narrower integers. They take one value, but for CompareExchange, which
// takes (expected, desired).
enum class Atomic : uint8_t { Add, Min, Max, And, Or, Xor, Exchange, CompareExchange };

constexpr uint32_t value_count(Atomic kind) { return kind == Atomic::CompareExchange ? 2 : 1; }

enum class Effect : uint8_t {
  None,      // a function of its operands alone
  Library,   // the same, but each device has its own implementation
  Context,   // a function of its operands, the launch and the instance or thread
  Observes,  // reads memory that the kernel may change; removable, but not movable
  Mutates,   // changes memory or involves other threads
  Control,
};

struct OpInfo {
  std::string_view name;
  int8_t arity;  // negative when it varies
  Effect effect;
  uint8_t cost;  // roughly, in simple instructions
  bool commutative;
};

const OpInfo& info(Op op);

// Whether equal operands give equal results anywhere in one instance, with no effect.
inline bool is_pure(Op op) { return info(op).effect <= Effect::Context; }

// Whether `slot` is a Buffer parameter and the first operand an address in it.
inline bool accesses_buffer(Op op) { return op >= Op::Load && op <= Op::Atomic; }

}  // namespace freshet::ir
