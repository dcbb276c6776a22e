// Writes down the calls that do a collective's work, when the planner asks for them.
#pragma once

#include <span>
#include <variant>
#include <vector>

#include "collectives/program.h"
#include "graph/collective.h"
#include "support/numbers.h"

namespace freshet::backend {
struct Traits;
}

namespace freshet::collectives {

// How a group of tiles.br takes its items: in each thread, so many rows of one run.
struct Tile {
  static constexpr uint32_t kGroupSize = 256;
  static constexpr uint32_t kMaxWords = 32;  // that one thread holds

  // For items of so many bytes in memory and words in registers.
  static Tile of(uint32_t bytes, uint32_t words);

  uint64_t count_for(uint64_t items) const {
    return divide_up(items, uint64_t{kGroupSize} * run * rows);
  }
  // On the board.
  static uint64_t slots_for(uint64_t tiles) { return tiles + tiles / (kGroupSize - 1) + 1; }

  uint32_t run;
  uint32_t rows;
};

// One of the collective's streams, or a temporary.
struct Line {
  uint64_t size() const { return shape.count(); }
  // Of a temporary.
  Line first(uint32_t count) const { return {{operand.number, count}, {{count, 1, 1, 1}}}; }

  graph::Expansion::Operand operand;
  ir::Shape shape;
};

// The kernels that it runs keep within their scatters.
class Expander {
 public:
  using Words = std::vector<graph::Expansion::Word>;
  using Argument = std::variant<Line, Words>;

  Expander(const backend::Traits& traits, bool uses_tiles, const ir::Kernel& signature,
           std::span<const ir::Shape> shapes);

  // Whether groups may wait for earlier ones, so that one pass is enough.
  bool uses_tiles() const { return uses_tiles_; }
  // The shared memory that a tile should keep to.
  uint32_t tile_bytes() const;
  // Without tiles, how many of so many items each instance takes.
  int32_t chunk_length(uint64_t items, uint32_t least) const;

  // What the collective was recorded with, in order, and the one of those that is a stream.
  std::span<const Argument> given() const { return given_; }
  const Line& line(size_t number) const { return std::get<Line>(given_[number]); }

  Line zeros(uint64_t count, uint32_t element_bytes) { return add(count, element_bytes, true); }
  Line undefined(uint64_t count, uint32_t element_bytes) {
    return add(count, element_bytes, false);
  }

  static Argument literal(const void* data, size_t bytes);
  template <class Value>
  static Argument argument(const Value& value) {
    if constexpr (std::is_arithmetic_v<Value>) {
      return literal(&value, sizeof value);
    } else {
      return value;
    }
  }

  // These throw BadCall if the kernel cannot be made.
  template <class... Values>
  void run(brook::detail::Kernel& kernel, uint64_t instances, const Values&... values) {
    run_with(kernel, {{static_cast<uint32_t>(instances), 1, 1, 1}}, {argument(values)...});
  }
  void run_with(brook::detail::Kernel& kernel, const ir::Shape& space,
                const std::vector<Argument>& arguments);
  // Says that the last kernel gathers each element of its n-th stream once, so that their producer
  // can be inlined there.
  void note_streamed(uint32_t port) {
    expansion_.calls.back().streamed_ports |= uint64_t{1} << port;
  }

  graph::Expansion finish() { return std::move(expansion_); }

 private:
  Line add(uint64_t count, uint32_t element_bytes, bool starts_as_zeros);

  const backend::Traits& traits_;
  bool uses_tiles_;
  uint32_t ports_;
  std::vector<Argument> given_;
  graph::Expansion expansion_;
};

}  // namespace freshet::collectives
