// The kernels of a program and of the library files that it includes, by name.
//
// A head is parsed when it is first needed and a body some time later, so a kernel may call one
// that follows it, and the library costs only what is used. A generic kernel is parsed once with
// placeholders, which finds the mistakes that no argument could mend, and then again for each list
// of arguments.
#pragma once

#include <memory>
#include <set>

#include "lang/overload.h"
#include "lang/report.h"

namespace freshet::lang {

class FileScope;
class Parser;

class KernelTable {
 public:
  KernelTable(FileScope& file_scope, Module& module, Reporter& reporter)
      : file_scope_(file_scope), module_(module), reporter_(reporter) {}

  void add(const Item& item);
  // Parses the program's own kernels, and all that they call.
  void parse_program();
  // Then makes the kernel that `entry` names, if there is one: see load_with_entry.
  void add_entry(std::string_view entry);

  // Null if there are none. The program's kernels hide the library's, but not from the library.
  Overloads* find(std::string_view name, bool from_library);
  // What a template's parameter stands for, while no kernel is given.
  Overloads* placeholder() { return &placeholder_; }
  // The kernel that suits the call best. Null after a mistake, or if that depends on a placeholder.
  const Function* resolve(Overloads& overloads, const TemplateArguments& given,
                          std::span<Expr* const> arguments, Location location);
  // The steps of that, for a call that may not be made. The first two report nothing.
  static std::optional<Match> best_match(Overloads& overloads, const TemplateArguments& given,
                                         std::span<Expr* const> arguments);
  static std::vector<Match> all_matches(Overloads& overloads, std::span<Expr* const> arguments);
  Function* instantiate(Definition& definition, const TemplateArguments& arguments,
                        Location location);

  bool has_own(std::string_view name) const { return own_.contains(name); }
  bool has_prototype(std::string_view name) const { return prototypes_.contains(name); }
  std::vector<std::string_view> names(bool of_library) const;  // but for operators
  std::set<const Item*> used_items() const;
  // Those that have an entry, in source order.
  std::vector<const Definition*> offered_to_host() const;

 private:
  struct Body {
    Function* function;
    std::shared_ptr<Parser> parser;
    std::string context;  // for its errors
    Location origin;      // the call in the program's own text that led to it
  };

  void parse_heads(Overloads& overloads);
  void parse_head(Definition& definition);
  void queue_body(Body body, const Item& item, const TemplateArguments& arguments);
  void parse_bodies();
  void name_entries(Overloads& overloads);
  void report_no_match(const Overloads& overloads, const TemplateArguments& given,
                       std::span<Expr* const> arguments, Location location);

  FileScope& file_scope_;
  Module& module_;
  Reporter& reporter_;
  std::map<std::string_view, Overloads> own_;
  std::map<std::string_view, Overloads> library_;
  Overloads placeholder_;
  std::vector<Definition*> definitions_;  // in source order
  std::set<std::string_view> prototypes_;
  std::deque<Body> bodies_;  // still to be parsed
  Location origin_;          // of the body being parsed
  size_t instantiated_tokens_ = 0;
};

}  // namespace freshet::lang
