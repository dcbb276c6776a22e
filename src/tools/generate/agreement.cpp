#include "tools/generate/agreement.h"

#include <fmt/core.h>

#include "tools/generate/spelling.h"

namespace freshet::tools {
namespace {

// So that the error points at the kernels' use.
std::string at_line(const lang::SourceLine& line, const std::string& text) {
  return fmt::format("#line {} {}\n{};\n", line.number, string_literal(line.path), text);
}

std::string confirm_condition(const lang::AssumedCondition& condition) {
  const std::string failure =
      at_line(condition.line,
              fmt::format("FRESHET_SAME_OUTCOME(false, {})", string_literal(condition.expression)));
  return fmt::format("#if {}\n{}{}#endif\n", condition.expression, condition.holds ? "#else\n" : "",
                     failure);
}

// Host code that lacks the macro cannot be misled by it. Those in its body are set aside: each has
// its own check, or else is the system's and spelt in the system's way.
std::string confirm_macro(const lang::AssumedMacro& macro) {
  std::string before;
  std::string after;
  for (const std::string& word : macro.words) {
    before += fmt::format("#pragma push_macro(\"{0}\")\n#undef {0}\n", word);
    after += fmt::format("#pragma pop_macro(\"{}\")\n", word);
  }
  const std::string check =
      fmt::format("FRESHET_SAME_MACRO({}, {}, {})", string_literal(macro.name), macro.use,
                  string_literal(macro.expansion));
  return fmt::format("#ifdef {}\n{}{}{}#endif\n", macro.name, before, at_line(macro.line, check),
                     after);
}

}  // namespace

std::string define_given_macros(const lang::Assumptions& assumptions) {
  std::string text;
  for (const auto& [name, definition] : assumptions.given)
    text += fmt::format("#ifndef {}\n#define {}\n#endif\n", name, definition);
  return text;
}

std::string confirm_assumptions(const lang::Checkpoint& checkpoint) {
  std::string text;
  for (const auto& condition : checkpoint.conditions) text += confirm_condition(condition);
  for (const auto& macro : checkpoint.macros) text += confirm_macro(macro);
  return text;
}

}  // namespace freshet::tools
