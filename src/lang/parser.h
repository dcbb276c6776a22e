// Parses one item of the outline by recursive descent, checking as it goes.
#pragma once

#include "lang/checker.h"
#include "lang/file_scope.h"

namespace freshet::lang {

class Parser {
 public:
  // `function` receives the kernel, if the item is one.
  Parser(const Item& item, FileScope& file_scope, Function* function);
  Parser(const Parser&) = delete;
  Parser& operator=(const Parser&) = delete;

  // Without arguments, a generic kernel's parameters get placeholders. Returns what they got.
  TemplateArguments parse_kernel_head(const TemplateArguments& arguments = {});
  void parse_kernel_body();
  // `<float, 4>`; none after a mistake.
  std::optional<TemplateArguments> parse_entry_arguments();
  // Returns whether the item could be read to its end.
  bool parse_file_declaration();

 private:
  // Thrown, once reported, to where parsing can resume.
  struct SyntaxError : std::exception {};

  // Counts one level of recursion, and may open a scope for it.
  class Nested {
   public:
    explicit Nested(Parser& parser, bool opens_scope = false);
    Nested(const Nested&) = delete;
    Nested& operator=(const Nested&) = delete;
    ~Nested();

   private:
    Parser& parser_;
    bool opens_scope_;
  };

  struct Specifiers {
    const Type* type = nullptr;
    Type* defined_struct = nullptr;
    bool is_const = false;
    bool is_static = false;
    bool is_typedef = false;
    bool is_out = false;
    bool is_reduce = false;
    bool is_vout = false;
    bool is_iter = false;
    bool is_shared = false;
    bool is_auto = false;
  };

  // An array's lengths, slowest first; 0 where none is given.
  using Lengths = std::vector<uint32_t>;
  static constexpr uint32_t kErrorLength = UINT32_MAX;

  // parser.cpp
  const Token& peek(size_t ahead = 0) const { return token_at(item_.tokens, at_ + ahead); }
  const Token& take();
  Location here() const;
  bool accept(std::string_view spelling);
  void expect(std::string_view spelling);
  const Token& expect_name(std::string_view what);
  [[noreturn]] void expected(std::string_view what);
  [[noreturn]] void reject(Problem problem, std::string message, std::string cure = {});
  [[noreturn]] void reject_pointer();
  Scope& scope() { return scopes_.empty() ? file_scope_.scope_ : scopes_.back(); }
  void declare(const Token& name, Symbol symbol);
  const Symbol* find_local(std::string_view name) const;
  const Type* find_type(const Token& name);
  const Type* find_tag(std::string_view tag);
  // `use` says what could stand where the name does.
  enum class Use : uint8_t { Type, Value, Call };
  std::string suggest_name(std::string_view name, Use use) const;

  // parse_kernel.cpp
  void parse_group_size();
  void parse_parameter();
  void parse_parameter_axes(Variable& param, const Specifiers& specifiers);
  void check_reduction();
  void check_outputs();

  // parse_generic.cpp
  TemplateArguments parse_template_head(const TemplateArguments& arguments);
  TemplateArgument parse_template_parameter(const TemplateArgument* argument);
  TemplateArguments parse_template_arguments();
  Overloads* find_kernels(std::string_view name);

  // parse_call.cpp
  bool starts_call();
  Expr* parse_call();
  Exprs parse_arguments();
  Expr* parse_kernel_call(Overloads& kernels, Location location);
  Expr* parse_named_cast(const Token& name);
  Expr* parse_printf(const BuiltinInfo& builtin, Location location);
  Expr* parse_assert(const BuiltinInfo& builtin, Location location);

  // parse_operator.cpp
  void parse_operator_sign();
  void check_operator(const Token& sign);
  Expr* call_operator(std::string_view sign, const Exprs& operands, Location location);

  // parse_type.cpp
  bool starts_type(size_t ahead = 0);
  bool starts_with_mark(std::string_view mark);
  Specifiers parse_specifiers(bool may_be_auto = false);
  bool accept_mark(Specifiers& specifiers);
  bool accept_qualifier(Specifiers& specifiers);
  const Type* parse_type_name();
  const Type* parse_named_type();
  const Type* parse_integer_words();
  const Type* parse_tag_use();
  const Type* parse_struct(Specifiers& specifiers);
  void parse_members(Type& structure);
  const Type* parse_enum();
  Lengths parse_lengths();
  const Type* object_type(const Type* element, const Lengths& lengths, const Token& name);

  // parse_declaration.cpp
  bool starts_declaration();
  void parse_declaration(std::vector<const Stmt*>& statements);
  void parse_typedef(const Specifiers& specifiers);
  void name_type(const Token& name, const Specifiers& specifiers, uint32_t pointer_depth);
  Variable& parse_variable(const Specifiers& specifiers);
  void parse_deduced(Variable& variable);
  void check_storage(const Variable& variable, const Specifiers& specifiers);
  Expr* parse_initialiser(const Type* type);
  Exprs parse_braces(const Type* type);
  Exprs parse_parts(const Type* type);
  Expr* parse_part(const Type* type);

  // parse_statement.cpp
  const Stmt* finish(Stmt stmt);
  const Stmt* parse_block();
  void parse_into(std::vector<const Stmt*>& statements);
  void recover(size_t start);
  const Stmt* parse_substatement();
  const Stmt* parse_statement();
  const Expr* parse_test();
  const Stmt* parse_if();
  const Stmt* parse_loop_body();
  const Stmt* parse_while();
  const Stmt* parse_do();
  const Stmt* parse_for();
  const Stmt* parse_switch();
  void parse_labels(Stmt& arm, const Type* type, std::set<std::optional<int64_t>>& seen);
  const Stmt* parse_jump();
  const Stmt* parse_return();

  // parse_expression.cpp
  Expr* parse_expression();
  Expr* parse_assignment();
  Expr* parse_conditional();
  Expr* parse_binary(int least_precedence);
  Expr* parse_unary();
  bool starts_cast();
  Expr* parse_sizeof();
  Expr* parse_postfix(Expr* expr);
  Expr* parse_primary();
  Expr* parse_name();
  void skip_declarator_brackets(const Token& name);
  Expr* unknown_name(const Token& name, Use use);

  const Item& item_;
  FileScope& file_scope_;
  Module& module_;
  Reporter& reporter_;
  Function* function_;
  Checker check_;
  size_t at_ = 0;
  std::deque<Scope> scopes_;
  std::set<std::string_view> unknown_names_;  // each is reported once
  Expr* pending_part_ = nullptr;              // of an initialiser: parsed, but not yet placed
  uint32_t loops_ = 0;
  uint32_t switches_ = 0;
  bool in_head_ = false;
  bool in_assertion_ = false;
};

bool is_keyword(const Token& token);

}  // namespace freshet::lang
