#include "program.h"

#include <fmt/core.h>

#include "statements.h"

namespace freshet::test {
namespace {

// The payload of a NaN is unspecified, so no bits of one may be seen.
constexpr std::string_view kPrelude =
    R"(template <class T> kernel T without_nan(T x) { return isnan(x) ? T(7) : x; }
template <class T> kernel T sincos_sine(T x) { T s, c; sincos(x, s, c); return s; }
template <class T> kernel T sincos_cosine(T x) { T s, c; sincos(x, s, c); return c; }
kernel void note(out uint trace<>, uint x) { trace = (trace ^ trace >> 15) * 2654435761u + x; }
kernel void note(out uint trace<>, int x) { note(trace, uint(x)); }
kernel void note(out uint trace<>, ulong x) { note(trace, uint(x) + 40503u * uint(x >> 32)); }
kernel void note(out uint trace<>, long x) { note(trace, ulong(x)); }
kernel void note(out uint trace<>, float x) { note(trace, bit_cast<uint>(without_nan(x))); }
kernel void note(out uint trace<>, double x) { note(trace, bit_cast<ulong>(without_nan(x))); }
)";

// These differ between devices. Each has exact operands and goes straight to an output that nothing
// reads, so its error is never amplified. The bounds are those of docs/language.md.
struct Approximation {
  std::string_view form;
  uint32_t tolerance = 6;
};

constexpr Approximation kApproximations[] = {
    {"exp($T)"},         {"exp2($T)"},        {"expm1($T)"},         {"log($T)"},
    {"log2($T)"},        {"log10($T)"},       {"log1p($T)"},         {"sin($T)"},
    {"cos($T)"},         {"tan($T)"},         {"asin($T)"},          {"acos($T)"},
    {"atan($T)"},        {"atan2($T, $T)"},   {"sinh($T)"},          {"cosh($T)"},
    {"tanh($T)"},        {"sincos_sine($T)"}, {"sincos_cosine($T)"}, {"erf($T)", 16},
    {"pow($T, $T)", 16}, {"pow($T, $K)", 16}, {"pow($K, $T)", 16}};

class ProgramWriter {
 public:
  explicit ProgramWriter(Dice& dice) : dice_(dice) {}

  Program write() {
    program_.source = kPrelude;
    program_.is_strict = dice_.one_in(6);
    program_.rank = scope_.rank = dice_.among({1, 1, 2, 2, 2, 3, 4});
    scope_.is_regular = dice_.one_in(5);
    scope_.max_width = dice_.among({1, 2, 4, 4});
    scope_.palette = {dice_.among({Scalar::Int, Scalar::Float})};
    repeat(1, 3, [&] { scope_.palette.push_back(static_cast<Scalar>(dice_.below(kScalarCount))); });
    scope_.variables = {{"n", {{Scalar::Int}}}};
    repeat(-1, 2, [&] { add_struct(); });
    repeat(-1, 1, [&] { add_table(); });
    repeat(-1, 2, [&] { add_sub_kernel(); });
    add_subject();
    return program_;
  }

 private:
  // A count below zero makes none more likely.
  template <class Add>
  void repeat(int least, int most, Add add) {
    for (int count = dice_.between(least, most); count > 0; count--) add();
  }

  std::string new_name(const char* stem) { return stem + std::to_string(names_++); }

  void add_struct() {
    Struct structure = {new_name("Record")};
    std::string text;
    repeat(1, 3, [&] {
      Variable member = {new_name("m"), scope_.random_element(dice_)};
      if (!member.type.structure && dice_.one_in(3)) member.type.lengths = {1 + dice_.below(3)};
      text += member.declaration() + "; ";
      structure.members.push_back(member);
    });
    program_.source += fmt::format("struct {} {{ {}}};\n", structure.name, text);
    scope_.structs.push_back(std::make_shared<const Struct>(std::move(structure)));
  }

  void add_table() {
    Variable table = {new_name("table"), {scope_.random_numeric(dice_)}};
    table.type.lengths = {dice_.among({2U, 5U, 8U, 17U})};
    std::string text;
    for (uint32_t i = 0; i < table.type.lengths[0]; i++) {
      text += Expressions(dice_, scope_).literal(table.type.numeric) + ", ";
    }
    program_.source += fmt::format("const {} = {{{}}};\n", table.declaration(), text);
    scope_.variables.push_back(table);
  }

  void add_sub_kernel() {
    SubKernel kernel = {new_name("sub")};
    Scope scope = scope_;
    std::string params;
    const auto add_param = [&](std::string_view prefix, std::vector<uint32_t> lengths) {
      const bool is_writable = lengths.empty() || !prefix.empty();
      const Variable param = {
          new_name("p"), {scope.random_numeric(dice_), nullptr, std::move(lengths)}, is_writable};
      params += fmt::format(", {}{}", prefix, param.declaration());
      return scope.variables.emplace_back(param);
    };
    repeat(1, 2, [&] { kernel.values.push_back(add_param("", {})); });
    std::vector<Variable> outputs;
    if (dice_.one_in(3)) kernel.output = outputs.emplace_back(add_param("out ", {}));
    if (dice_.one_in(3)) kernel.array = add_param(dice_.among({"", "out "}), {0});
    if (!dice_.one_in(4)) kernel.result = scope.random_numeric(dice_);
    const int count = dice_.between(1, 4);
    program_.source +=
        fmt::format("kernel {} {}(int n, out uint trace<>{}) {{\n{}}}\n",
                    kernel.result ? kernel.result->name() : "void", kernel.name, params,
                    Statements(dice_, scope, kernel.result).body(count, outputs));
    scope_.sub_kernels.push_back(kernel);
  }

