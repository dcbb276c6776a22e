// Scores a text as Scrabble would, with one call for each letter, and finds its best passage.
//   freshet run examples/letters/letters.br examples/letters/main.cpp -- [FILE]
#include "letters.h"

#include <freshet/stats.h>

#include <algorithm>
#include <cctype>
#include <cinttypes>
#include <cstdio>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

namespace {

constexpr int kPoints[26] = {1, 3, 3, 2,  1, 4, 2, 4, 1, 8, 5, 1, 3,
                             1, 1, 3, 10, 1, 1, 1, 1, 4, 4, 8, 4, 10};
constexpr int kPassageLength = 40;

struct Verdict {
  int total = 0;
  Passage best{};
};

Verdict judge(const std::string& text) {
  const auto letters = stream::create<uchar>(text.size());
  const auto scores = stream::create<int>(text.size());
  const auto passages = stream::create<Passage>(text.size() - kPassageLength + 1);
  letters.read(text.data());
  for (int i = 0; i < 26; i++) reward(letters, 'a' + i, kPoints[i], scores);

  Verdict verdict;
  total(scores, verdict.total);
  score_passages(scores, kPassageLength, passages);
  pick_best(passages, verdict.best);
  return verdict;
}

Verdict judge_on_host(const std::string& text) {
  std::vector<int> running = {0};
  for (const uchar byte : text) {
    running.push_back(running.back() +
                      (std::isalpha(byte) ? kPoints[std::tolower(byte) - 'a'] : 0));
  }
  Verdict verdict{.total = running.back()};
  for (int start = 0; start + kPassageLength < std::ssize(running); start++) {
    const int score = running[start + kPassageLength] - running[start];
    if (score > verdict.best.score) verdict.best = {score, start};
  }
  return verdict;
}

}  // namespace

int main(int argc, char** argv) {
  const char* path = argc > 1 ? argv[1] : "LICENSE";
  std::ostringstream contents;
  contents << std::ifstream(path, std::ios::binary).rdbuf();
  const std::string text = contents.str();
  if (text.size() < kPassageLength) {
    std::fprintf(stderr, "cannot read %d bytes of text from %s\n", kPassageLength, path);
    return 2;
  }

  const auto [sum, best] = judge(text);
  std::string passage = text.substr(best.start, kPassageLength);
  std::ranges::replace(passage, '\n', ' ');
  std::printf("%s scores %d; its best passage scores %d: \"%s\"\n", path, sum, best.score,
              passage.c_str());

  const Verdict want = judge_on_host(text);
  const bool ok =
      sum == want.total && best.score == want.best.score && best.start == want.best.start;
  const freshet::Stats stats = freshet::stats();
  std::printf("%" PRIu64 " calls became %" PRIu64 " launches on %s; %s\n", stats.calls,
              stats.launches, freshet::backend_name(), ok ? "ok" : "WRONG");
  return ok ? 0 : 1;
}
