// How a kernel's outputs reach memory. One that only some instances change should cost the others
// nothing.
//
//   b = a + 1                     Always
//   if (b > 9) b = 9              Compared
//   if (a > 0) b *= 2             Guarded, by a > 0
//   if (a > 0) count += a         Increment
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "ir/builder.h"

namespace freshet::ir {

enum class Update : uint8_t {
  Always,     // loaded if it is read, and stored
  Compared,   // loaded, and stored if it differs
  Guarded,    // loaded, computed and stored only under conditions that do not depend on it
  Increment,  // an integer that is added to: never loaded, but sent the difference
};

// Whether the stream is moved for every instance.
inline bool is_eager(Update update) { return update <= Update::Compared; }

class Updates {
 public:
  explicit Updates(const Kernel& kernel);

  Update kind(uint32_t param) const { return streams_[param].update; }
  const std::vector<bool>& fields_read(uint32_t param) const { return streams_[param].read; }
  bool is_read(uint32_t param) const;
  bool is_written(uint32_t param) const { return !streams_[param].writes.empty(); }
  // Whether some instances may leave all of their element as it was.
  bool is_conditional(uint32_t param) const { return kind(param) != Update::Always; }

  // Whether this instruction of the body needs what a Guarded output held, or writes one.
  bool is_guarded(size_t index) const { return guarded_[index]; }
  bool has_guarded() const;

  // Builds the condition under which an instance may change a Guarded output. `mapped` gives the
  // instance's copy of a value that is not guarded.
  Value build_guard(Builder& builder, const std::function<Value(Value)>& mapped) const;

 private:
  struct Stream {
    Update update = Update::Always;
    std::vector<bool> read;
    std::vector<const Instr*> writes;
  };
  // One of two values, by a condition.
  struct Choice {
    Value condition;
    Value if_true;
    Value if_false;
  };

  std::optional<Choice> choice_behind(Value value) const;
  bool is_old_value(Value value, const Instr& write) const;
  bool may_keep(const Instr& write, const std::vector<bool>& usable) const;
  bool only_adds(const Instr& write) const;
  bool try_guarding();

  const Kernel& kernel_;
  std::vector<const Instr*> definitions_;
  std::vector<Stream> streams_;
  std::vector<bool> guarded_;  // by instruction of the body
  std::vector<bool> early_;    // by value: at the top of the body, and not guarded
};

}  // namespace freshet::ir
