#include "ir/op.h"

#include <array>

namespace freshet::ir {
namespace {

using enum Effect;
constexpr bool kCommutative = true;

struct Row {
  Op op;
  OpInfo info;
};

constexpr std::array kTable = {
    Row{Op::Const, {"const", 0, None, 0}},
    Row{Op::Add, {"add", 2, None, 1, kCommutative}},
    Row{Op::Sub, {"sub", 2, None, 1}},
    Row{Op::Mul, {"mul", 2, None, 1, kCommutative}},
    Row{Op::Div, {"div", 2, None, 10}},
    Row{Op::Rem, {"rem", 2, None, 12}},
    Row{Op::Neg, {"neg", 1, None, 1}},
    Row{Op::Abs, {"abs", 1, None, 1}},
    Row{Op::Min, {"min", 2, None, 1, kCommutative}},
    Row{Op::Max, {"max", 2, None, 1, kCommutative}},
    Row{Op::And, {"and", 2, None, 1, kCommutative}},
    Row{Op::Or, {"or", 2, None, 1, kCommutative}},
    Row{Op::Xor, {"xor", 2, None, 1, kCommutative}},
    Row{Op::Not, {"not", 1, None, 1}},
    Row{Op::Shl, {"shl", 2, None, 1}},
    Row{Op::Shr, {"shr", 2, None, 1}},
    Row{Op::Popcount, {"popcount", 1, None, 2}},
    Row{Op::Clz, {"clz", 1, None, 2}},
    Row{Op::MulHi, {"mul_hi", 2, None, 2, kCommutative}},
    Row{Op::Fma, {"fma", 3, None, 1}},
    Row{Op::Sqrt, {"sqrt", 1, None, 10}},
    Row{Op::Floor, {"floor", 1, None, 2}},
    Row{Op::Ceil, {"ceil", 1, None, 2}},
    Row{Op::Trunc, {"trunc", 1, None, 2}},
    Row{Op::Rint, {"rint", 1, None, 2}},
    Row{Op::Round, {"round", 1, None, 4}},
    Row{Op::Exp, {"exp", 1, Library, 10}},
    Row{Op::Exp2, {"exp2", 1, Library, 10}},
    Row{Op::Log, {"log", 1, Library, 20}},
    Row{Op::Log2, {"log2", 1, Library, 20}},
    Row{Op::Log10, {"log10", 1, Library, 20}},
    Row{Op::Pow, {"pow", 2, Library, 60}},
    Row{Op::Sin, {"sin", 1, Library, 30}},
    Row{Op::Cos, {"cos", 1, Library, 30}},
    Row{Op::Tan, {"tan", 1, Library, 40}},
    Row{Op::Asin, {"asin", 1, Library, 30}},
    Row{Op::Acos, {"acos", 1, Library, 30}},
    Row{Op::Atan, {"atan", 1, Library, 30}},
    Row{Op::Atan2, {"atan2", 2, Library, 40}},
    Row{Op::Sinh, {"sinh", 1, Library, 30}},
    Row{Op::Cosh, {"cosh", 1, Library, 30}},
    Row{Op::Tanh, {"tanh", 1, Library, 30}},
    Row{Op::Erf, {"erf", 1, Library, 30}},
    Row{Op::Log1p, {"log1p", 1, Library, 30}},
    Row{Op::Expm1, {"expm1", 1, Library, 30}},
    Row{Op::Exp10, {"exp10", 1, Library, 10}},
    Row{Op::Erfc, {"erfc", 1, Library, 40}},
    Row{Op::Cbrt, {"cbrt", 1, Library, 30}},
    Row{Op::Hypot, {"hypot", 2, Library, 30}},
    Row{Op::Asinh, {"asinh", 1, Library, 40}},
    Row{Op::Acosh, {"acosh", 1, Library, 40}},
    Row{Op::Atanh, {"atanh", 1, Library, 40}},
    Row{Op::Lgamma, {"lgamma", 1, Library, 100}},
    Row{Op::Tgamma, {"tgamma", 1, Library, 100}},
    Row{Op::Eq, {"eq", 2, None, 1, kCommutative}},
    Row{Op::Ne, {"ne", 2, None, 1, kCommutative}},
    Row{Op::Lt, {"lt", 2, None, 1}},
    Row{Op::Le, {"le", 2, None, 1}},
    Row{Op::Select, {"select", 3, None, 1}},
    Row{Op::Convert, {"convert", 1, None, 1}},
    Row{Op::Bitcast, {"bitcast", 1, None, 0}},
    Row{Op::ToHalf, {"to_half", 1, None, 1}},
    Row{Op::FromHalf, {"from_half", 1, None, 1}},
    Row{Op::If, {"if", 1, Control, 2}},
    Row{Op::Loop, {"loop", -1, Control, 2}},
    Row{Op::Exit, {"exit", -1, Control, 1}},
    Row{Op::Fold, {"fold", -1, Control, 2}},
    Row{Op::ArrayLoad, {"array_load", 1, Observes, 4}},
    Row{Op::ArrayStore, {"array_store", 2, Mutates, 4}},
    Row{Op::ArrayAtomic, {"array_atomic", -1, Mutates, 8}},
    Row{Op::Scalar, {"scalar", 0, Context, 0}},
    Row{Op::Position, {"position", 0, Context, 0}},
    Row{Op::SpaceExtent, {"space_extent", 0, Context, 0}},
    Row{Op::InputPosition, {"input_position", 0, Context, 0}},
    Row{Op::Extent, {"extent", 0, Context, 0}},
    Row{Op::Read, {"read", 0, Context, 4}},
    Row{Op::Write, {"write", 1, Mutates, 4}},
    Row{Op::Gather, {"gather", -1, Context, 20}},
    Row{Op::Scatter, {"scatter", -1, Mutates, 20}},
    Row{Op::ScatterRead, {"scatter_read", -1, Observes, 20}},
    Row{Op::ScatterAtomic, {"scatter_atomic", -1, Mutates, 20}},
    Row{Op::Neighbour, {"neighbour", 1, Context, 2}},
    Row{Op::Print, {"print", -1, Mutates, 20}},
    Row{Op::Check, {"check", 1, Mutates, 2}},
    Row{Op::ThreadId, {"thread_id", 0, Context, 0}},
    Row{Op::Fence, {"fence", 0, Mutates, 10}},
    Row{Op::Barrier, {"barrier", 0, Mutates, 10}},
    Row{Op::Shuffle, {"shuffle", 2, Mutates, 2}},
    Row{Op::ShuffleFrom, {"shuffle_from", 2, Mutates, 2}},
    Row{Op::Ballot, {"ballot", 1, Mutates, 2}},
    Row{Op::GroupId, {"group_id", 0, Context, 0}},
    Row{Op::GroupCount, {"group_count", 0, Context, 0}},
    Row{Op::Load, {"load", 1, Observes, 20}},
    Row{Op::Store, {"store", -1, Mutates, 20}},
    Row{Op::Atomic, {"atomic", -1, Mutates, 20}},
};

constexpr bool is_in_enum_order() {
  for (size_t i = 0; i < kTable.size(); i++) {
    if (static_cast<size_t>(kTable[i].op) != i) return false;
  }
  return true;
}
static_assert(is_in_enum_order());

}  // namespace

const OpInfo& info(Op op) { return kTable[static_cast<size_t>(op)].info; }

}  // namespace freshet::ir
