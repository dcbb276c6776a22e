#pragma once

#include <deque>
#include <memory>

#include "backend/host/queue.h"

namespace freshet::backend::host {

// What queued tasks need, used again when they are done, so that its memory stays mapped.
template <class Item>
class Recycler {
 public:
  // An item, new or used, that lives until the next task to be pushed is done.
  Item& lend(const Queue& queue) {
    std::unique_ptr<Item> item;
    while (!loans_.empty() && queue.has_reached(loans_.front().done)) {
      item = std::move(loans_.front().item);
      loans_.pop_front();
      if (loans_.size() < kSpareItems) break;
    }
    if (!item) item = std::make_unique<Item>();
    return *loans_.emplace_back(Loan{std::move(item), queue.end() + 1}).item;
  }

 private:
  static constexpr size_t kSpareItems = 4;

  struct Loan {
    std::unique_ptr<Item> item;
    Ticket done;
  };

  std::deque<Loan> loans_;  // oldest first
};

}  // namespace freshet::backend::host
