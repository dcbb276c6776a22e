// Lowers the body of one kernel: the one that the host calls, or one inlined call.
//
// The IR has no jumps but Exit. So `break`, `continue` and `return` each raise a flag, what follows
// them runs only while no flag is up, and a loop exits on the flags of targets outside it. Flags
// are slots, and so vanish wherever their value is plain.
#pragma once

#include "ir/lower/place.h"

namespace freshet::ir::lowering {

// A smaller array whose subscripts are all constant is just so many variables.
inline constexpr uint32_t kMaxSlotsOfArray = 64;

// Constants that all the frames of one outermost block share.
using Constants = std::unordered_map<const lang::Variable*, Place>;

// Where a `vout` parameter's pushes go.
struct Sink {
  Emitter::Slot cursor;             // a U32, which each push advances
  std::optional<uint32_t> scatter;  // none if they are only counted
};

class Frame {
 public:
  Frame(Emitter& emit, Constants& constants) : emit_(emit), constants_(constants) {}

  // These give a parameter its argument. `input` is the Input that a stream's element came from.
  void bind(const lang::Variable& variable, Place place);
  void define(const lang::Variable& variable, const Values& first,
              std::optional<uint32_t> input = {});
  void connect(const lang::Variable& vout, Sink sink) { sinks_[&vout] = sink; }

  // Returns what the function returns.
  Values run(const lang::Function& function);
  Values load(const lang::Variable& variable) { return places_.at(&variable).load(emit_); }

 private:
  using Slot = Emitter::Slot;
  using Stmts = std::span<const lang::Stmt* const>;

  struct Target {
    lang::Stmt::Kind jump;
    Slot flag;
  };

  // An operand of `+` or `-`: `value`, times `factor` if there is one.
  struct Term {
    Values value;
    Values factor;
  };

  // frame.cpp
  Place allocate(const lang::Variable& variable, const Values& first);
  std::optional<Place> precompute(const lang::Variable& variable);
  const Place& global(const lang::Variable& variable);
  void declare(const lang::Variable& variable);
  Values call(const lang::Expr& expr);
  Values intrinsic(const lang::Expr& expr);
  std::optional<uint32_t> input_of(const lang::Variable* variable) const;

  // expression.cpp
  Values evaluate(const lang::Expr& expr);
  Place place_of(const lang::Expr& expr);
  Place index(const lang::Expr& expr);
  Values convert(Values values, const lang::Type* type);
  Values binary(const lang::Expr& expr);
  Values logical(const lang::Expr& expr);
  Term term(const lang::Expr& expr);
  Values sum(const lang::Expr& expr);
  Values conditional(const lang::Expr& expr);
  Values assign(const lang::Expr& expr);
  Values position(const lang::Expr& expr);

  // builtins.cpp
  Values builtin(const lang::Expr& expr);
  Values atomic(const lang::Expr& expr);
  Values shuffle(lang::Builtin builtin, Values operands);
  void push(const lang::Variable& vout);
  void print(Message message, Values values);

  // statement.cpp
  void execute(const lang::Stmt& stmt);
  void sequence(const lang::Stmt& first, Stmts rest);
  void branch(Value condition, const std::function<void()>& then,
              const std::function<void()>& otherwise);
  void branch_on(const lang::Stmt& test, Stmts rest);
  void with_target(lang::Stmt::Kind jump, const std::function<void()>& body);
  void with_flags_down(const std::function<void()>& body);
  Value any_flag(size_t targets);
  void jump(const lang::Stmt& stmt);
  void loop(const lang::Stmt& stmt);
  void exit_unless(const lang::Expr* test);
  void exit_if_flagged();
  void select(const lang::Stmt& stmt);
  void select_one(Stmts arms, std::span<const Value> matches, const lang::Stmt* fallback);

  Emitter& emit_;
  Constants& constants_;
  std::unordered_map<const lang::Variable*, Place> places_;
  std::unordered_map<const lang::Variable*, uint32_t> inputs_;
  std::unordered_map<const lang::Variable*, Sink> sinks_;
  std::vector<Slot> result_;
  std::vector<Target> targets_;  // outermost first
  // While code goes straight into a Loop's block, where it may Exit: the slots of its results.
  const std::vector<Slot>* loop_results_ = nullptr;
  const Place* assigned_ = nullptr;  // what a Current expression reads
};

}  // namespace freshet::ir::lowering
