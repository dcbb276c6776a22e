// Random statements. Every loop ends after a few trips, and still does if whole lines are removed.
#pragma once

#include "expressions.h"

namespace freshet::test {

// A statement that only the outermost kernel has, such as an atomic update.
struct Special {
  std::string form;  // for Expressions::fill
  Numeric type;
};

class Statements {
 public:
  // `result` is what the kernel returns.
  Statements(Dice& dice, Scope scope, std::optional<Numeric> result,
             std::vector<Special> specials = {});

  // The lines of a body with about `count` statements, which ends by assigning to most `outputs`.
  std::string body(int count, const std::vector<Variable>& outputs);

 private:
  struct Enclosure {
    int depth = 0;
    int loops = 0;
    bool can_break = false;
  };

  void line(const std::string& text);
  std::string fill(std::string_view form, Numeric type = {});
  std::string new_name() { return "v" + std::to_string(names_++); }

  void block(Enclosure where);
  void statement(Enclosure where);
  void close_scope(size_t outer_variables);
  void note(const Variable& variable);

  void declare_number();
  void declare_aggregate();
  void declare_split();
  void assign();
  void copy_struct();
  void call();
  std::string array_for(const Variable& param);
  void special();

  void branch(Enclosure where);
  void loop(Enclosure where);
  void choice(Enclosure where);
  void jump(Enclosure where);

  Dice& dice_;
  Scope scope_;
  Expressions expressions_;
  std::optional<Numeric> result_;
  std::vector<Special> specials_;
  std::string text_;
  size_t indent_ = 2;
  int left_ = 0;  // statements
  int names_ = 0;
};

}  // namespace freshet::test
