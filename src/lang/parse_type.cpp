// Specifiers, structs, enums and array lengths.
#include <fmt/core.h>

#include "lang/parser.h"

namespace freshet::lang {
namespace {

// Bounds on one variable or element, whose every scalar may become a value of the IR.
constexpr const char* kOnlyData = "a struct that kernels use can hold only plain data members";
constexpr uint64_t kMaxScalars = 65536;
constexpr uint32_t kMaxTypeDepth = 32;
constexpr size_t kMaxMembers = 1024;

constexpr const char* kCustomLayout = "a struct that kernels use must have C's ordinary layout";
constexpr const char* kCustomLayoutCure =
    "remove the attribute, and add members if you want padding";

bool is_integer_word(const Token& token) {
  return token.is_any({"signed", "unsigned", "char", "short", "int", "long"});
}

bool has_padding(const Type& structure) {
  size_t filled = 0;
  for (const Member& member : structure.members) filled += member.type->size;
  return filled < structure.size;
}

// As in C++, an enum that names no type takes the first one that holds all its values.
void widen_for_enumerators(Type& type) {
  for (const Scalar wider : {Scalar::UInt, Scalar::Long}) {
    const auto fits = [&](int64_t value) { return wrap(type.scalar, value) == value; };
    if (std::ranges::all_of(type.enumerators, fits, &Enumerator::value)) return;
    type.name = numeric_type(wider)->name;
    type.scalar = wider;
    type.size = type.alignment = size_of(wider);
  }
}

}  // namespace

bool Parser::starts_type(size_t ahead) {
  const Token& token = peek(ahead);
  if (!token.is_word()) return false;
  if (is_qualifier(token)) return find_local(token.text) == nullptr;
  return is_integer_word(token) || token.is_any({"struct", "enum", "typedef"}) ||
         find_type(token) != nullptr;
}

Parser::Specifiers Parser::parse_specifiers(bool may_be_auto) {
  Specifiers specifiers;
  while (accept_qualifier(specifiers)) {
  }
  if (peek().is_any({"union", "class"}) && find_type(peek()) == nullptr) {
    reject("unsupported", fmt::format("a kernel cannot use a {}", peek().text), "use a struct");
  }
  if (peek().is("auto") && find_type(peek()) == nullptr) {
    if (!may_be_auto || specifiers.is_typedef) {
      reject("bad-type", "only a variable can be 'auto'",
             "name the type, or make the kernel generic with template <class T>");
    }
    take();
    specifiers.is_auto = true;
  } else if (peek().is("struct")) {
    specifiers.type = parse_struct(specifiers);
  } else if (peek().is("enum")) {
    specifiers.type = parse_enum();
  } else {
    specifiers.type = is_integer_word(peek()) ? parse_integer_words() : parse_named_type();
  }
  while (accept_qualifier(specifiers)) {
  }
  return specifiers;
}

// Words such as `shared` are marks only before a type, and names anywhere else.
bool Parser::starts_with_mark(std::string_view mark) {
  return peek().is(mark) && find_type(peek()) == nullptr && starts_type(1);
}

bool Parser::accept_mark(Specifiers& specifiers) {
  // The most that an instance pushes, as in `vout[4]`, means nothing.
  const size_t end =
      peek().is("vout") && peek(1).is("[") ? skip_brackets(item_.tokens, at_ + 1) : 0;
  if (in_head_ && end != 0 && token_at(item_.tokens, end).is_word()) {
    at_ = end;
    return specifiers.is_vout = true;
  }
  const bool is_vout = in_head_ && starts_with_mark("vout");
  const bool is_iter = in_head_ && starts_with_mark("iter");
  const bool is_shared = starts_with_mark("shared");
  if (!is_vout && !is_iter && !is_shared) return false;
  specifiers.is_vout |= is_vout;
  specifiers.is_iter |= is_iter;
  specifiers.is_shared |= is_shared;
  take();
  return true;
}

bool Parser::accept_qualifier(Specifiers& specifiers) {
  if (accept_mark(specifiers)) return true;
  const Token& word = peek();
  // Anywhere else, these words are names.
  if (!peek(1).is_word() && !(word.is("const") && specifiers.type != nullptr)) return false;
  if (!is_qualifier(word) && !word.is("typedef") &&
      !(in_head_ && word.is_any({"kernel", "out", "reduce"})))
    return false;
  specifiers.is_const |= word.is_any({"const", "constexpr"});
  specifiers.is_static |= word.is_any({"static", "extern"});
  specifiers.is_typedef |= word.is("typedef");
  specifiers.is_out |= word.is("out");
  specifiers.is_reduce |= word.is("reduce");
  take();
  return true;
}

const Type* Parser::parse_type_name() {
  const Type* type = parse_specifiers().type;
  if (peek().is_any({"*", "&"})) reject_pointer();
  return type;
}

const Type* Parser::parse_named_type() {
  if (peek().is("std") && peek(1).is("::")) at_ += 2;
  if (const Type* type = find_type(peek())) {
    take();
    return type;
  }
  if (peek(1).is_any({"(", "<", "[", ",", ")"})) expected("a type");
  const Token& name = expect_name("a type");
  if (unknown_names_.insert(name.text).second) {
    reporter_.report("unknown-type", name.location, fmt::format("unknown type '{}'", name.text),
                     suggest_name(name.text, Use::Type));
  }
  return error_type();
}

const Type* Parser::parse_integer_words() {
  const size_t first = at_;
  std::string_view sign;
  std::string size;
  while (is_integer_word(peek())) {
    const Token& word = take();
    if (word.is_any({"signed", "unsigned"})) {
      sign = word.text;
    } else if (!word.is("int")) {
      size += size.empty() ? std::string(word.text) : fmt::format(" {}", word.text);
    }
  }
  // `unsigned int4` is Brook+ for `uint4`.
  const Type* vector = size.empty() && peek(1).is_word() ? find_builtin_type(peek().text) : nullptr;
  if (vector != nullptr && vector->is_vector() && is_signed(vector->scalar)) {
    return find_builtin_type(fmt::format("{}{}", sign == "unsigned" ? "u" : "", take().text));
  }
  if (size.empty()) size = "int";
  if (accept("double")) size += " double";
  const bool keeps_sign = sign == "unsigned" || (sign == "signed" && size == "char");
  if (const Type* type = find_builtin_type(keeps_sign ? fmt::format("{} {}", sign, size) : size))
    return type;
  reporter_.report(
      "bad-type", item_.tokens[first].location,
      fmt::format("kernels have no type '{}'", spell(item_.tokens.subspan(first, at_ - first))));
  return error_type();
}

const Type* Parser::parse_tag_use() {
  const Token& keyword = take();
  const Token& tag = expect_name("a name or '{'");
  if (const Type* type = find_tag(tag.text)) return type;
  if (peek().is("*")) reject_pointer();
  reporter_.report("unknown-type", tag.location,
                   fmt::format("unknown type '{} {}'", keyword.text, tag.text),
                   suggest_name(tag.text, Use::Type));
  return error_type();
}

const Type* Parser::parse_struct(Specifiers& specifiers) {
  if (is_attribute(peek(1))) reject("unsupported", kCustomLayout, kCustomLayoutCure);
  if (!peek(1).is("{") && !peek(2).is("{")) return parse_tag_use();
  const Token& keyword = take();
  const std::string_view tag = peek().is("{") ? "" : expect_name("the struct's name").text;
  Type& structure =
      module_.types.emplace_back(Type{.kind = Type::Kind::Struct, .name = tag, .tag = tag});
  {
    const Nested nested(*this, true);
    expect("{");
    while (!accept("}")) {
      if (!accept(";")) parse_members(structure);
    }
  }
  if (is_attribute(peek())) reject("unsupported", kCustomLayout, kCustomLayoutCure);
  if (keyword.packing != 0 && keyword.packing < structure.alignment && has_padding(structure)) {
    reporter_.report("unsupported", keyword.location, kCustomLayout,
                     "move it out of reach of #pragma pack, and repack the data on the host");
  }
  if (structure.members.empty()) {
    reporter_.report("bad-type", keyword.location, "a struct needs at least one member");
  }
  const bool is_broken = std::ranges::any_of(structure.members, &Type::is_error, &Member::type);
  if (structure.members.empty() || is_broken) structure = *error_type();
  if (scopes_.empty()) file_scope_.defining_items_[&structure] = &item_;
  if (!tag.empty()) scope().tags[tag] = &structure;
  specifiers.defined_struct = &structure;
  return &structure;
}

void Parser::parse_members(Type& structure) {
  // Before its type is read, which is often the struct itself.
  for (size_t ahead = 0; peek(ahead).is_word() || peek(ahead).is("&"); ahead++) {
    const bool is_operator = peek(ahead).is("operator") && !peek(ahead + 1).is_any({";", ",", "["});
    if (is_operator || (ahead > 0 && peek(ahead + 1).is("(") && !is_attribute(peek(ahead)))) {
      reject("unsupported", kOnlyData,
             is_operator ? "define it outside the struct: kernel T operator+(T a, T b) { ... }"
                         : "make the function a kernel that takes the struct");
    }
  }
  const Specifiers specifiers = parse_specifiers();
  do {
    if (peek().is("(") || peek(1).is_any({"(", ":", "="}) || specifiers.is_static) {
      reject("unsupported", kOnlyData);
    }
    const Token& name = expect_name("a member's name");
    const Type* type = object_type(specifiers.type, parse_lengths(), name);
    if (std::ranges::count(structure.members, name.text, &Member::name) > 0) {
      reporter_.report("redefinition", name.location,
                       fmt::format("there is already a member named '{}'", name.text));
    } else if (structure.scalar_count + type->scalar_count > kMaxScalars ||
               type->depth >= kMaxTypeDepth || structure.members.size() == kMaxMembers) {
      reject("array-size", "this struct is too large", "keep large tables in a gather");
    } else {
      add_member(structure, name.text, type);
    }
  } while (accept(","));
  expect(";");
}

const Type* Parser::parse_enum() {
  if (peek(1).is_any({"class", "struct"}))
    reject("unsupported", "a kernel cannot use a scoped enum", "use a plain enum");
  if (!peek(1).is_any({"{", ":"}) && !peek(2).is_any({"{", ":"})) return parse_tag_use();
  const Nested nested(*this);
  take();
  const std::string_view tag = peek().is_word() ? take().text : "";
  const bool names_base = accept(":");
  const Type* base = names_base ? parse_type_name() : numeric_type(Scalar::Int);
  if (!base->is_integer()) reject("bad-type", "an enum's type must be an integer");
  Type* type = &module_.types.emplace_back(*base);
  type->tag = tag;
  type->enumerators.clear();
  if (scopes_.empty()) file_scope_.defining_items_[type] = &item_;
  if (!tag.empty()) scope().tags[tag] = type;
  expect("{");
  for (int64_t value = 0; !accept("}"); value = fold(Operator::Add, Scalar::Long, value, 1)) {
    const Token& name = expect_name("an enumerator");
    if (accept("="))
      value = check_.integer_constant(parse_conditional(), "an enumerator").value_or(0);
    type->enumerators.push_back({name.text, value});
    Scalar scalar = type->scalar;
    for (const Scalar wider : {Scalar::UInt, Scalar::Long}) {
      if (wrap(scalar, value) != value) scalar = wider;
    }
    declare(name, {&module_.variables.emplace_back(Variable{.name = name.text,
                                                            .type = numeric_type(scalar),
                                                            .location = name.location,
                                                            .is_global = true,
                                                            .is_const = true,
                                                            .value = value})});
    if (!peek().is("}")) expect(",");
  }
  if (!names_base) widen_for_enumerators(*type);
  return type;
}

Parser::Lengths Parser::parse_lengths() {
  Lengths lengths;
  while (accept("[")) {
    int64_t length = 0;
    if (!peek().is("]")) {
      const Expr* size = parse_conditional();
      length = check_.integer_constant(size, "an array's size").value_or(kErrorLength);
      if (size->value && (length < 1 || length > INT32_MAX)) {
        reporter_.report("array-size", size->location,
                         fmt::format("an array cannot have {} elements", length));
        length = kErrorLength;
      }
    }
    lengths.push_back(static_cast<uint32_t>(length));
    expect("]");
  }
  return lengths;
}

// The type of a variable, a member or a typedef.
const Type* Parser::object_type(const Type* element, const Lengths& lengths, const Token& name) {
  if (element->is_void()) {
    reporter_.report("bad-type", name.location, fmt::format("'{}' cannot be void", name.text));
    return error_type();
  }
  const Type* type = element;
  for (auto length = lengths.rbegin(); length != lengths.rend() && !type->is_error(); ++length) {
    if (*length == kErrorLength) return error_type();
    if (*length == 0) {
      reporter_.report("array-size", name.location,
                       fmt::format("array '{}' needs a size", name.text));
      return error_type();
    }
    if (uint64_t{*length} * type->scalar_count > kMaxScalars || type->depth >= kMaxTypeDepth) {
      reporter_.report("array-size", name.location,
                       fmt::format("array '{}' has more than {} scalars or {} levels", name.text,
                                   kMaxScalars, kMaxTypeDepth),
                       "keep large tables in a gather");
      return error_type();
    }
    type = &module_.types.emplace_back(array_of(type, *length));
  }
  return type;
}

}  // namespace freshet::lang
