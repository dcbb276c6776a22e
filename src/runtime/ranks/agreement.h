// Makes sure that all ranks do the same.
//
// Each keeps a running hash of what it has done. Whenever a rank is about to wait for another, they
// all meet first and compare those. So ranks that have gone different ways still meet, each at its
// own next wait or at its end, and the job ends with a message instead of hanging.
#pragma once

#include <string>
#include <vector>

#include "ir/shape.h"
#include "runtime/ranks/link.h"

namespace freshet::runtime {

class Hash {
 public:
  void add(uint64_t word) { value_ = ((value_ << 23 | value_ >> 41) ^ word) * 0x9e3779b97f4a7c15; }
  void add(std::string_view text) { add(std::hash<std::string_view>()(text)); }
  void add(const ir::Extents& extents) {
    for (const uint32_t extent : extents) add(extent);
  }
  uint64_t value() const { return value_; }

  static uint64_t of_pair(uint64_t first, uint64_t second) {
    Hash hash;
    hash.add(first);
    hash.add(second);
    return hash.value();
  }

 private:
  uint64_t value_ = 1;
};

class Agreement {
 public:
  explicit Agreement(Link& link) : link_(link) {}

  // The texts must last. `details` stands for all else that must be the same.
  struct Deed {
    std::string_view verb;  // as in "rank 1 calls"
    std::string_view kernel = {};
    ir::Shape shape = {.rank = 0};
    uint64_t details = 0;
  };
  void note(const Deed& deed);
  uint64_t hash() const { return hash_.value(); }
  bool is_overdue() const { return deeds_.size() > kMaxDeeds; }

  // Other work may be done between these two, but nothing may be sent. If nothing has been noted
  // since the last meeting, there is no need for one.
  void start_meeting();
  void finish_meeting();
  void meet() {
    start_meeting();
    finish_meeting();
  }
  // The last meeting. A rank that has failed does not wait long for it.
  void part(int status);

 private:
  static constexpr size_t kMaxDeeds = 8192;

  struct Card {
    uint64_t hash;
    uint64_t deeds;
  };

  void compare();
  [[noreturn]] void report_difference();

  Link& link_;
  Hash hash_;
  std::vector<Deed> deeds_;  // since the last meeting
  std::vector<uint64_t> hashes_;
  uint64_t earlier_calls_ = 0;
  std::string last_words_;
  bool has_warned_ = false;
  Card own_{};
  std::vector<Card> cards_;
};

}  // namespace freshet::runtime
