// Runs what src/grad asks for, as ordinary calls on streams. No lock may be held.
#pragma once

#include "brook/stream.h"
#include "grad/machine.h"
#include "runtime/record/arguments.h"

namespace freshet::runtime {

grad::Form form_of(const Stream& stream);
// Null for a struct.
const ir::Layout* numbers_in(const grad::Form& form);

// A stream of its own with what the view holds now, which is stored rather than computed again.
grad::Held held_copy_of(View& view);
const brook::stream& stream_in(const grad::Contents& contents);

// What a collective's Code is loaded with.
struct LoadedCollective {
  const Kernel& kernel;
  const graph::Routine& routine;
};

class TapeMachine : public grad::Machine {
 public:
  grad::Held zeros(const grad::Form& form) override;
  void assign(const grad::Part& to, const grad::Part& from) override;
  grad::Held reshaped(const grad::Part& from, const grad::Form& form) override;
  void call(grad::Code& code, std::span<const grad::Part> operands, const ir::Shape& space,
            std::span<const uint64_t> scalars) override;
  void sum_along(const grad::Held& items, const grad::Held& sums, bool is_exclusive) override;
  bool holds_anything(const grad::Held& held) override;
  void store(std::span<const grad::Contents* const> wanted) override;
  void compile(const std::function<void()>& work) override;

 private:
  const grad::Contents& blank(const grad::Form& form);

  std::vector<grad::Held> blanks_;  // for operands of which only the extents count
};

}  // namespace freshet::runtime
