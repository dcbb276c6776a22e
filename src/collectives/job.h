// What all collectives do alike: check their streams, see them as lines, and become one node.
#pragma once

#include <functional>
#include <initializer_list>
#include <span>
#include <vector>

#include "brook/Stream.h"
#include "collectives/expander.h"
#include "runtime/record/arguments.h"
#include "runtime/streams/elements.h"

namespace freshet::collectives {

// So that no index within the last tile or chunk wraps.
inline constexpr uint64_t kMaxItems = 2'000'000'000;

using brook::stream;
using brook::detail::Argument;
using brook::detail::View;
using graph::Collective;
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
  void require_words() const;
  void require_count_of(const Operand& other) const;
  void require_apart_from(const Operand& other) const;
};

[[noreturn]] void refuse(const std::string& reason);

// An argument of a node, and what the node does with it.
struct Passed {
  static Passed constant(const void* data, size_t bytes) {
    return {ir::Role::Scalar, {nullptr, data, bytes}};
  }
  static Passed read(View* view) { return {ir::Role::Gather, {view, nullptr, 0}}; }

  ir::Role role;
  Argument argument;
};

class Job {
 public:
  using Operands = std::initializer_list<Operand>;
  using Expand = std::function<void(Expander&)>;

  // Runs `work` if all the streams are sound and on one device. If they are not, or it refuses,
  // marks the outputs with the reason.
  static void perform(std::string_view name, Operands inputs, Operands outputs,
                      const std::function<void(Job&)>& work);

  // Refuses a stream that is not sound, or is on another device.
  void check(const Operand& operand) const;

  stream zeros(uint64_t count, uint32_t element_bytes) const;
  Passed copy_of(const Operand& operand);

  // These give what a kernel can reach with one subscript: the operand, or a copy that stands in
  // for it and, if it is written, replaces it when the job ends.
  Passed to_read(const Operand& operand);
  Passed to_change(const Operand& operand);
  Passed to_overwrite(const Operand& operand);

  // Adds the node to the graph. Its first argument is the items, and no stream is empty. `expand`
  // is kept for all later nodes with the same `key` and element sizes, so the key must tell all
  // that it holds.
  void record(const Collective& meaning, std::string key, std::span<const Passed> arguments,
              const Expand& expand);

  // Replaces those operands now.
  void end();

  // Sets a stream of unsigned words to zero.
  static void clear(View* words);

 private:
  explicit Job(runtime::Engine& engine);

  runtime::Engine& engine_;
  bool uses_tiles_;
  std::vector<stream> copies_;
  std::vector<std::pair<View*, View*>> stand_ins_;  // each after the operand
};

}  // namespace freshet::collectives
