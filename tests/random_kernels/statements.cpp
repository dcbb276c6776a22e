#include "statements.h"

#include <fmt/core.h>

#include <algorithm>

namespace freshet::test {
namespace {

constexpr int kMaxDepth = 4;
constexpr int kMaxLoops = 2;

// `#` is the counter.
struct LoopForm {
  Scalar counter;
  std::string_view head;
  std::string_view tail = "}";
};

constexpr LoopForm kRegularLoops[] = {
    {Scalar::Int, "for (int # = 0; # < $k; #++) {"},
    {Scalar::Int, "for (int # = 0; # < n; #++) {"},
    {Scalar::Int, "for (int # = -n; # <= n; # += 2) {"},
    {Scalar::Int, "for (int # = 0; # < 2 * n + 1; #++) {"},
    {Scalar::Int, "for (int # = instance().x - 1; # <= instance().x + 1; #++) {"},
};

constexpr LoopForm kOtherLoops[] = {
    {Scalar::Int, "for (int # = 0; # < ($i & 7); #++) {"},
    {Scalar::Int, "for (int # = $i % 8; # > -2; # -= 2) {"},
    {Scalar::Int, "for (int # = $p % 5; # < n; #++) {"},
    {Scalar::Int, "for (int # = 0;; #++) { if (# >= n || $C) break;"},
    {Scalar::Int, "{ int # = 0; while (#++ < 5 && $C) {", "} }"},
    {Scalar::Int, "{ int # = 0; do {", "} while (++# < 4 && $C); }"},
    {Scalar::UInt, "for (uint # = $i & 63; # != 0; # >>= 1) {"},
    {Scalar::UChar, "for (uchar # = 253; # != 2; #++) {"},
    {Scalar::Long, "for (long # = INT_MAX - 2; # < 2147483644ll + n; #++) {"},
    {Scalar::Float, "for (float # = 0; # < 0.5f * ($i & 7); # += 0.75f) {"},
};

std::string with_counter(std::string_view form, const std::string& counter) {
  std::string text;
  for (const char c : form) text += c == '#' ? counter : std::string(1, c);
  return text;
}

}  // namespace

Statements::Statements(Dice& dice, Scope scope, std::optional<Numeric> result,
                       std::vector<Special> specials)
    : dice_(dice),
      scope_(std::move(scope)),
      expressions_(dice, scope_),
      result_(result),
      specials_(std::move(specials)) {}

std::string Statements::body(int count, const std::vector<Variable>& outputs) {
  const size_t outer_variables = scope_.variables.size();
  for (left_ = count; left_ > 0;) statement({});
  for (const Variable& output : outputs) {
    if (dice_.one_in(4)) continue;
    const Part part = expressions_.part_of(output, 1);
    line(part.text + fill(" = $T;", part.type.numeric));
  }
  for (const Special& each : specials_) {
    if (dice_.one_in(2)) line(fill(each.form, each.type));
  }
  const std::string ending = result_ ? fill("return $T;", *result_) : "";
  close_scope(outer_variables);
  if (result_) line(ending);
  return text_;
}

void Statements::line(const std::string& text) { text_ += std::string(indent_, ' ') + text + "\n"; }

std::string Statements::fill(std::string_view form, Numeric type) {
  return expressions_.fill(form, type, dice_.among({1, 1, 1, 2, 2, 3}));
}

void Statements::block(Enclosure where) {
  const size_t outer_variables = scope_.variables.size();
  where.depth++;
  indent_ += 2;
  for (int count = dice_.between(1, 4); count > 0; count--) {
    statement(where);
    if (left_ <= 0) break;
  }
  close_scope(outer_variables);
  indent_ -= 2;
}

void Statements::statement(Enclosure where) {
  const bool can_nest = --left_ > 0 && where.depth < kMaxDepth;
  if (scope_.is_regular && !dice_.one_in(4)) {
    return can_nest && where.loops < kMaxLoops && dice_.one_in(2) ? loop(where) : assign();
  }
  if (where.can_break && dice_.one_in(5)) return jump(where);
  switch (dice_.below(can_nest ? 18 : 12)) {
    case 0:
    case 1: return declare_number();
    case 2: return declare_aggregate();
    case 3: return dice_.one_in(3) ? declare_split() : copy_struct();
    case 4: return call();
    case 5: return special();
    case 6: return where.depth > 0 ? jump(where) : assign();
    case 7: return note(dice_.among(scope_.variables));
    case 12:
    case 13: return branch(where);
    case 14:
    case 15:
    case 16: return where.loops < kMaxLoops ? loop(where) : branch(where);
    case 17: return choice(where);
    default: return assign();
  }
}

// A few variables go unnoted, which leaves dead code.
void Statements::close_scope(size_t outer_variables) {
  for (; scope_.variables.size() > outer_variables; scope_.variables.pop_back()) {
    if (!dice_.one_in(8)) note(scope_.variables.back());
  }
}

void Statements::note(const Variable& variable) {
  const auto [text, type] = expressions_.part_of(variable, 1);
  const std::string wide = Numeric{std::max(type.numeric.scalar, Scalar::Int)}.name();
  std::string calls;
  for (const char axis : std::string_view("xyzw", type.numeric.width)) {
    calls += fmt::format(" note(trace, {}(seen.{}));", wide, axis);
  }
  line(fmt::format("{{ {} seen = {};{} }}", type.numeric.name(), text, calls));
}

void Statements::declare_number() {
  const Variable variable = {new_name(), {scope_.random_numeric(dice_)}, true};
  line(variable.declaration() + fill(dice_.one_in(8) ? ";" : " = $T;", variable.type.numeric));
  scope_.variables.push_back(variable);
}

void Statements::declare_aggregate() {
  Variable variable = {new_name(), scope_.random_element(dice_), true};
  Type& type = variable.type;
  for (int rank = dice_.between(type.structure ? 0 : 1, 2); rank > 0; rank--) {
    type.lengths.push_back(type.lengths.empty() ? dice_.among({1, 2, 3, 4, 5, 8, 19, 70}) : 3);
  }
  std::string first;
  if (type.structure && type.lengths.empty()) {
    first = expressions_.struct_value(*type.structure, false, 1).value_or("{}");
  } else if (!type.structure && type.lengths.size() == 1) {
    const char* form = dice_.one_in(3) ? "$K, " : "$T, ";
    for (uint32_t i = 0; i < std::min(type.lengths[0], 4U); i++) {
      first += expressions_.fill(form, type.numeric, 0);
    }
    first = "{" + first + "}";
  }
  line(variable.declaration() + (first.empty() ? "" : " = " + first) + ";");
  scope_.variables.push_back(variable);
  const Part part = expressions_.part_of(variable, 1);
  line(part.text + fill(" = $T;", part.type.numeric));
}

void Statements::declare_split() {
  const Numeric type = scope_.random_numeric(dice_);
  if (!is_real(type.scalar)) return declare_number();
  const Variable whole = {new_name(), {type}, true};
  const Variable fraction = {new_name(), {type}, true};
  const std::string function = dice_.among({"modf", "frexp"});
  line(fill(fmt::format("$t {0}, {1} = {2}($T, {0});", whole.name, fraction.name, function), type));
  scope_.variables.insert(scope_.variables.end(), {whole, fraction});
}

void Statements::assign() {
  const std::optional<Part> target = expressions_.target(1);
  if (!target) return declare_number();
  const Numeric type = target->type.numeric;
  const char* form = " = $T;";
  if (type.scalar != Scalar::Bool && dice_.one_in(2)) {
    form = is_integer(type.scalar) && dice_.one_in(3)
               ? dice_.among({" &= $T;", " |= $T;", " ^= $T;", " <<= $I;", " >>= $I;"})
               : dice_.among({" += $T;", " += $N;", " -= $T;", " *= $T;", " /= $T;", " %= $T;",
                              " += $T * $T;", " = $N;", "++;"});
  }
  line(target->text + fill(form, type));
}

void Statements::copy_struct() {
  if (scope_.structs.empty()) return assign();
  const Struct& structure = *dice_.among(scope_.structs);
  const auto to = expressions_.struct_value(structure, true, 1);
  const auto from = expressions_.struct_value(structure, false, 1);
  if (!to || !from) return declare_aggregate();
  const auto other = expressions_.struct_value(structure, false, 1);
  const bool chooses = other && dice_.one_in(2);
  line(*to + " = " + (chooses ? fill("$C ? ") + *other + " : " : "") + *from + ";");
}

void Statements::call() {
  if (scope_.sub_kernels.empty()) return assign();
  const SubKernel callee = dice_.among(scope_.sub_kernels);
  std::string text = expressions_.open_call(callee, 1);
  if (callee.output) {
    const Variable output = {new_name(), callee.output->type, true};
    line(output.declaration() + fill(" = $T;", output.type.numeric));
    scope_.variables.push_back(output);
    text += ", " + output.name;
  }
  if (callee.array) text += ", " + array_for(*callee.array);
  if (!callee.result) return line(text + ");");
  const Variable result = {new_name(), {*callee.result}, true};
  line(result.declaration() + " = " + text + ");");
  scope_.variables.push_back(result);
}

// A gather, an array, a row or a member if any suits, and otherwise a new array.
std::string Statements::array_for(const Variable& param) {
  std::vector<Variable> choices = scope_.variables;
  for (const auto& [name, type, is_writable] : scope_.variables) {
    if (!type.structure || !type.lengths.empty()) continue;
    for (const Variable& member : type.structure->members) {
      choices.push_back({name + "." + member.name, member.type, is_writable});
    }
  }
  for (const auto& [name, type, is_writable] : choices) {
    if (param.is_writable && !is_writable) continue;
    if (type.element_name() != param.type.element_name() || type.lengths.empty()) continue;
    if (type.lengths.size() == 1) return name;
    if (type.lengths.size() == 2) return name + fill("[$i & 3]");
  }
  const Variable array = {new_name(), {.numeric = param.type.numeric, .lengths = {5}}, true};
  line(array.declaration() + expressions_.fill(" = {$T, $T, $T};", array.type.numeric, 0));
  scope_.variables.push_back(array);
  return array.name;
}

void Statements::special() {
  if (specials_.empty()) return assign();
  const Special chosen = dice_.among(specials_);
  line(fill(chosen.form, chosen.type));
}

void Statements::branch(Enclosure where) {
  line(fill("if ($C) {"));
  block(where);
  if (dice_.one_in(4)) {
    line(fill("} else if ($C) {"));
    block(where);
  }
  if (dice_.one_in(2)) {
    line("} else {");
    block(where);
  }
  line("}");
}

void Statements::loop(Enclosure where) {
  const bool is_regular = scope_.is_regular || dice_.one_in(4);
  const LoopForm form = is_regular ? dice_.among(kRegularLoops) : dice_.among(kOtherLoops);
  const std::string counter = new_name();
  line(fill(with_counter(form.head, counter)));
  scope_.variables.push_back({counter, {{form.counter}}});
  scope_.counters.push_back(counter);
  block({where.depth, where.loops + 1, true});
  scope_.counters.pop_back();
  scope_.variables.pop_back();
  line(fill(with_counter(form.tail, counter)));
}

void Statements::choice(Enclosure where) {
  line(fill(dice_.among({"switch ($I & 3) {", "switch ($i % 4) {", "switch (n) {"})));
  where.can_break = true;
  const int cases = dice_.between(2, 4);
  const int fallback = dice_.between(0, cases);
  for (int i = 0; i < cases; i++) {
    line(i == fallback ? "default: {" : fmt::format("case {}: {{", i));
    block(where);
    line(dice_.one_in(4) ? "}" : "} break;");
  }
  line("}");
}

void Statements::jump(Enclosure where) {
  std::string text = result_ ? fill("return $T;", *result_) : "return;";
  if (where.can_break && !dice_.one_in(5)) {
    text = where.loops > 0 && dice_.one_in(2) ? "continue;" : "break;";
  }
  line(dice_.one_in(6) ? text : fill("if ($C) ") + text);
}

}  // namespace freshet::test
