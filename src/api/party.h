// The ranks that save or load a file together. All of them make the same calls here, and whatever
// fails on one is the same files::Error on all. A program without ranks is a party of one.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "files/disk.h"
#include "runtime/ranks/world.h"
#include "runtime/streams/engine.h"

namespace freshet {

class Party {
 public:
  // The deed must last, and continues "rank 1".
  explicit Party(std::string_view deed);

  bool is_alone() const { return world_ == nullptr; }
  uint32_t rank() const { return is_alone() ? 0 : world_->rank(); }
  uint32_t size() const { return is_alone() ? 1 : world_->ranks(); }

  // Each rank does its own work, and returns when all have.
  void each(const std::function<void()>& work);
  // The same once the work is done. The text is empty unless it failed.
  void agree(std::string_view failure);

  // Opens the file once all ranks have come here, since any of them may have just written it. They
  // must find the same contents, though perhaps in copies.
  files::InputFile open(const std::string& path);

  // The last two are not for a party of one.
  template <class Item>
  std::vector<Item> gather(const Item& own) {
    const runtime::Lock lock = meet();
    return world_->link.gather(own);
  }
  // From one rank to those that `is_receiver` chooses, which it may be among.
  void pass(uint32_t sender, const std::function<bool(uint32_t rank)>& is_receiver, uint64_t bytes,
            const std::byte* from, std::byte* to);

 private:
  // The lock keeps other threads off the link.
  runtime::Lock meet();
  void require_same(const std::string& path, const files::InputFile& file);

  std::string_view deed_;
  runtime::World* world_;
};

}  // namespace freshet
