// Statements. Each starts with every flag down.
#include <algorithm>
#include <utility>

#include "ir/lower/assigned.h"
#include "ir/lower/frame.h"

namespace freshet::ir::lowering {

using lang::Stmt;
using Kind = Stmt::Kind;

void Frame::execute(const Stmt& stmt) {
  emit_.locate(stmt.location);
  switch (stmt.kind) {
    case Kind::Block:
    case Kind::Case:
      if (!stmt.body.empty()) sequence(*stmt.body.front(), Stmts(stmt.body).subspan(1));
      break;
    case Kind::Declare: declare(*stmt.variable); break;
    case Kind::Evaluate: evaluate(*stmt.expr); break;
    case Kind::If:
      // A constant condition must not hide an update of a scatter, which would then race.
      if (stmt.expr->value && stmt.exits == Stmt::kEnds)
        return execute(*stmt.body[*stmt.expr->value != 0 ? 0 : 1]);
      branch_on(stmt, {});
      break;
    case Kind::While:
    case Kind::DoWhile: with_target(Kind::Break, [&] { loop(stmt); }); break;
    case Kind::Switch: with_target(Kind::Break, [&] { select(stmt); }); break;
    default: jump(stmt);
  }
}

void Frame::sequence(const Stmt& first, Stmts rest) {
  for (const Stmt* stmt = &first;; stmt = rest.front(), rest = rest.subspan(1)) {
    // If only one arm can end, the rest belongs to it; but where an Exit will do, that is better.
    const bool can_exit = loop_results_ != nullptr && (stmt->exits & Stmt::kContinues) == 0;
    if (stmt->kind == Kind::If && stmt->body[0]->can_end() != stmt->body[1]->can_end() &&
        !can_exit) {
      return branch_on(*stmt, rest);
    }
    execute(*stmt);
    if (rest.empty() || !stmt->can_end()) return;
    if (stmt->exits == Stmt::kEnds) continue;
    if (loop_results_ != nullptr) exit_if_flagged();
    if (const Value flag = any_flag(targets_.size()); flag != emit_.truth(false)) {
      return branch(
          flag, [] {}, [&] { with_flags_down([&] { sequence(*rest.front(), rest.subspan(1)); }); });
    }
  }
}

void Frame::branch(Value condition, const std::function<void()>& then,
                   const std::function<void()>& otherwise) {
  const auto arm = [](const std::function<void()>& fill) {
    return [&fill] {
      fill();
      return Values();
    };
  };
  const auto* results = std::exchange(loop_results_, nullptr);
  emit_.choose(condition, arm(then), arm(otherwise));
  loop_results_ = results;
}

void Frame::branch_on(const Stmt& test, Stmts rest) {
  branch(
      evaluate(*test.expr).front(), [&] { sequence(*test.body[0], rest); },
      [&] { sequence(*test.body[1], rest); });
}

void Frame::with_target(Kind jump, const std::function<void()>& body) {
  targets_.push_back({jump, emit_.add_slots({emit_.truth(false)})});
  body();
  targets_.pop_back();
}

// For code that runs only if no flag is up.
void Frame::with_flags_down(const std::function<void()>& body) {
  Values earlier;
  for (const Target& target : targets_) {
    earlier.push_back(emit_.get(target.flag));
    emit_.set(target.flag, emit_.truth(false));
  }
  body();
  // A flag that the body left alone then needs no merging.
  for (size_t i = 0; i < targets_.size(); ++i) {
    if (emit_.get(targets_[i].flag) == emit_.truth(false)) emit_.set(targets_[i].flag, earlier[i]);
  }
}

// Of the outermost so many targets.
Value Frame::any_flag(size_t targets) {
  Value any = emit_.truth(false);
  for (const Target& target : std::span(targets_).first(targets))
    any = emit_.either(any, emit_.get(target.flag));
  return any;
}

void Frame::jump(const Stmt& stmt) {
  if (stmt.expr != nullptr) emit_.set(result_, evaluate(*stmt.expr));
  const auto target =
      std::ranges::find(targets_.rbegin(), targets_.rend(), stmt.kind, &Target::jump);
  emit_.set(target->flag, emit_.truth(true));
}

void Frame::loop(const Stmt& stmt) {
  std::vector<Slot> carried;
  for (const lang::Variable* variable : assigned_in(stmt)) {
    // One with no place yet is declared inside the loop.
    const auto place = places_.find(variable);
    if (place != places_.end())
      std::ranges::copy(place->second.slots(), std::back_inserter(carried));
    if (const auto sink = sinks_.find(variable); sink != sinks_.end())
      carried.push_back(sink->second.cursor);
  }
  std::vector<Slot> results = carried;
  if ((stmt.exits & Stmt::kReturns) != 0) {
    results.push_back(targets_.front().flag);
    results.insert(results.end(), result_.begin(), result_.end());
  }

  const auto* outer_results = std::exchange(loop_results_, &results);
  const Values last = emit_.loop(emit_.get(carried), [&](const Values& params) {
    emit_.set(carried, params);
    if (stmt.kind == Kind::While) exit_unless(stmt.expr);
    with_target(Kind::Continue, [&] {
      execute(*stmt.body.front());
      exit_if_flagged();
    });
    if (stmt.step != nullptr) evaluate(*stmt.step);
    if (stmt.kind == Kind::DoWhile) exit_unless(stmt.expr);
    emit_.locate(stmt.location);
    return emit_.get(carried);
  });
  loop_results_ = outer_results;
  emit_.set(results, last);
}

// Always emits an Exit, since the IR wants one even in a loop without end.
void Frame::exit_unless(const lang::Expr* test) {
  const Value leaves =
      test == nullptr ? emit_.truth(false) : emit_.negation(evaluate(*test).front());
  emit_.exit(leaves, emit_.get(*loop_results_));
}

// The innermost target is the loop's own `continue`.
void Frame::exit_if_flagged() {
  const size_t outside = targets_.size() - 1;
  const Value leaves = any_flag(outside);
  if (leaves == emit_.truth(false)) return;
  emit_.exit(leaves, emit_.get(*loop_results_));
  for (const Target& target : std::span(targets_).first(outside))
    emit_.set(target.flag, emit_.truth(false));
}

void Frame::select(const Stmt& stmt) {
  const Value value = evaluate(*stmt.expr).front();
  Values matches;
  for (const Stmt* arm : stmt.body) {
    Value match = emit_.truth(false);
    for (const int64_t label : arm->labels)
      match = emit_.either(match, emit_.apply(Op::Eq, {value, emit_.number(value.type, label)}));
    matches.push_back(match);
    for (const Stmt* part : arm->body) {
      if (part->variable != nullptr) define(*part->variable, emit_.zeros(part->variable->type));
    }
  }
  if (matches.empty()) return;

  const auto fallback = std::ranges::find_if(stmt.body, &Stmt::is_default);
  const bool has_default = fallback != stmt.body.end();
  if (std::ranges::none_of(Stmts(stmt.body).first(matches.size() - 1), &Stmt::can_end)) {
    const auto* results = std::exchange(loop_results_, nullptr);
    select_one(stmt.body, matches, has_default ? *fallback : nullptr);
    loop_results_ = results;
    return;
  }

  if (has_default) {
    Value& match = matches[fallback - stmt.body.begin()];
    match = emit_.truth(false);
    Value any = match;
    for (const Value other : matches) any = emit_.either(any, other);
    match = emit_.negation(any);
  }
  Value falls = emit_.truth(false);
  for (size_t i = 0; i < matches.size(); ++i) {
    const Stmt& arm = *stmt.body[i];
    const Value runs = emit_.either(falls, matches[i]);
    branch(runs, [&] { with_flags_down([&] { execute(arm); }); }, [] {});
    falls = arm.can_end() ? emit_.apply(Op::And, {runs, emit_.negation(any_flag(targets_.size()))})
                          : emit_.truth(false);
  }
}

// Where no arm falls into the next, a chain of branches shows that exactly one of them runs.
void Frame::select_one(Stmts arms, std::span<const Value> matches, const Stmt* fallback) {
  if (arms.empty()) {
    if (fallback != nullptr) execute(*fallback);
    return;
  }
  const auto others = [&] { select_one(arms.subspan(1), matches.subspan(1), fallback); };
  if (arms.front() == fallback) return others();
  branch(matches.front(), [&] { execute(*arms.front()); }, others);
}

}  // namespace freshet::ir::lowering
