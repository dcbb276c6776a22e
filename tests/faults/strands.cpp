#include "strands.h"

#include <freshet/collectives.h>

#include <algorithm>

#include "faults.h"
#include "support/streams.h"

namespace freshet::test {
namespace {

using brook::Stream;

constexpr int kLarge = 40'000;  // too much for a slab

template <class... Extents>
Stream<int> add_input(Strand& strand, const std::vector<int>& values, Extents... extents) {
  Stream<int> stream = upload(values, extents...);
  if (std::string(stream.errorLog()).empty()) {
    strand.inputs.push_back({stream, values});
  }
  return stream;
}

template <class Element>
void expect(Strand& strand, const Stream<int>& stream, Element element) {
  strand.results.push_back({stream, tabulate<int>(stream.size(), element)});
}

// One temporary dies, and gives its memory to its reader. The other stays a recipe.
void chain(Strand& strand, const Stream<int>& a) {
  const auto kept = blank<int>(kLarge);
  const auto total = blank<int>(1);
  {
    const auto tripled = blank<int>(kLarge);
    chain_scale(a, 3, tripled);
    chain_add(tripled, a, kept);
  }
  chain_sum(kept, total);
  expect(strand, total, [](int) { return 4 * 45 * (kLarge / 10); });
  expect(strand, kept, [](int i) { return 4 * (i % 10); });
}

void updates(Strand& strand, const Stream<int>& a) {
  const auto copy = blank<int>(kLarge);
  copy.assign(a);
  update_all(copy);
  update_all(copy);
  update_all(copy.domain(100, 200));
  update_one(7, copy);
  expect(strand, copy, [](int i) { return i == 7 ? -1 : i + (i / 100 == 1 ? 3 : 2); });
}

void stencil(Strand& strand, const Stream<int>& start) {
  auto now = blank<int>(200, 200);
  auto next = blank<int>(200, 200);
  stencil_shift(start, now);
  for (int step = 1; step < 4; step++) {
    stencil_shift(now, next);
    streamSwap(now, next);
  }
  expect(strand, now, [](int i) { return i / 200 * 200 + std::min(i % 200 + 4, 199) + 4; });
}

void small_calls(Strand& strand, const std::vector<Stream<int>>& lines) {
  for (int k = 0; k < std::ssize(lines); k++) {
    const auto result = blank<int>(lines[k].size());
    small_twice(lines[k], result);
    if (k % 2 == 0) small_bump(result);
    expect(strand, result, [k](int i) { return 2 * (i + k) + (k % 2 == 0 ? 3 : 0); });
  }
}

void zeros(Strand& strand) {
  const auto numbers = blank<int>(kLarge);
  zeros_number(numbers);
  expect(strand, numbers.domain(50, 90), [](int i) { return 50 + i; });
}

void collectives(Strand& strand, const Stream<int>& descending) {
  const auto keys = blank<int>(kLarge);
  const auto sums = blank<int>(kLarge);
  keys.assign(descending);
  sort(keys);
  inclusive_sum(keys, sums);
  expect(strand, sums, [](int i) { return i * (i + 1) / 2; });
}

}  // namespace

std::vector<Strand> start_strands() {
  std::vector<Strand> all = {{"chain"}, {"updates"}, {"stencil"},
                             {"small"}, {"zeros"},   {"collectives"}};
  const auto digits = add_input(all[0], tabulate<int>(kLarge, [](int i) { return i % 10; }));
  const auto numbers = add_input(all[1], counting(kLarge));
  const auto grid = add_input(all[2], counting(200 * 200), 200, 200);
  std::vector<Stream<int>> lines(6);
  for (int k = 0; k < 6; k++) lines[k] = add_input(all[3], counting(10 + 30 * k, k));
  const auto descending =
      add_input(all[5], tabulate<int>(kLarge, [](int i) { return kLarge - 1 - i; }));

  chain(all[0], digits);
  updates(all[1], numbers);
  stencil(all[2], grid);
  small_calls(all[3], lines);
  zeros(all[4]);
  collectives(all[5], descending);
  return all;
}

}  // namespace freshet::test
