// printf. Its format is checked against its arguments, and rewritten with one conversion for each
// scalar: strings become part of the text, and lengths follow from the types.
#include <fmt/core.h>

#include <cstdio>

#include "lang/checker.h"

namespace freshet::lang {

// `%-8.3lf`
struct Conversion {
  std::string_view text;    // all of it
  std::string_view style;   // from the % to the length
  std::string_view length;  // such as "ll"
  char letter = 0;          // none if the format ends too soon
};

namespace {

constexpr size_t kMaxDigits = 3;  // of a width or a precision
constexpr std::string_view kDigits = "0123456789";

bool is_among(char letter, std::string_view letters) {
  return letters.find(letter) != std::string_view::npos;
}

// `text` starts with the %.
Conversion read_conversion(std::string_view text) {
  size_t at = 1;
  const auto skip = [&](std::string_view letters, size_t most) {
    const size_t start = at;
    while (at < text.size() && at - start < most && is_among(text[at], letters)) ++at;
    return at > start;
  };
  skip("-+ #0", text.size());
  skip(kDigits, kMaxDigits);
  if (skip(".", 1)) skip(kDigits, kMaxDigits);
  const size_t style_end = at;
  skip("hljztL", 2);
  return {text.substr(0, at + 1), text.substr(0, style_end), text.substr(style_end, at - style_end),
          at < text.size() ? text[at] : '\0'};
}

std::string cure_for_letter(char letter) {
  if (letter == '*') return "write the width or precision in the format";
  if (is_among(letter, kDigits)) return "a width or precision is at most 999";
  return "use %d, %u, %x, %o, %c, %f, %e, %g, %a or %s, and %% for a percent sign";
}

// A string as %s shows it, fit to be part of a format.
std::string show_string(const Conversion& conversion, const std::string& text) {
  const std::string format = fmt::format("{}s", conversion.style);
  std::string shown(std::snprintf(nullptr, 0, format.c_str(), text.c_str()), '\0');
  std::snprintf(shown.data(), shown.size() + 1, format.c_str(), text.c_str());
  std::string escaped;
  for (const char c : shown) escaped.append(c == '%' ? 2 : 1, c);
  return escaped;
}

Scalar integer_of(uint32_t bytes, bool is_signed) {
  switch (bytes) {
    case 1: return is_signed ? Scalar::Char : Scalar::UChar;
    case 2: return is_signed ? Scalar::Short : Scalar::UShort;
    case 4: return is_signed ? Scalar::Int : Scalar::UInt;
    default: return is_signed ? Scalar::Long : Scalar::ULong;
  }
}

}  // namespace

bool Checker::add_printed(const Conversion& conversion, const Printed& argument,
                          std::string& format, Exprs& values) {
  Expr* value = argument.value;
  if (value != nullptr && !is_numeric(value, "'printf'")) return false;
  const auto mismatch = [&](std::string_view wanted) {
    const bool is_string = value == nullptr;
    reporter_.report("bad-format", argument.location,
                     fmt::format("'{}' prints {}, not {}", conversion.text, wanted,
                                 is_string ? "a string" : fmt::format("'{}'", spell(value->type))),
                     is_string                        ? "use %s"
                     : is_real(value->type->scalar)   ? "use %f or %g"
                     : is_signed(value->type->scalar) ? "use %d"
                                                      : "use %u");
    return false;
  };
  if (conversion.letter == 's') {
    if (value != nullptr) return mismatch("a string literal");
    format += show_string(conversion, argument.text);
    return true;
  }
  const bool wants_real = is_among(conversion.letter, "aAeEfFgG");
  if (value == nullptr || wants_real != is_real(value->type->scalar))
    return mismatch(wants_real ? "a float or a double" : "an integer");

  const uint32_t width = value->type->width;
  const bool is_long = !wants_real && size_of(value->type->scalar) == 8 &&
                       conversion.letter != 'c' && !conversion.length.starts_with('h');
  if (wants_real) {
    // A literal keeps the digits that it was written with.
    if (value->is_flexible) value = convert(value, numeric_type(Scalar::Double, width));
  } else {
    const bool has_sign = is_among(conversion.letter, "dic");
    if (conversion.length.starts_with('h'))
      value = convert(value,
                      numeric_type(integer_of(conversion.length == "h" ? 2 : 1, has_sign), width));
    value = convert(value, numeric_type(integer_of(is_long ? 8 : 4, has_sign), width));
  }
  values.push_back(value);
  const std::string one =
      fmt::format("{}{}{}", conversion.style, is_long ? "ll" : "", conversion.letter);
  std::string all = one;
  for (uint32_t i = 1; i < width; ++i) all += ", " + one;
  format += width == 1 ? all : fmt::format("({})", all);
  return true;
}

Expr* Checker::print(const BuiltinInfo& builtin, std::span<const Printed> arguments,
                     Location location) {
  if (function_ != nullptr && !function_->print) function_->print = location;
  const Location format_location = arguments.front().location;
  std::string_view rest = arguments.front().text;
  arguments = arguments.subspan(1);
  std::string format;
  Exprs values;
  for (size_t percent = 0; (percent = rest.find('%')) != std::string_view::npos;) {
    const Conversion conversion = read_conversion(rest.substr(percent));
    format += rest.substr(0, percent);
    rest.remove_prefix(percent + conversion.text.size());
    if (conversion.text == "%%") {
      format += conversion.text;
      continue;
    }
    if (!is_among(conversion.letter, "diuoxXcaAeEfFgGs")) {
      const std::string_view shown = conversion.text.substr(0, conversion.text.find('\n'));
      return fail("bad-format", format_location,
                  fmt::format("printf has no conversion '{}'", shown),
                  cure_for_letter(conversion.letter));
    }
    if (arguments.empty()) {
      return fail("bad-format", format_location,
                  fmt::format("there is no argument for '{}'", conversion.text));
    }
    if (!add_printed(conversion, arguments.front(), format, values)) return error(location);
    arguments = arguments.subspan(1);
  }
  if (!arguments.empty()) {
    return fail("bad-format", arguments.front().location,
                "the format has no conversion for this argument");
  }
  Expr* expr = make_builtin(builtin, void_type(), std::move(values), location);
  expr->text = module_.sources.keep(format.append(rest));
  return expr;
}

}  // namespace freshet::lang
