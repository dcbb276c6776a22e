// The compiler recurses as deeply as a kernel nests, which within the language's limits can take
// several megabytes. A program's threads need not have so much.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>

namespace freshet::runtime {

struct StackBounds {
  uintptr_t bottom = 0;
  size_t bytes = 0;
};

// Of the calling thread. Empty if unknown.
StackBounds own_stack();

// Runs `work` here if enough stack is left, and otherwise on a thread for which this one waits.
// What it throws is passed on.
void run_with_large_stack(const std::function<void()>& work);

template <class Work>
auto with_large_stack(const Work& work) {
  std::optional<decltype(work())> result;
  run_with_large_stack([&] { result.emplace(work()); });
  return *std::move(result);
}

}  // namespace freshet::runtime
