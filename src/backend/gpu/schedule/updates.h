// How a kernel's outputs reach memory. One that only some instances change should cost the others
// nothing.
#pragma once

#include <functional>
#include <vector>

#include "ir/builder.h"

namespace freshet::backend::gpu::schedule {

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
  explicit Updates(const ir::Kernel& kernel);

  Update kind(uint32_t param) const { return streams_[param].update; }
  const std::vector<bool>& fields_read(uint32_t param) const { return streams_[param].read; }
  bool is_read(uint32_t param) const;
  bool is_written(uint32_t param) const { return !streams_[param].writes.empty(); }

  // Whether this instruction of the body needs what a Guarded output held, or writes one.
  bool is_guarded(size_t index) const { return guarded_[index]; }
  bool has_guarded() const;

  // Builds the condition under which an instance may change a Guarded output. `mapped` gives the
  // instance's copy of a value that is not guarded.
  ir::Value build_guard(ir::Builder& builder,
                        const std::function<ir::Value(ir::Value)>& mapped) const;

 private:
  struct Stream {
    Update update = Update::Always;
    std::vector<bool> read;
    std::vector<const ir::Instr*> writes;
  };
  // One of two values, by a condition.
  struct Choice {
    ir::Value condition;
    ir::Value if_true;
    ir::Value if_false;
  };

  std::optional<Choice> choice_behind(ir::Value value) const;
  bool is_old_value(ir::Value value, const ir::Instr& write) const;
  bool may_keep(const ir::Instr& write, const std::vector<bool>& usable) const;
  bool only_adds(const ir::Instr& write) const;
  bool try_guarding();

  const ir::Kernel& kernel_;
  std::vector<const ir::Instr*> definitions_;
  std::vector<Stream> streams_;
  std::vector<bool> guarded_;  // by instruction of the body
  std::vector<bool> early_;    // by value: at the top of the body, and not guarded
};

}  // namespace freshet::backend::gpu::schedule
