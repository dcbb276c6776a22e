// What derivatives ask of the runtime: to hold elements, and to make calls as a program would.
#pragma once

#include <memory>
#include <span>

#include "brook/detail/component.h"
#include "grad/code.h"
#include "ir/shape.h"

namespace freshet::grad {

// The type of a stream, and where it lives.
struct Form {
  ir::Shape shape;
  uint32_t element_bytes = 0;
  brook::detail::Component component = {};
  void* device = nullptr;

  uint64_t bytes() const { return shape.count() * element_bytes; }
  ir::Box whole() const { return {.shape = shape}; }
  Form with(const ir::Shape& other) const { return {other, element_bytes, component, device}; }
  Form with(const ir::Shape& other, const ir::Layout& layout) const {
    return {other, layout.size, {}, device};
  }
  bool operator==(const Form& other) const {
    return shape == other.shape && element_bytes == other.element_bytes && device == other.device &&
           component.kind == other.component.kind && component.bytes == other.component.bytes;
  }
};

// A stream. While it has several holders, none of them writes to it.
struct Contents {
  Form form;
};
using Held = std::shared_ptr<const Contents>;

// With no contents, a kernel may only ask for its extents.
struct Part {
  const Contents* contents = nullptr;
  ir::Box box;
};

inline Part all_of(const Held& held) { return {held.get(), held->form.whole()}; }

class Machine {
 public:
  virtual ~Machine() = default;

  virtual Held zeros(const Form& form) = 0;
  virtual void assign(const Part& to, const Part& from) = 0;
  // With the same bytes in row-major order.
  virtual Held reshaped(const Part& from, const Form& form) = 0;
  // The operands are by port. An Input of another shape is resized.
  virtual void call(Code& code, std::span<const Part> operands, const ir::Shape& space,
                    std::span<const uint64_t> scalars = {}) = 0;
  virtual void sum_along(const Held& items, const Held& sums, bool is_exclusive) = 0;
  // Waits. Whether any byte is not zero.
  virtual bool holds_anything(const Held& held) = 0;
  // Ends the graph, and has it store these.
  virtual void store(std::span<const Contents* const> wanted) = 0;
  // Runs work that makes no call, and may recurse as deeply as kernels nest.
  virtual void compile(const std::function<void()>& work) = 0;

  // A stream of its own with the elements of a part. If that is whole, no data moves.
  Held copy(const Part& from, const Form& form) {
    Held made = zeros(form);
    assign(all_of(made), from);
    return made;
  }
  Held copy(const Part& from) { return copy(from, from.contents->form.with(from.box.shape)); }
  // The same, but it is the stream itself if that will do.
  Held part_as(const Held& from, const ir::Box& box, const Form& form) {
    const bool will_do = box.shape.is_congruent(form.shape) && from->form == form;
    return will_do ? from : copy({from.get(), box}, form);
  }
  // Makes it one that the caller may write to.
  void own(Held& held) {
    if (held.use_count() > 1) held = copy(all_of(held));
  }
};

}  // namespace freshet::grad
