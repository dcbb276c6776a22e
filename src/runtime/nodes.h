#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <new>
#include <vector>

namespace freshet::runtime {

inline constexpr size_t kCacheLine = 64;

// Objects of one type, side by side in the order in which they were made, in memory that is never
// given back. A program with thousands of small streams mostly visits them in that order, so cache
// misses, which would be half the cost of its calls, can be foreseen.
template <class T>
class Nodes {
 public:
  // Its contents are those of a new T, or whatever `recycle` was given.
  T* take() {
    if (!spare_.empty()) {
      T* node = spare_.back();
      spare_.pop_back();
      return node;
    }
    if (next_ == end_) grow();
    return new (next_++) T;
  }
  void recycle(T* node) { spare_.push_back(node); }

  // One cache line of a later node: far enough ahead, and by a multiple of any likely number of
  // streams to a call.
  static void prefetch_after(const T* node, size_t offset = 0) {
    constexpr size_t kDistance = 60 * sizeof(T);
    __builtin_prefetch(reinterpret_cast<const std::byte*>(node) + kDistance + offset);
  }

 private:
  static constexpr size_t kHugePage = 2 << 20;

  void grow() {
    void* chunk = operator new(kHugePage, std::align_val_t{kHugePage});
    if (!chunks_.empty()) madvise(chunk, kHugePage, MADV_HUGEPAGE);  // small programs stay small
    chunks_.push_back(chunk);
    next_ = static_cast<T*>(chunk);
    end_ = next_ + kHugePage / sizeof(T);
  }

  std::vector<void*> chunks_;
  std::vector<T*> spare_;
  T* next_ = nullptr;
  T* end_ = nullptr;
};

}  // namespace freshet::runtime
