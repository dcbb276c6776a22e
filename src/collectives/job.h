// What all collectives do alike: check their streams, see them as lines, and call kernels on them.
#pragma once

#include <functional>
#include <initializer_list>
#include <span>
#include <vector>

#include "brook/Stream.h"
#include "collectives/program.h"
#include "runtime/record/arguments.h"
#include "runtime/streams/elements.h"
#include "support/numbers.h"

namespace freshet::collectives {

// So that no index within the last tile or chunk wraps.
inline constexpr uint64_t kMaxItems = 2'000'000'000;

using brook::stream;
using brook::detail::Argument;
using brook::detail::View;
using runtime::numeric_type_of;

// An argument of a collective, by the name that messages give it.
struct Operand {
  std::string_view name;
  View* view;

  uint64_t count() const { return view->shape.count(); }
  uint32_t element_bytes() const { return view->stream->element_bytes; }
  // These refuse the job if the elements are anything else.
  const lang::Type& numbers_or_vectors() const;
  const lang::Type& numbers() const;
  void require_count_of(const Operand& other) const;
};

[[noreturn]] void refuse(const std::string& reason);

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

class Job {
 public:
  using Operands = std::initializer_list<Operand>;

  // Runs `work` if all the streams are sound and on one device. If they are not, or it refuses,
  // marks the outputs with the reason.
  static void perform(std::string_view name, Operands inputs, Operands outputs,
                      const std::function<void(Job&)>& work);

  // Refuses a stream that is not sound, or is on another device.
  void check(const Operand& operand) const;

  // Whether groups may wait for earlier ones, so that one pass is enough.
  bool uses_tiles() const { return uses_tiles_; }
  // The shared memory that a tile should keep to.
  uint32_t tile_bytes() const;
  // Without tiles, how many of so many items each instance takes.
  int32_t chunk_length(uint64_t items, uint32_t least) const;

  stream zeros(uint64_t count, uint32_t element_bytes) const;
  stream undefined(uint64_t count, uint32_t element_bytes) const;

  static stream copy_of(const Operand& operand);

  // These give what a kernel can reach with one subscript: the operand, or a copy that stands in
  // for it and, if it is written, replaces it when the job ends.
  static stream to_read(const Operand& operand);
  stream to_change(const Operand& operand);
  // Its contents are lost at once, unless they are those of a stream that is `still_needed`.
  stream to_overwrite(const Operand& operand, std::span<const Argument> still_needed = {});

  // Replaces those operands now.
  void end();

  template <class Value>
  static Argument argument(const Value& value) {
    return {nullptr, &value, sizeof value};
  }
  static Argument argument(const stream& handle) { return {handle.view(), nullptr, 0}; }
  static Argument argument(const Argument& given) { return given; }

  template <class... Values>
  static void run(brook::detail::Kernel& kernel, uint64_t instances, const Values&... values) {
    run_with(kernel, instances, {argument(values)...}, {});
  }
  static void run_with(brook::detail::Kernel& kernel, uint64_t instances,
                       std::vector<Argument> arguments, std::span<const Argument> extras);

  // Sets a stream of unsigned words to zero.
  static void clear(const stream& words);

 private:
  explicit Job(runtime::Engine& engine);

  runtime::Engine& engine_;
  bool uses_tiles_;
  std::vector<std::pair<View*, stream>> stand_ins_;
};

}  // namespace freshet::collectives