  void add_parameter(const std::string& declaration, Parameter parameter) {
    params_ += (params_.empty() ? "" : ", ") + declaration;
    program_.parameters.push_back(std::move(parameter));
  }

  // A stream of floats is sometimes stored in fixed point.
  void add_stream(Role role, const char* stem) {
    Variable stream = {new_name(stem), scope_.random_element(dice_), role >= Role::Output};
    Type stored = stream.type;
    std::string element = stored.element_name();
    if (element.starts_with("float") && dice_.one_in(6)) {
      const bool is_short = dice_.one_in(2);
      stored.numeric.scalar = is_short ? Scalar::UShort : Scalar::UChar;
      element.replace(0, 5, is_short ? "shortfixed" : "fixed");
    }
    uint32_t rank = role == Role::Cells ? scope_.rank : 0;
    if (role == Role::Gather) rank = dice_.one_in(2) ? scope_.rank : 1 + dice_.below(4);
    std::string brackets = rank == 0 ? "<>" : "";
    for (uint32_t axis = 0; axis < rank; axis++) brackets += "[]";
    add_parameter((stream.is_writable ? "out " : "") + element + " " + stream.name + brackets,
                  {stream.name, role, layout_of(stored), rank});

    if (role == Role::Gather) stream.type.lengths.resize(rank);
    if (role == Role::Cells) stream.name += "[instance()." + std::string("xyzw", rank) + "]";
    if (stream.is_writable) outputs_.push_back(stream);
    scope_.variables.push_back(stream);
  }

  void add_constant() {
    const Variable constant = {new_name("c"), scope_.random_element(dice_), dice_.one_in(3)};
    add_parameter(constant.declaration(),
                  {constant.name, Role::Constant, layout_of(constant.type)});
    scope_.variables.push_back(constant);
  }

  void add_approximation() {
    const auto [form, tolerance] = dice_.among(kApproximations);
    const Numeric type = {dice_.among({Scalar::Float, Scalar::Float, Scalar::Double}),
                          dice_.among({1U, 1U, 2U})};
    const std::string name = new_name("near");
    add_parameter(fmt::format("out {} {}<>", type.name(), name),
                  {name, Role::Output, layout_of({type}), 0, tolerance});
    specials_.push_back({fmt::format("{} = {};", name, form), type});
  }

  void add_bins() {
    const Numeric type = {dice_.among({Scalar::Int, Scalar::UInt, Scalar::Long, Scalar::ULong})};
    const std::string name = new_name("bins");
    add_parameter(fmt::format("out {} {}[]", type.name(), name),
                  {name, Role::Bins, layout_of({type}), 1});
    const char* update = dice_.among({"Add", "Add", "Min", "Max", "And", "Or", "Xor"});
    const char* subscript = dice_.among({"$k", "$p", "$c", "$i & 7", "$N"});
    specials_.push_back({fmt::format("atomic{}({}[{}], $T);", update, name, subscript), type});
  }

  void add_subject() {
    add_parameter("int n", {"n", Role::Count, layout_of({{Scalar::Int}})});
    add_parameter("out uint trace<>", {"trace", Role::Output, layout_of({{Scalar::UInt}})});
    repeat(0, 2, [&] { add_constant(); });
    repeat(1, 3, [&] { add_stream(Role::Input, "in"); });
    repeat(scope_.is_regular ? 2 : 0, 2, [&] { add_stream(Role::Gather, "g"); });
    repeat(1, 3, [&] { add_stream(Role::Output, "o"); });
    repeat(-1, 1, [&] { add_approximation(); });
    if (dice_.one_in(8)) add_stream(Role::Cells, "cells");
    if (dice_.one_in(8)) add_bins();
    const char* start = dice_.one_in(2) ? "  trace = 0;\n" : "";
    const int count = scope_.is_regular ? dice_.between(1, 4) : dice_.among({1, 3, 6, 9, 12, 18});
    program_.source += fmt::format("kernel void subject({}) {{\n{}{}}}\n", params_, start,
                                   Statements(dice_, scope_, {}, specials_).body(count, outputs_));
  }

  Dice& dice_;
  Program program_;
  Scope scope_;
  int names_ = 0;
  std::string params_;
  std::vector<Variable> outputs_;
  std::vector<Special> specials_;
};

}  // namespace

Program random_program(Dice& dice) { return ProgramWriter(dice).write(); }

}  // namespace freshet::test
