// The grammar keeps to the patterns that Oniguruma and std::regex read alike, so it can be run
// here.
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <regex>
#include <sstream>

#include "lang/intrinsic.h"
#include "lang/type.h"
#include "sandbox.h"

namespace freshet::test {
namespace {

using nlohmann::json;

const std::filesystem::path kEditors = FRESHET_BIN_DIR "/../share/freshet/editors";

std::string text_of(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

// As much of TextMate's method as the grammar uses: the earliest match wins, and of those the
// first.
class Highlighter {
 public:
  Highlighter() : grammar_(json::parse(text_of(kEditors / "vscode/brook.tmLanguage.json"))) {}

  const json& grammar() const { return grammar_; }

  // The innermost scope of each character.
  std::vector<std::string> scopes_of(const std::string& text) {
    std::vector<std::string> scopes(text.size() + 1);
    std::istringstream lines(text);
    open_ = nullptr;
    auto start = scopes.begin();
    for (std::string line; getline(lines, line); start += std::ssize(line))
      scan(line += '\n', start);
    return scopes;
  }

 private:
  using Scopes = std::vector<std::string>::iterator;

  void collect(const json& rule, std::vector<const json*>& rules) const {
    for (const json& part : rule.contains("patterns") ? rule["patterns"] : kNone) {
      const json& named =
          part.contains("include")
              ? grammar_["repository"].at(part["include"].get<std::string>().substr(1))
              : part;
      named.contains("match") || named.contains("begin") ? rules.push_back(&named)
                                                         : collect(named, rules);
    }
  }

  std::optional<std::smatch> search(const std::string& pattern, const std::string& line,
                                    size_t from) {
    const std::regex& compiled = compiled_.try_emplace(pattern, pattern).first->second;
    const auto flags =
        from > 0 ? std::regex_constants::match_prev_avail : std::regex_constants::match_default;
    std::smatch match;
    if (!std::regex_search(line.begin() + from, line.end(), match, compiled, flags)) return {};
    return match;
  }

  void scan(const std::string& line, Scopes scopes) {
    const auto paint = [&](auto first, auto last, const json* rule) {
      if (rule == nullptr || !rule->contains("name")) return;
      std::fill(scopes + (first - line.begin()), scopes + (last - line.begin()),
                rule->at("name").get<std::string>());
    };
    for (size_t at = 0; at < line.size();) {
      paint(line.begin() + at, line.end(), open_ != nullptr ? open_ : &kPlain);
      std::vector<const json*> rules;
      collect(open_ != nullptr ? *open_ : grammar_, rules);
      std::optional<std::smatch> best = open_ != nullptr ? search(end_, line, at) : std::nullopt;
      const json* winner = nullptr;
      for (const json* rule : rules) {
        const auto match = search(rule->at(rule->contains("match") ? "match" : "begin"), line, at);
        if (!match || (best && best->position() <= match->position())) continue;
        best = match;
        winner = rule;
      }
      if (!best) return;
      const std::smatch& match = *best;
      at = match[0].second - line.begin();
      paint(match[0].first, match[0].second, winner);
      if (winner == nullptr) {
        open_ = nullptr;
      } else if (winner->contains("begin")) {
        open_ = winner;
        end_ = winner->at("end");
        if (const size_t mark = end_.find("\\1"); mark != std::string::npos)
          end_.replace(mark, 2, match.str(1));
      } else if (winner->contains("captures")) {
        for (const auto& capture : winner->at("captures").items()) {
          const auto& part = match[std::stoul(capture.key())];
          paint(part.first, part.second, &capture.value());
        }
      }
    }
  }

  inline static const json kNone = json::array();
  inline static const json kPlain = {{"name", ""}};
  json grammar_;
  std::map<std::string, std::regex> compiled_;
  const json* open_ = nullptr;
  std::string end_;
};

class Grammar : public testing::Test {
 protected:
  // The scope of what stands between two backquotes, or "mixed".
  std::string scope_in(std::string sample) {
    const size_t first = sample.find('`');
    const size_t last = sample.rfind('`') - 1;
    std::erase(sample, '`');
    const std::vector<std::string> scopes = highlighter.scopes_of(sample);
    const auto alike = std::count(&scopes[first], &scopes[last], scopes[first]);
    return alike == static_cast<ptrdiff_t>(last - first) ? scopes[first] : "mixed";
  }

  Highlighter highlighter;
};

TEST_F(Grammar, ScopesSamples) {
  const std::pair<const char*, std::string_view> samples[] = {
      {"`kernel` void k(float a<>) {}", "storage.type.kernel"},
      {"`kernel`\nvoid k() {}", "storage.type.kernel"},
      {"reduce void sum(float a<>, `reduce` float r<>)", "storage.type.kernel"},
      {"kernel void `heat`(float a[][])", "entity.name.function"},
      {"(float `out` r<>)", "storage.modifier.stream"},
      {"(`vout`[4] float r<>)", "storage.modifier.stream"},
      {"(float a`<>`)", "storage.modifier.stream.brackets"},
      {"`shared` float tile[8];", "storage.modifier.stream"},
      {"Attribute[`GroupSize`(64, 1, 1)]", "support.function.attribute"},
      {"r = `indexof` a;", "support.function.builtin"},
      {"r = `sqrtf` (x);", "support.function.math"},
      {"`float3x3` m;", "support.type"},
      {"int `out` = 1;", ""},
      {"`kernel`[0] = 1;", ""},
      {"float `length` = 1, half = 2;", ""},
      {"float length = 1, `half` = 2;", ""},
      {"int `my_float4`, x1;", ""},
      {"int `x1`;", ""},
      {"std::`reduce`(a, b);", "entity.name.function"},
      {"v.`length`();", "entity.name.function.member"},
      {"instance().`xy`", "variable.other.member"},
      {"x = `1.5e-3f` + 1;", "constant.numeric"},
      {"x = `.5`;", "constant.numeric"},
      {"x = `1'000'000`; int y;", "constant.numeric"},
      {"#include `<freshet/std/random.br>`", "string.quoted.other.include"},
      {"  # define `SIZE` 4", "entity.name.function.preprocessor"},
      {"#error don't\n`int` x;", "storage.type.primitive"},
      {"f(\"`// kernel`\");", "string.quoted.double"},
      {"printf(\"`%5.2f`\\n\", x);", "constant.other.placeholder"},
      {"f(\"a \\\" b\", '\"'); `int` x;", "storage.type.primitive"},
      {"f(\"never closed\n`int` x;", "storage.type.primitive"},
      {"R\"x(a)\"\n`int`)x\"", "string.quoted.double.raw"},
      {"R\"x(a)\"\n)x\"; `int` y;", "storage.type.primitive"},
      {"/* one\n`kernel void` */", "comment.block"},
      {"x; // one \\\n`int` x;", "comment.line.double-slash"},
      {"x; // one\n`int` x;", "storage.type.primitive"},
  };
  for (const auto& [sample, scope] : samples)
    EXPECT_EQ(scope_in(sample), scope.empty() ? "" : std::string(scope) + ".brook") << sample;
}

TEST_F(Grammar, KnowsTheCompilersTypesAndFunctions) {
  std::vector<std::string_view> types = lang::builtin_type_names();
  types.insert(types.end(), {"half", "half2", "fixed", "fixed3", "shortfixed", "shortfixed4"});
  for (const std::string_view type : types) {
    const std::string word(type.substr(0, type.find(' ')));
    EXPECT_TRUE(scope_in('`' + word + "` x;").starts_with("storage.type")) << type;
  }
  for (const std::string_view name : lang::intrinsic_names())
    EXPECT_TRUE(scope_in('`' + std::string(name) + "`(x)").starts_with("support.function")) << name;
}

// The parser has no table of them, since most are keywords in one place only.
TEST_F(Grammar, KnowsEveryWordThatTheParserLooksFor) {
  const std::regex test(R"(\b(is|is_any|accept|expect|starts_with_mark)\([^)]*)");
  const std::regex quoted(R"re("([A-Za-z_]\w+)")re");
  const std::map<std::string, std::string> uses = {{"Attribute", "`Attribute`[GroupSize(1)]"},
                                                   {"GroupSize", "Attribute[`GroupSize`(1)]"},
                                                   {"discard", "`discard`;"}};
  std::map<std::string, std::string> samples;
  for (const auto& file : std::filesystem::directory_iterator(FRESHET_SOURCE_DIR "/src/lang")) {
    if (!file.path().filename().string().starts_with("parse")) continue;
    const std::string text = text_of(file.path());
    for (std::sregex_iterator call(text.begin(), text.end(), test), end; call != end; ++call) {
      for (std::sregex_iterator at((*call)[0].first, (*call)[0].second, quoted); at != end; ++at) {
        const std::string word = at->str(1);
        samples[word] = uses.contains(word) ? uses.at(word) : '`' + word + "` x";
      }
    }
  }
  samples.erase("std");
  EXPECT_GT(samples.size(), 40);
  for (const auto& [word, sample] : samples)
    EXPECT_TRUE(scope_in(sample).ends_with(".brook")) << word;
}

TEST_F(Grammar, IsWhereEditorsLookForIt) {
  const json manifest = json::parse(text_of(kEditors / "vscode/package.json")).at("contributes");
  const json& language = manifest.at("languages").at(0);
  const json& grammar = manifest.at("grammars").at(0);
  const auto load = [](const std::string& path) {
    return json::parse(text_of(kEditors / "vscode" / path));
  };
  EXPECT_EQ(language.at("extensions").at(0), ".br");
  EXPECT_EQ(load(language.at("configuration")).at("comments").at("lineComment"), "//");
  EXPECT_EQ(grammar.at("language"), language.at("id"));
  EXPECT_EQ(load(grammar.at("path")).at("scopeName"), grammar.at("scopeName"));

  const std::string bundled = text_of(kEditors / "Brook.tmbundle/Syntaxes/Brook.tmLanguage");
  EXPECT_EQ(occurrences(bundled, "<string>"), highlighter.grammar().flatten().size());
  EXPECT_EQ(occurrences(bundled, R"(<key>match</key><string>&lt;\s*></string>)"), 1);
}

}  // namespace
}  // namespace freshet::test
