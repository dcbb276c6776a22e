#include "runtime/execute/foresight.h"

#include <algorithm>

namespace freshet::runtime {
namespace {

constexpr size_t kFewestWorthRemembering = 1024;
constexpr size_t kMostRemembered = 1 << 20;

}  // namespace

void Foresight::expect_after(const Value& first) {
  const auto found = graphs_.find(&first);
  expected_ = found != graphs_.end() ? std::span(found->second) : std::span<Value*>();
}

void Foresight::remember(std::span<Value* const> values) {
  if (values.size() < kFewestWorthRemembering || std::ranges::equal(values, expected_)) return;
  expected_ = {};
  if (remembered_ > kMostRemembered) {
    graphs_.clear();
    remembered_ = 0;
  }
  std::vector<Value*>& known = graphs_[values.front()];
  remembered_ += values.size() - known.size();
  known.assign(values.begin(), values.end());
}

}  // namespace freshet::runtime
