#include "lang/tree.h"

#include <algorithm>

namespace freshet::lang {
namespace {

using Kind = Stmt::Kind;

uint32_t sequence_exits(const Stmt& block) {
  uint32_t exits = Stmt::kEnds;
  for (const Stmt* stmt : block.body) {
    if ((exits & Stmt::kEnds) != 0) exits = (exits & ~Stmt::kEnds) | stmt->exits;
  }
  return exits;
}

uint32_t loop_exits(const Stmt& loop) {
  const uint32_t body = loop.body.front()->exits;
  const bool is_tested = loop.kind == Kind::While || (body & (Stmt::kEnds | Stmt::kContinues)) != 0;
  const bool can_fail = loop.expr != nullptr && loop.expr->value != 1;
  const bool ends = (is_tested && can_fail) || (body & Stmt::kBreaks) != 0;
  return (body & Stmt::kReturns) | (ends ? Stmt::kEnds : 0);
}

uint32_t switch_exits(const Stmt& choice) {
  uint32_t exits = 0;
  for (const Stmt* arm : choice.body) exits |= arm->exits;
  const bool ends = (exits & Stmt::kBreaks) != 0 ||
                    std::ranges::none_of(choice.body, &Stmt::is_default) ||
                    choice.body.back()->can_end();
  return (exits & (Stmt::kContinues | Stmt::kReturns)) | (ends ? Stmt::kEnds : 0);
}

uint32_t exits_of(const Stmt& stmt) {
  switch (stmt.kind) {
    case Kind::Block:
    case Kind::Case: return sequence_exits(stmt);
    case Kind::If: return stmt.body[0]->exits | stmt.body[1]->exits;
    case Kind::While:
    case Kind::DoWhile: return loop_exits(stmt);
    case Kind::Switch: return switch_exits(stmt);
    case Kind::Break: return Stmt::kBreaks;
    case Kind::Continue: return Stmt::kContinues;
    case Kind::Return: return Stmt::kReturns;
    default: return Stmt::kEnds;
  }
}

}  // namespace

Variable* root_of(const Expr& expr) {
  const Expr* part = &expr;
  while (part->kind == Expr::Kind::Member || part->kind == Expr::Kind::Swizzle ||
         part->kind == Expr::Kind::Index) {
    part = part->operands.front();
  }
  return part->kind == Expr::Kind::Variable ? part->variable : nullptr;
}

uint32_t Function::position_of(ParamKind kind) const {
  return static_cast<uint32_t>(std::ranges::find(params, kind, &Variable::param) - params.begin());
}

bool Function::has_param(ParamKind kind) const {
  return std::ranges::count(params, kind, &Variable::param) > 0;
}

void summarise(Stmt& stmt) {
  stmt.exits = exits_of(stmt);
  const Expr* initialiser = stmt.variable != nullptr ? stmt.variable->initialiser : nullptr;
  for (const Expr* expr : {stmt.expr, stmt.step, initialiser}) {
    if (expr != nullptr) stmt.depth = std::max(stmt.depth, expr->depth + 1);
  }
  uint32_t nesting = 1;
  for (const Stmt* part : stmt.body) {
    stmt.depth = std::max(stmt.depth, nesting + part->depth);
    if (part->exits != Stmt::kEnds) ++nesting;
  }
}

}  // namespace freshet::lang
