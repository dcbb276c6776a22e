// Searches a file for many patterns at once (Aho-Corasick). The automaton stays on the device while
// chunks of varying length flow past it.
//   freshet run examples/search/search.br examples/search/main.cpp -- [FILE [PATTERN...]]
#include "search.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <fstream>
#include <iterator>
#include <queue>
#include <random>
#include <string>
#include <vector>

namespace {

using Patterns = std::vector<std::string>;
// For each pattern, the offsets at which it starts.
using Matches = std::vector<std::vector<size_t>>;

struct Automaton {
  std::vector<std::array<int, 256>> transitions{1};
  std::vector<std::vector<size_t>> endings{1};  // the patterns that end in each state
  size_t longest = 0;
};

Automaton build_trie(const Patterns& patterns) {
  Automaton trie;
  for (size_t pattern = 0; pattern < patterns.size(); pattern++) {
    int state = 0;
    for (const uchar byte : patterns[pattern]) {
      if (trie.transitions[state][byte] == 0) {
        trie.transitions[state][byte] = trie.transitions.size();
        trie.transitions.emplace_back();
        trie.endings.emplace_back();
      }
      state = trie.transitions[state][byte];
    }
    trie.endings[state].push_back(pattern);
    trie.longest = std::max(trie.longest, patterns[pattern].size());
  }
  return trie;
}

// Breadth first, each state inherits from the state of its longest proper suffix.
Automaton build_automaton(const Patterns& patterns) {
  Automaton automaton = build_trie(patterns);
  auto& [transitions, endings, longest] = automaton;
  std::queue<std::pair<int, int>> states_and_suffixes;
  for (const int child : transitions[0]) {
    if (child != 0) states_and_suffixes.emplace(child, 0);
  }
  for (; !states_and_suffixes.empty(); states_and_suffixes.pop()) {
    const auto [state, suffix] = states_and_suffixes.front();
    std::ranges::copy(endings[suffix], std::back_inserter(endings[state]));
    for (int byte = 0; byte < 256; byte++) {
      int& next = transitions[state][byte];
      if (next != 0) states_and_suffixes.emplace(next, transitions[suffix][byte]);
      if (next == 0) next = transitions[suffix][byte];
    }
  }
  return automaton;
}

class Searcher {
 public:
  explicit Searcher(const Patterns& patterns)
      : patterns_(patterns),
        automaton_(build_automaton(patterns)),
        transitions_(stream::create<int>(automaton_.transitions.size(), 256)),
        matches_(patterns.size()) {
    transitions_.read(automaton_.transitions.data());
  }

  void feed(const std::string& chunk) {
    const size_t history = window_.size();
    window_ += chunk;
    const auto text = stream::create<uchar>(window_.size());
    const auto states = stream::create<int>(chunk.size());
    text.read(window_.data());
    find_states(text, history, transitions_, automaton_.longest, states);
    std::vector<int> found(chunk.size());
    states.write(found.data());

    for (size_t i = 0; i < found.size(); i++) {
      for (const size_t pattern : automaton_.endings[found[i]]) {
        matches_[pattern].push_back(offset_ + i + 1 - patterns_[pattern].size());
        spanning_ += patterns_[pattern].size() > i + 1;
      }
    }
    offset_ += chunk.size();
    // Keep as much as a match that ends in the next chunk could need.
    window_.erase(0, window_.size() - std::min(window_.size(), automaton_.longest - 1));
  }

  const Matches& matches() const { return matches_; }
  size_t spanning() const { return spanning_; }

 private:
  Patterns patterns_;
  Automaton automaton_;
  Stream<int> transitions_;
  std::string window_;
  size_t offset_ = 0;
  Matches matches_;
  size_t spanning_ = 0;
};

Matches search_on_host(const std::string& text, const Patterns& patterns) {
  Matches matches;
  for (const std::string& pattern : patterns) {
    matches.emplace_back();
    for (size_t at = 0; (at = text.find(pattern, at)) != std::string::npos; at++) {
      matches.back().push_back(at);
    }
  }
  return matches;
}

}  // namespace

int main(int argc, char** argv) {
  const char* path = argc > 1 ? argv[1] : "LICENSE";
  Patterns patterns(argv + std::min(argc, 2), argv + argc);
  if (patterns.empty()) patterns = {"the", "he", "her", "License", "Derivative Works", "  ", "ee"};
  std::ifstream file(path, std::ios::binary);
  if (!file || std::ranges::count(patterns, "") > 0) {
    std::fprintf(stderr, "usage: search [READABLE_FILE [NONEMPTY_PATTERN...]]\n");
    return 2;
  }

  Searcher searcher(patterns);
  std::string whole;  // for the check alone
  std::minstd_rand random;
  size_t chunks = 0;
  // The first chunks are shorter than the patterns, and the later ones reach a megabyte.
  for (size_t limit = 16;; limit = std::min<size_t>(limit + limit / 16, 1 << 20), chunks++) {
    std::string chunk(1 + random() % limit, '\0');
    chunk.resize(file.read(chunk.data(), chunk.size()).gcount());
    if (chunk.empty()) break;
    searcher.feed(chunk);
    whole += chunk;
  }
  if (file.bad()) {
    std::perror(path);
    return 1;
  }

  for (size_t i = 0; i < patterns.size(); i++) {
    std::printf("%8zu  \"%s\"\n", searcher.matches()[i].size(), patterns[i].c_str());
  }
  const bool ok = searcher.matches() == search_on_host(whole, patterns);
  std::printf("%zu bytes in %zu chunks; %zu matches span chunks; %s\n", whole.size(), chunks,
              searcher.spanning(), ok ? "ok" : "WRONG");
  return ok ? 0 : 1;
}
