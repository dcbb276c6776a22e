#include "ir/lower/assigned.h"

#include <unordered_set>

namespace freshet::ir::lowering {
namespace {

bool is_assigned_operand(const lang::Expr& expr, size_t operand) {
  switch (expr.kind) {
    case lang::Expr::Kind::Assign:
    case lang::Expr::Kind::Postfix: return operand == 0;
    case lang::Expr::Kind::Call: return expr.callee->params[operand]->is_result();
    case lang::Expr::Kind::Intrinsic: return operand >= expr.intrinsic->operands;
    case lang::Expr::Kind::Builtin: return operand == 0 && expr.builtin->changes_first_operand();
    default: return false;
  }
}

struct Finder {
  void visit(const lang::Expr* expr) {
    if (expr == nullptr) return;
    for (size_t i = 0; i < expr->operands.size(); ++i) {
      visit(expr->operands[i]);
      if (!is_assigned_operand(*expr, i)) continue;
      const lang::Variable* root = lang::root_of(*expr->operands[i]);
      if (seen.insert(root).second) variables.push_back(root);
    }
  }

  void visit(const lang::Stmt& stmt) {
    visit(stmt.expr);
    if (stmt.variable != nullptr) visit(stmt.variable->initialiser);
    for (const lang::Stmt* part : stmt.body) visit(*part);
    visit(stmt.step);
  }

  std::unordered_set<const lang::Variable*> seen;
  std::vector<const lang::Variable*> variables;
};

}  // namespace

std::vector<const lang::Variable*> assigned_in(const lang::Stmt& stmt) {
  Finder finder;
  finder.visit(stmt);
  return std::move(finder.variables);
}

}  // namespace freshet::ir::lowering
