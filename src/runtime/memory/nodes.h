#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <cstddef>
#include <functional>
#include <new>
#include <vector>

namespace freshet::runtime {

inline constexpr size_t kCacheLine = 64;

// Objects of one type, side by side in the order in which they were made, in memory that is never
// given back. A program with thousands of small streams mostly visits them in that order, so the
// processor foresees the cache misses that would be half the cost of its calls.
template <class T>
class Nodes {
 public:
  // Its contents are those of a new T, or whatever `recycle` was given.
  T* take() {
    if (!spare_.empty()) return take_spare();
    if (next_ == end_) grow();
    return new (next_++) T;
  }
  void recycle(T* node) {
    spare_.push_back(node);
    unsorted_++;
  }

 private:
  static constexpr size_t kWorthSorting = 1024;
  static constexpr size_t kHugePage = 2 << 20;

  // The latest, which is still in the cache. But after a great many, order matters more.
  T* take_spare() {
    if (unsorted_ > kWorthSorting + spare_.size() / 2) {
      std::ranges::sort(spare_, std::greater());
      unsorted_ = 0;
    }
    T* node = spare_.back();
    spare_.pop_back();
    return node;
  }

  void grow() {
    void* chunk = operator new(kHugePage, std::align_val_t{kHugePage});
    if (!chunks_.empty()) madvise(chunk, kHugePage, MADV_HUGEPAGE);  // small programs stay small
    chunks_.push_back(chunk);
    next_ = static_cast<T*>(chunk);
    end_ = next_ + kHugePage / sizeof(T);
  }

  std::vector<void*> chunks_;
  std::vector<T*> spare_;
  size_t unsorted_ = 0;
  T* next_ = nullptr;
  T* end_ = nullptr;
};

}  // namespace freshet::runtime
