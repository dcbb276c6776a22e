#include "expressions.h"

#include <fmt/core.h>

#include <algorithm>

#include "forms.h"
#include "numbers.h"

namespace freshet::test {
namespace {

constexpr std::string_view kAxes = "xyzw";
constexpr Numeric kInt = {Scalar::Int};
// How often to look for a variable that suits without conversion.
constexpr int kTries = 4;

std::string converted(const std::string& text, Numeric type) {
  return type.name() + "(" + text + ")";
}

}  // namespace

std::string Expressions::value(Numeric type, int depth) {
  if (depth <= 0 || dice_.one_in(6)) return leaf(type, depth);
  switch (dice_.below(16)) {
    case 0: return joined(type, depth - 1);
    case 1: return reinterpreted(type, depth - 1);
    case 2: return side_effect(type, depth - 1);
    case 3: return call(type, depth - 1);
    default: return operation(type, depth - 1);
  }
}

std::string Expressions::literal(Numeric type) {
  std::string text;
  for (uint32_t i = 0; i < type.width; i++) {
    text += (i > 0 ? ", " : "") + spell(type.scalar, random_number(dice_, type.scalar, 3));
  }
  return type.width > 1 ? converted(text, type) : text;
}

std::string Expressions::fill(std::string_view form, Numeric type, int depth) {
  const Numeric vector = {type.scalar, 2 + dice_.below(3)};
  std::string text;
  for (size_t at = 0; at < form.size(); at++) {
    text += form[at] == '$' ? hole(form[++at], type, vector, depth) : std::string(1, form[at]);
  }
  return text;
}

std::string Expressions::hole(char letter, Numeric type, Numeric vector, int depth) {
  switch (letter) {
    case 'T': return value(type, depth);
    case 'S': return "(" + value({type.scalar}, depth) + ")";
    case 'K': return literal(type);
    case 't': return type.name();
    case 'k': return std::to_string(dice_.between(-2, 6));
    case 'N': return value({dice_.among(scope_.palette), type.width}, depth);
    case 'I': return value({scalar_that(is_integer, Scalar::Int), type.width}, depth);
    case 'R': return value({scalar_that(is_real, Scalar::Float), type.width}, depth);
    case 'W': return value(vector, depth - 1);
    case 'C': return operation({Scalar::Bool}, depth - 1);
    case 'i': return value(kInt, depth);
    case 'p': return std::string("instance().") + kAxes[dice_.below(scope_.rank)];
    case 'c': return scope_.counters.empty() ? "n" : dice_.among(scope_.counters);
    default: throw std::logic_error("a form has an unknown hole");
  }
}

Scalar Expressions::scalar_that(bool (*suits)(Scalar), Scalar otherwise) {
  std::vector<Scalar> choices;
  std::ranges::copy_if(scope_.palette, std::back_inserter(choices), suits);
  return choices.empty() ? otherwise : dice_.among(choices);
}

std::string Expressions::operation(Numeric type, int depth) {
  if (type.scalar == Scalar::Bool) return fill(dice_.among(kTruthForms), type, depth);
  const std::string_view form = !dice_.one_in(3)       ? dice_.among(kArithmeticForms)
                                : is_real(type.scalar) ? dice_.among(kRealForms)
                                                       : dice_.among(kIntegerForms);
  const std::string text = fill(form, type, depth);
  return type.scalar < Scalar::Int ? converted(text, type) : text;
}

std::string Expressions::leaf(Numeric type, int depth) {
  if (dice_.one_in(8)) return literal(type);
  Part part;
  for (int tries = 0; tries < kTries; tries++) {
    part = part_of(dice_.among(scope_.variables), depth);
    if (part.type.numeric.scalar == type.scalar) break;
  }
  return adapt(part.text, part.type.numeric, type);
}

std::string Expressions::adapt(std::string text, Numeric from, Numeric to) {
  if (from.width != to.width || (from.width > 1 && dice_.one_in(3))) {
    text += '.';
    for (uint32_t i = 0; i < to.width; i++) text += kAxes[dice_.below(from.width)];
  }
  return from.scalar == to.scalar ? text : converted(text, to);
}

std::string Expressions::joined(Numeric type, int depth) {
  std::string text;
  for (uint32_t left = type.width; left > 0;) {
    const uint32_t width = 1 + dice_.below(left);
    text += (text.empty() ? "" : ", ") + value({type.scalar, width}, depth);
    left -= width;
  }
  return converted(text, type);
}

std::string Expressions::reinterpreted(Numeric type, int depth) {
  const Scalar scalar = dice_.among(scope_.palette);
  const uint32_t bytes = bytes_of(type.scalar) * type.width;
  const Numeric from = {scalar, bytes / bytes_of(scalar)};
  if (type.scalar == Scalar::Bool || scalar == Scalar::Bool || bytes % bytes_of(scalar) != 0 ||
      from.width > 4) {
    return operation(type, depth);
  }
  return fmt::format("bit_cast<{}>({})", type.name(),
                     fill(is_real(scalar) ? "without_nan($T)" : "$T", from, depth));
}

std::string Expressions::side_effect(Numeric type, int depth) {
  const std::optional<Part> changed = target(depth);
  if (!changed || changed->type.numeric.scalar == Scalar::Bool) return operation(type, depth);
  const Numeric own = changed->type.numeric;
  const std::string change = fill(dice_.among({"++", "--", " = $T", " += $T"}), own, depth);
  return adapt("(" + changed->text + change + ")", own, type);
}

std::string Expressions::call(Numeric type, int depth) {
  if (scope_.sub_kernels.empty()) return operation(type, depth);
  const SubKernel callee = dice_.among(scope_.sub_kernels);
  if (!callee.result || callee.output || callee.array) return operation(type, depth);
  return adapt(open_call(callee, depth) + ")", *callee.result, type);
}

std::string Expressions::open_call(const SubKernel& callee, int depth) {
  std::string text = callee.name + "(n, trace";
  for (const Variable& param : callee.values) text += ", " + value(param.type.numeric, depth);
  return text;
}

Part Expressions::part_of(const Variable& variable, int depth, const Struct* stop) {
  Part part = {variable.name, variable.type};
  while (true) {
    part.text += subscripts(part, depth);
    part.type.lengths.clear();
    if (!part.type.structure || part.type.structure.get() == stop) return part;
    const Variable member = dice_.among(part.type.structure->members);
    part = {part.text + "." + member.name, member.type};
  }
}

std::string Expressions::subscripts(const Part& array, int depth) {
  const auto rank = static_cast<uint32_t>(array.type.lengths.size());
  if (rank > 1 && depth >= 0 && !scope_.is_regular && dice_.one_in(4)) {
    const std::string position = "instance()." + std::string(kAxes.substr(0, rank));
    const auto form = dice_.among<std::string>({position, position + " + $k", "$N", "$I & 3"});
    return "[" + fill(form, {Scalar::Int, rank}, depth - 1) + "]";
  }
  std::string text;
  for (uint32_t axis = rank; axis-- > 0;) text += "[" + subscript(array, axis, depth) + "]";
  return text;
}

std::string Expressions::subscript(const Part& array, uint32_t axis, int depth) {
  const bool is_regular = scope_.is_regular || depth < 0 || dice_.one_in(4);
  std::string form(is_regular ? dice_.among(kRegularSubscriptForms)
                              : dice_.among(kOtherSubscriptForms));
  if (array.type.lengths.front() == 0 && dice_.one_in(8)) {
    form = fmt::format("(instance().# + $k + {0}) % {0}", "extents(" + array.text + ").#");
  }
  std::ranges::replace(form, '#', kAxes[axis]);
  return fill(form, kInt, depth - 1);
}

std::optional<Part> Expressions::target(int depth) {
  std::vector<Variable> choices;
  std::ranges::copy_if(scope_.variables, std::back_inserter(choices), &Variable::is_writable);
  if (choices.empty()) return std::nullopt;
  Part part = part_of(dice_.among(choices), depth);
  uint32_t& width = part.type.numeric.width;
  if (width == 1 || dice_.one_in(2)) return part;
  if (dice_.one_in(3)) {
    part.text += fill("[$i & 3]", kInt, depth - 1);
    width = 1;
    return part;
  }
  std::string unused(kAxes.substr(0, width));
  width = 1 + dice_.below(width);
  part.text += '.';
  for (uint32_t i = 0; i < width; i++) {
    const uint32_t at = dice_.below(unused.size());
    part.text += unused[at];
    unused.erase(at, 1);
  }
  return part;
}

std::optional<std::string> Expressions::struct_value(const Struct& structure, bool is_written,
                                                     int depth) {
  for (size_t tries = 0; tries < 2 * scope_.variables.size(); tries++) {
    const Variable variable = dice_.among(scope_.variables);
    if (!variable.type.structure || (is_written && !variable.is_writable)) continue;
    const Part part = part_of(variable, depth, &structure);
    if (part.type.structure) return part.text;
  }
  return std::nullopt;
}

}  // namespace freshet::test
