// The numbers that a thread kernel is given, and how the host works them out for a step.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "backend/gpu/schedule/geometry.h"
#include "backend/gpu/schedule/launch.h"

namespace freshet::backend::gpu::schedule {

// An expression over one step, the same for all its threads.
struct Quantity {
  enum class Kind : uint8_t {
    Constant,     // `number`
    Scalar,       // `number` bytes into the step's scalars
    Count,        // of instances
    SpaceExtent,  // along `axis`
    Extent,       // of operand `number` along `axis`
    Stride,       // likewise, in elements
    Figure,       // of the geometry
    Computed,     // `op` applied to the operands
    // For the unsigned 32-bit operand d: n / d is ((n * Multiplier >> 32) + n) >> Shift.
    Multiplier,
    Shift,
  };

  Kind kind;
  ir::Type type;
  uint64_t number = 0;
  uint32_t axis = 0;
  uint64_t Geometry::* figure = nullptr;
  ir::Op op = ir::Op::Const;
  std::vector<Quantity> operands;

  bool operator==(const Quantity&) const = default;
};

Quantity computed(ir::Op op, ir::Type type, std::vector<Quantity> operands);

// A value of an instance kernel as the host can compute it, in at most `depth` steps.
std::optional<Quantity> quantity_of(const ir::Kernel& kernel,
                                    std::span<const ir::Instr* const> definitions, ir::Value value,
                                    uint32_t depth = 4);

// Its bits.
uint64_t value_of(const Quantity& quantity, const Step& step, const Geometry& geometry);

struct Argument {
  Quantity quantity;
  uint32_t offset;
};

// Writes each argument at its offset.
void pack(std::span<const Argument> arguments, const Step& step, const Geometry& geometry,
          std::byte* to);

}  // namespace freshet::backend::gpu::schedule
