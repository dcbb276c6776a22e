// Records calls into a graph as the runtime would, and plans them for an imaginary device.
#pragma once

#include <deque>
#include <string>
#include <variant>
#include <vector>

#include "plan/cache.h"

namespace freshet::test {

class Script {
 public:
  // A box of a stream.
  struct Stream {
    size_t number;
    ir::Box box;

    // Each range runs from its first to just before its second; slowest first.
    Stream operator[](std::initializer_list<std::array<uint32_t, 2>> ranges) const;
  };
  using Argument = std::variant<Stream, int>;

  Script();

  // Slowest first.
  Stream stream(std::initializer_list<uint32_t> extents);
  void call(const std::string& kernel, const std::vector<Argument>& arguments);
  void copy(const Stream& from, const Stream& to);

  // These end the graph. The wanted streams are demanded, and the kept ones are still held.
  std::string graph(const std::vector<Stream>& wanted, const std::vector<Stream>& kept = {});
  std::string plan(const std::vector<Stream>& wanted, const std::vector<Stream>& kept = {});
  bool was_replayed() const { return was_replayed_; }
  // Of the last plan's first launch.
  const std::vector<uint64_t>& scalars() const { return scalars_; }

 private:
  struct Held {
    ir::Shape shape;
    uint32_t value = graph::kNone;
  };

  uint32_t new_value();
  void record(const graph::Routine& routine, const std::vector<Stream>& operands,
              size_t first_word);
  graph::Graph finish(const std::vector<Stream>& wanted, const std::vector<Stream>& kept);

  std::vector<Held> streams_;
  graph::Graph graph_;
  plan::Cache cache_;
  bool was_replayed_ = false;
  std::vector<uint64_t> scalars_;
};

}  // namespace freshet::test
