#include "lang/kernel_table.h"

#include <fmt/core.h>

#include <utility>

#include "lang/lexer.h"
#include "lang/library.h"
#include "lang/parser.h"

namespace freshet::lang {
namespace {

constexpr size_t kMaxInstantiatedTokens = 500'000;
// Each call weighs them all.
constexpr size_t kMaxOverloads = 256;
constexpr size_t kMaxListed = 6;

bool is_broken(const Definition& definition) {
  return definition.head->result->is_error() && !definition.head->result->is_placeholder;
}

bool is_unknown(const TemplateArgument& argument) {
  if (argument.kernels != nullptr) return argument.kernels->definitions.empty();
  return argument.type != nullptr && argument.type->is_error();
}

// A reduction's one input takes the target's type if that is as good or wider, so that the body can
// be given partial results. Returns whether that changes what the body computes.
bool widen_input(Function& function) {
  if (!function.is_reduction || !function.has_param(ParamKind::Reduce) ||
      std::ranges::count(function.params, ParamKind::Input, &Variable::param) != 1)
    return false;
  Variable& input = *function.params[function.position_of(ParamKind::Input)];
  const Type* from = input.type;
  const Type* to = function.params[function.position_of(ParamKind::Reduce)]->type;
  if (from == to || from->is_error() || to->is_error()) return false;
  const bool is_wider = from->is_numeric() && from->width == to->width && from->scalar < to->scalar;
  if (is_wider || same_type(from, to)) input.narrow = std::exchange(input.type, to);
  return is_wider;
}

// The cheapest first.
std::vector<Match> matches_in(Overloads& overloads, const TemplateArguments& given,
                              std::span<Expr* const> arguments) {
  std::vector<Match> matches;
  for (Definition& definition : overloads.definitions) {
    if (std::optional<Match> found = match(definition, given, arguments))
      matches.push_back(std::move(*found));
  }
  if (matches.empty() && overloads.hidden != nullptr)
    return matches_in(*overloads.hidden, given, arguments);
  std::ranges::stable_sort(matches, {}, &Match::cost);
  return matches;
}

}  // namespace

void KernelTable::add(const Item& item) {
  if (item.is_prototype()) {
    prototypes_.insert(item.kernel_name);
    return;
  }
  const Location location = item.tokens.front().location;
  const bool is_library = is_in_library(module_.sources, location);
  Overloads& overloads = (is_library ? library_ : own_)[item.kernel_name];
  if (overloads.definitions.size() == kMaxOverloads) {
    reporter_.abandon(
        "redefinition", location,
        fmt::format("more than {} kernels are named '{}'", kMaxOverloads, item.kernel_name));
  }
  overloads.name = item.kernel_name;
  definitions_.push_back(&overloads.definitions.emplace_back(Definition{&item, is_library}));
}

void KernelTable::parse_program() {
  for (Definition* definition : definitions_) {
    if (!definition->is_library) parse_head(*definition);
  }
  for (auto& [name, overloads] : own_) {
    name_entries(overloads);
    if (const auto hidden = library_.find(name); hidden != library_.end())
      overloads.hidden = &hidden->second;
  }
  parse_bodies();
}

void KernelTable::name_entries(Overloads& overloads) {
  std::deque<Definition>& definitions = overloads.definitions;
  for (size_t i = 0; i < definitions.size(); ++i) {
    Definition& definition = definitions[i];
    Function& head = *definition.head;
    definition.is_overloaded = definitions.size() > 1;
    if (!definition.item->is_operator)
      head.entry =
          i == 0 ? head.name : module_.sources.keep(fmt::format("{}#{}", head.name, i + 1));
    const auto clashes = [&](const Definition& earlier) {
      return !is_broken(earlier) && !is_broken(definition) && are_alike(earlier, definition);
    };
    if (std::none_of(definitions.begin(), definitions.begin() + i, clashes)) continue;
    reporter_.report("redefinition", head.location,
                     fmt::format("there is already a kernel '{}'", spell(head)),
                     "kernels of one name must differ in the types of their parameters");
    head.result = error_type();
  }
}

void KernelTable::parse_heads(Overloads& overloads) {
  for (Definition& definition : overloads.definitions) parse_head(definition);
}

void KernelTable::parse_head(Definition& definition) {
  if (definition.head != nullptr) return;
  const Item& item = *definition.item;
  definition.head =
      &(item.is_generic() ? module_.patterns : module_.functions)
           .emplace_back(Function{item.kernel_name, item.tokens.front().location, error_type()});
  const auto parser = std::make_shared<Parser>(item, file_scope_, definition.head);
  definition.parameters = parser->parse_kernel_head();
  queue_body({definition.head, parser, {}, definition.head->location}, item, {});
}

void KernelTable::queue_body(Body body, const Item& item, const TemplateArguments& arguments) {
  Function& function = *body.function;
  if (widen_input(function)) {
    function.as_declared =
        &module_.patterns.emplace_back(Function{function.name, function.location, error_type()});
    const auto parser = std::make_shared<Parser>(item, file_scope_, function.as_declared);
    parser->parse_kernel_head(arguments);
    bodies_.push_back({function.as_declared, parser, body.context, body.origin});
  }
  bodies_.push_back(std::move(body));
}

void KernelTable::parse_bodies() {
  for (; !bodies_.empty(); bodies_.pop_front()) {
    origin_ = bodies_.front().origin;
    reporter_.set_context(bodies_.front().context);
    Function& function = *bodies_.front().function;
    const auto parse = [&] { bodies_.front().parser->parse_kernel_body(); };
    if (function.as_declared == nullptr) {
      parse();
    } else if (!reporter_.passes_quietly(parse)) {
      // Such as `t += x & 1` for a float `t`. It can only mean a term of the declared type.
      Function declared = *function.as_declared;
      declared.entry = function.entry;
      declared.is_called = function.is_called;
      function = std::move(declared);
    }
  }
  reporter_.set_context({});
}

Function* KernelTable::instantiate(Definition& definition, const TemplateArguments& arguments,
                                   Location location) {
  if (definition.parameters.empty()) return definition.head;
  Function*& instance = definition.instances[arguments];
  if (instance != nullptr) return instance;
  const Item& item = *definition.item;
  instantiated_tokens_ += item.tokens.size();
  if (instantiated_tokens_ > kMaxInstantiatedTokens) {
    reporter_.abandon("inline-limit", location, "generic kernels are made in too many forms",
                      "a generic kernel cannot call itself, even with other arguments");
  }
  const Location origin = is_in_library(module_.sources, location) ? origin_ : location;
  const Position position = module_.sources.position(origin);
  std::string context = fmt::format("in '{}{}', called from {}:{}", item.kernel_name,
                                    spell(arguments), position.path, position.line);

  instance = &module_.functions.emplace_back(
      Function{item.kernel_name, definition.head->location, error_type()});
  const auto parser = std::make_shared<Parser>(item, file_scope_, instance);
  const std::string outer = reporter_.set_context(context);
  parser->parse_kernel_head(arguments);
  reporter_.set_context(outer);
  queue_body({instance, parser, std::move(context), origin}, item, arguments);
  return instance;
}

// NAME, then #ORDINAL unless it is the first overload, then <ARGUMENTS> if it is generic.
void KernelTable::add_entry(std::string_view entry) {
  Sources& sources = module_.sources;
  const uint32_t file = sources.add("<host>", std::string(entry));
  const Tokens tokens = lex(sources.text(file), file, sources).tokens;
  Overloads* overloads = find(token_at(tokens, 0).text, false);
  if (overloads == nullptr) return;
  const bool has_ordinal = token_at(tokens, 1).is("#") && tokens.size() > 2;
  const size_t ordinal = has_ordinal ? std::atoi(std::string(tokens[2].text).c_str()) : 1;
  if (ordinal < 1 || ordinal > overloads->definitions.size()) return;
  Definition& definition = overloads->definitions[ordinal - 1];
  if (is_broken(definition)) return;

  const Item rest{TokenSpan(tokens).subspan(has_ordinal ? 3 : 1)};
  const std::optional<TemplateArguments> arguments =
      Parser(rest, file_scope_, nullptr).parse_entry_arguments();
  if (arguments && are_of_kinds(*arguments, definition.parameters) &&
      std::ranges::none_of(*arguments, is_unknown))
    instantiate(definition, *arguments, {file, 0})->entry = sources.text(file);
  parse_bodies();
}

Overloads* KernelTable::find(std::string_view name, bool from_library) {
  const auto own = from_library ? own_.end() : own_.find(name);
  const auto library = library_.find(name);
  if (own == own_.end() && library == library_.end()) return nullptr;
  Overloads& found = (own != own_.end() ? own : library)->second;
  for (Overloads* overloads = &found; overloads != nullptr; overloads = overloads->hidden) {
    parse_heads(*overloads);
    for (Definition& definition : overloads->definitions) definition.head->is_called = true;
  }
  return &found;
}

const Function* KernelTable::resolve(Overloads& overloads, const TemplateArguments& given,
                                     std::span<Expr* const> arguments, Location location) {
  std::deque<Definition>& definitions = overloads.definitions;
  if (definitions.empty() || std::ranges::any_of(definitions, is_broken)) return nullptr;
  // With no choice to make, the checker says best what is wrong with each argument.
  if (definitions.size() == 1 && definitions.front().parameters.empty() && given.empty() &&
      overloads.hidden == nullptr)
    return definitions.front().head;
  const auto is_in_error = [](const Expr* expr) { return element_of(expr->type)->is_error(); };
  if (std::ranges::any_of(given, is_unknown) || std::ranges::any_of(arguments, is_in_error))
    return nullptr;

  const std::vector<Match> matches = matches_in(overloads, given, arguments);
  if (matches.empty()) {
    report_no_match(overloads, given, arguments, location);
    return nullptr;
  }
  if (matches.size() > 1 && matches[0].cost == matches[1].cost) {
    reporter_.report(
        "ambiguous-call", location,
        fmt::format("this call suits both '{}' and '{}'", spell(*matches[0].definition->head),
                    spell(*matches[1].definition->head)),
        "cast the arguments to the types of the one that you mean");
    return nullptr;
  }
  return instantiate(*matches[0].definition, matches[0].arguments, location);
}

std::optional<Match> KernelTable::best_match(Overloads& overloads, const TemplateArguments& given,
                                             std::span<Expr* const> arguments) {
  std::vector<Match> matches = matches_in(overloads, given, arguments);
  if (matches.empty() || (matches.size() > 1 && matches[0].cost == matches[1].cost))
    return std::nullopt;
  return std::move(matches.front());
}

std::vector<Match> KernelTable::all_matches(Overloads& overloads,
                                            std::span<Expr* const> arguments) {
  return matches_in(overloads, {}, arguments);
}

void KernelTable::report_no_match(const Overloads& overloads, const TemplateArguments& given,
                                  std::span<Expr* const> arguments, Location location) {
  std::string types;
  for (const Expr* argument : arguments)
    types += (types.empty() ? "" : ", ") + spell(argument->type);
  std::string cure = "there is ";
  for (size_t i = 0; i < std::min(overloads.definitions.size(), kMaxListed); ++i) {
    const Definition& definition = overloads.definitions[i];
    cure += (i == 0 ? "" : ", ") + spell(*definition.head);
    if (const size_t count = definition.parameters.size(); count > 0)
      cure += " with " + counted(count, "template argument");
  }
  reporter_.report("no-overload", location,
                   fmt::format("no kernel suits the call {}{}({})", overloads.name,
                               given.empty() ? "" : spell(given), types),
                   std::move(cure));
}

std::vector<std::string_view> KernelTable::names(bool of_library) const {
  std::vector<std::string_view> names;
  for (const Definition* definition : definitions_) {
    if (definition->is_library == of_library && !definition->item->is_operator)
      names.push_back(definition->item->kernel_name);
  }
  return names;
}

std::set<const Item*> KernelTable::used_items() const {
  std::set<const Item*> items;
  for (const Definition* definition : definitions_) {
    if (definition->head != nullptr) items.insert(definition->item);
  }
  return items;
}

std::vector<const Definition*> KernelTable::offered_to_host() const {
  std::vector<const Definition*> offered;
  for (const Definition* definition : definitions_) {
    if (definition->head != nullptr && !definition->head->entry.empty())
      offered.push_back(definition);
  }
  return offered;
}

}  // namespace freshet::lang
