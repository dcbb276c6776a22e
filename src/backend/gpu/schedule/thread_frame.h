// An assembler that knows the step: where instances are, and where their operands' elements lie.
#pragma once

#include <array>

#include "backend/gpu/schedule/assembler.h"
#include "backend/gpu/schedule/memory.h"

namespace freshet::backend::gpu::schedule {

using Coordinates = std::array<ir::Value, ir::kMaxRank>;

// Where an instance is, in two ways. Whichever goes unused is never computed.
struct InstanceSite {
  ir::Value linear;
  Coordinates position;
};

struct Division {
  ir::Value quotient;
  ir::Value remainder;
};

class ThreadFrame : public Assembler {
 public:
  ThreadFrame(const ir::Kernel& source, const Variant& variant, LaunchKind kind,
              const Limits& limits);

  const ir::Kernel& source() const { return source_; }
  const Variant& variant() const { return variant_; }
  Strategy strategy() const { return Strategy::of(variant_); }
  const Limits& limits() const { return limits_; }
  bool is_batched() const { return kind_ == LaunchKind::Batch || kind_ == LaunchKind::Chain; }

  // What counts instances, and what counts the elements of an operand.
  ir::Type index_type() const { return is_batched() ? ir::Type::U32 : offset_type(); }
  ir::Type offset_type() const { return variant_.narrow ? ir::Type::U32 : ir::Type::U64; }
  ir::Value index(int64_t value) { return integer(index_type(), value); }

  // Quantities of the index type.
  Quantity instance_count() const;
  Quantity space_size(uint32_t axis) const;
  Quantity operand_size(uint32_t param, uint32_t axis) const;
  Quantity figure(uint64_t Geometry::* member) const;
  ir::Value figure_value(uint64_t Geometry::* member) { return argument(figure(member)); }

  // Unsigned division, by multiplying where that pays. `is_small` promises that the dividend is
  // below 2^31 and the divisor from 1 to 2^31.
  Division divide(ir::Value dividend, const Quantity& divisor, bool is_small = true);

  // The row-major coordinates of an index in a box, from `first_axis` on; the rest are zero.
  Coordinates unravel(ir::Value linear, const std::function<Quantity(uint32_t axis)>& size,
                      uint32_t first_axis = 0);
  InstanceSite site_at(ir::Value linear);
  InstanceSite site_at(const Coordinates& position);

  // One element of a parameter, and `length` neighbours of an Input or Output.
  Run element_at(uint32_t param, std::span<const ir::Value> coordinates);
  Run run_at(uint32_t param, const InstanceSite& first, uint32_t length);

 private:
  Run run_from(uint32_t param, ir::Value element);

  const ir::Kernel& source_;
  Variant variant_;
  LaunchKind kind_;
  const Limits& limits_;
  std::vector<uint32_t> tables_;
};

}  // namespace freshet::backend::gpu::schedule
