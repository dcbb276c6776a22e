// The checked syntax tree: names are resolved, every expression has a type, and every conversion
// is explicit.
#pragma once

#include <deque>
#include <optional>

#include "lang/dialect.h"
#include "lang/intrinsic.h"
#include "lang/operator.h"
#include "lang/signature.h"
#include "lang/source.h"
#include "lang/type.h"

namespace freshet::lang {

struct Expr;
struct Function;

struct Variable {
  std::string_view name;
  const Type* type;  // a gather or scatter is an array of unknown lengths
  Location location;
  std::optional<ParamKind> param;
  std::vector<uint32_t> sizes;  // as in ParamSignature
  bool is_global = false;
  bool is_const = false;
  bool is_shared = false;    // by the instances of a group
  bool is_iter = false;      // as in ParamSignature
  bool is_plain = false;     // likewise
  bool is_assigned = false;  // anywhere but in its declaration
  bool is_indexed = false;   // an array in it has a subscript that is not constant, or is passed on
  const Expr* initialiser = nullptr;
  std::optional<int64_t> value;  // of an integer constant
  const Type* narrow = nullptr;  // what the stream holds, where a reduction widens its input

  // What each element of a parameter's argument is.
  const Type* element() const { return narrow != nullptr ? narrow : element_of(type); }
  // Whether what a kernel does to this parameter is seen by its caller.
  bool is_result() const {
    return param == ParamKind::Output || param == ParamKind::Scatter ||
           param == ParamKind::Reduce || param == ParamKind::Vout;
  }
};

struct Expr {
  enum class Kind : uint8_t {
    Error,
    Literal,   // `value` or `real`
    Variable,  // `variable`
    Member,    // (struct); `member`
    Swizzle,   // (vector or scalar); `components`
    Index,     // (array or vector, index); a vector index takes an axis with each component
    Convert,   // (numeric); a scalar fills a vector, and a wider vector loses its last components
    Saturate,  // (numeric) of the same width, converted to the nearest integer in range
    BitCast,   // (numeric) of the same size
    Compose,   // (parts...): their scalars in order, then zeros
    Negate,    // (a)
    Not,       // (a): every bit of an integer, or a bool
    Binary,    // (a, b) of one type; `op`
    Conditional,  // (condition, a, b); a vector condition chooses for each component
    Comma,        // (a, b)
    Assign,       // (target, value)
    Postfix,      // the same, but gives what the target held
    Current,      // within the value of a compound assignment: what its target holds
    Call,         // (arguments...); `callee`
    Intrinsic,    // (operands..., outputs...); `intrinsic`
    Builtin,      // (arguments...); `builtin`, and `text` for printf and assert
    Position,     // int4: of the instance, or with `variable`, in that stream
    Extents,      // (array): int4
  };

  Kind kind = Kind::Error;
  const Type* type = nullptr;
  Location location;
  std::vector<Expr*> operands;

  std::optional<int64_t> value;  // of any integer constant expression
  double real = 0;
  Operator op = Operator::Add;
  Variable* variable = nullptr;
  const Member* member = nullptr;
  const Function* callee = nullptr;
  const IntrinsicInfo* intrinsic = nullptr;
  const BuiltinInfo* builtin = nullptr;
  std::vector<uint32_t> components;
  std::string_view text;

  // A float only because of literals without a suffix. It becomes double where a double is wanted.
  bool is_flexible = false;
  bool is_coordinate = false;  // what indexof or streamSize gives: integers, converted to floats
  bool is_constant = false;    // made of literals and of file-scope constants
  uint32_t depth = 1;

  bool is_error() const { return type->is_error(); }
};

// The variable that an expression names, whole or in part; null if it names none.
Variable* root_of(const Expr& expr);

struct Stmt {
  enum class Kind : uint8_t {
    Block,     // `body`
    Declare,   // `variable`
    Evaluate,  // `expr`
    If,        // `expr`; `body` is the two arms
    While,     // `expr`, if any, is tested before each pass; `body` is one statement; `step`
    DoWhile,   // the same, tested after each pass
    Switch,    // `expr`; `body` is Cases
    Case,      // a Block with `labels`, or `is_default`
    Break,
    Continue,
    Return,  // `expr`, if any
  };

  // The ways in which control can leave a statement.
  enum Exits : uint8_t { kEnds = 1, kBreaks = 2, kContinues = 4, kReturns = 8 };

  Kind kind = Kind::Block;
  Location location;
  const Expr* expr = nullptr;
  const Expr* step = nullptr;
  const Variable* variable = nullptr;
  std::vector<const Stmt*> body;
  std::vector<int64_t> labels;
  bool is_default = false;
  uint32_t exits = kEnds;
  uint32_t depth = 1;  // of nesting, where all that follows a jump counts as nested

  bool can_end() const { return (exits & kEnds) != 0; }
};

// Sets `exits` and `depth` from those of the statement's parts.
void summarise(Stmt& stmt);

struct Function {
  std::string_view name;
  Location location;
  const Type* result = nullptr;
  std::vector<Variable*> params;
  const Stmt* body = nullptr;
  bool is_reduction = false;
  uint32_t group_size = 0;
  std::string_view entry;  // what the host asks for it by; empty if it cannot
  bool is_called = false;  // by name, from some kernel
  // Of a reduction that widens its input: the same text, checked with the input as it is declared.
  Function* as_declared = nullptr;

  // These leave out what the callees do.
  std::vector<const Expr*> calls;
  std::optional<Location> position_query;
  std::optional<Location> group_use;
  std::optional<Location> print;
  uint64_t weight = 0;  // about how many scalars it computes

  bool has_param(ParamKind kind) const;
  uint32_t position_of(ParamKind kind) const;  // of the first such parameter
};

struct Module {
  Sources sources;
  Dialect dialect = Dialect::Freshet;  // known before any kernel is parsed
  // The program's own in source order, then those made from generic kernels and the library.
  std::deque<Function> functions;
  // Prototypes, generic kernels checked with placeholders, and what `as_declared` points to.
  std::deque<Function> patterns;
  std::deque<Type> types;
  std::deque<Variable> variables;
  std::deque<Expr> exprs;
  std::deque<Stmt> stmts;
};

}  // namespace freshet::lang
