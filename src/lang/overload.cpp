#include "lang/overload.h"

#include <fmt/core.h>

#include <cstdlib>

namespace freshet::lang {
namespace {

// Each outweighs any distance between two scalar types.
enum Cost : uint32_t {
  kWidening = 16,
  kNarrowing = 2 * kWidening,
  kToReal = 3 * kWidening,
  kToInteger = 4 * kWidening,
  kSplat = 8 * kWidening,
  kTruncation = 16 * kWidening,
};

uint32_t scalar_cost(const Expr& argument, Scalar to) {
  const Scalar from = argument.type->scalar;
  const uint32_t distance = std::abs(static_cast<int>(to) - static_cast<int>(from));
  if (from == to || (argument.is_flexible && is_real(to))) return distance;
  if (is_real(from) != is_real(to)) return distance + (is_real(to) ? kToReal : kToInteger);
  return distance + (from < to ? kWidening : kNarrowing);
}

// `element` takes the place of the parameter's own, which may be a placeholder.
std::optional<uint32_t> cost_of(const Expr& argument, const Variable& param, const Type* element) {
  const Type* from = argument.type;
  if (rank_of(from) != rank_of(param.type)) return std::nullopt;
  if (element->is_error() || same_type(element_of(from), element)) return 0;
  if (!from->is_numeric() || !element->is_numeric()) return std::nullopt;
  const uint32_t cost = scalar_cost(argument, element->scalar);
  if (from->width == element->width) return cost;
  if (param.is_result() || (from->is_vector() && from->width < element->width)) return std::nullopt;
  return cost + (from->is_scalar() ? kSplat : kTruncation);
}

// An array or an output settles the type. Otherwise it is the one that arithmetic would choose.
const Type* deduce(const Type* placeholder, const Function& head,
                   std::span<Expr* const> arguments) {
  const Type* common = nullptr;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Variable& param = *head.params[i];
    if (element_of(param.type) != placeholder) continue;
    const Type* type = element_of(arguments[i]->type);
    if (param.type->is_array() || param.is_result()) return type;
    if (common == nullptr) common = type;
    if (common->is_numeric() && type->is_numeric()) {
      common = numeric_type(std::max(common->scalar, type->scalar),
                            std::max(common->width, type->width));
    }
  }
  return common == nullptr || common->is_void() ? nullptr : common;
}

size_t position_among(const TemplateArguments& parameters, const Type* type) {
  return std::ranges::find(parameters, type, &TemplateArgument::type) - parameters.begin();
}

std::string joined(const auto& parts, const auto& spell_part) {
  std::string text;
  for (const auto& part : parts) text += (text.empty() ? "" : ", ") + spell_part(part);
  return text;
}

}  // namespace

const Type* Match::given_for(const Type* type) const {
  return type->is_placeholder ? arguments[position_among(definition->parameters, type)].type : type;
}

bool are_of_kinds(const TemplateArguments& arguments, const TemplateArguments& parameters) {
  return std::ranges::equal(arguments, parameters, [](const auto& a, const auto& b) {
    return (a.type == nullptr) == (b.type == nullptr) && a.value.has_value() == b.value.has_value();
  });
}

std::optional<Match> match(Definition& definition, const TemplateArguments& given,
                           std::span<Expr* const> arguments) {
  const Function& head = *definition.head;
  const TemplateArguments& parameters = definition.parameters;
  if (arguments.size() != head.params.size()) return std::nullopt;
  Match result{&definition, given, parameters.empty() ? 0U : 1U};
  for (size_t i = given.size(); i < parameters.size(); ++i) {
    const Type* type = deduce(parameters[i].type, head, arguments);
    if (type == nullptr) return std::nullopt;
    result.arguments.push_back({type});
  }
  if (!are_of_kinds(result.arguments, parameters)) return std::nullopt;

  for (size_t i = 0; i < arguments.size(); ++i) {
    const Type* element = result.given_for(element_of(head.params[i]->type));
    const std::optional<uint32_t> cost = cost_of(*arguments[i], *head.params[i], element);
    if (!cost) return std::nullopt;
    result.cost += 2 * *cost;
  }
  return result;
}

bool are_alike(const Definition& a, const Definition& b) {
  const auto is_same = [&](const Variable* x, const Variable* y) {
    if (rank_of(x->type) != rank_of(y->type)) return false;
    if (!x->element()->is_placeholder) return same_type(x->element(), y->element());
    return position_among(a.parameters, x->element()) == position_among(b.parameters, y->element());
  };
  return are_of_kinds(a.parameters, b.parameters) &&
         std::ranges::equal(a.head->params, b.head->params, is_same);
}

std::string spell(const Function& function) {
  const auto spell_param = [](const Variable* param) { return spell(param->type); };
  return fmt::format("{}({})", function.name, joined(function.params, spell_param));
}

std::string spell(const TemplateArguments& arguments) {
  const auto spell_argument = [](const TemplateArgument& argument) {
    if (argument.value) return std::to_string(*argument.value);
    return argument.type != nullptr ? spell(argument.type) : std::string(argument.kernels->name);
  };
  return fmt::format("<{}>", joined(arguments, spell_argument));
}

}  // namespace freshet::lang
