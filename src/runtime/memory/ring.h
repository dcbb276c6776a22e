#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

namespace freshet::runtime {

// A first-in, first-out queue that, unlike std::deque, allocates only to grow.
template <class T>
class Ring {
 public:
  bool empty() const { return size_ == 0; }
  size_t size() const { return size_; }
  const T& operator[](size_t index) const { return items_[slot(index)]; }
  const T& front() const { return items_[head_]; }

  void push(const T& item) {
    if (size_ == items_.size()) {
      std::rotate(items_.begin(), items_.begin() + head_, items_.end());
      head_ = 0;
      items_.resize(std::max<size_t>(4, 2 * size_));
    }
    items_[slot(size_++)] = item;
  }

  T pop() {
    const T item = front();
    head_ = slot(1);
    size_--;
    return item;
  }

 private:
  size_t slot(size_t index) const { return (head_ + index) & (items_.size() - 1); }

  std::vector<T> items_;
  size_t head_ = 0;
  size_t size_ = 0;
};

}  // namespace freshet::runtime
