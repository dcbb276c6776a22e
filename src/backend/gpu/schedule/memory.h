// Moves runs of elements between memory and values, in the widest accesses that alignment allows.
#pragma once

#include <vector>

#include "ir/builder.h"

namespace freshet::backend::gpu::schedule {

inline constexpr uint32_t kWidestAccess = 16;
inline constexpr uint32_t kMaxRunBytes = 64;  // beyond this, a warp's accesses scatter too widely

// The fewest elements that fill a whole number of the widest accesses.
uint32_t whole_run_length(const ir::Layout& layout);

// Neighbouring elements in a buffer.
struct Run {
  uint32_t buffer;
  ir::Value address;  // U64
  const ir::Layout* layout;
  uint32_t length = 1;
  bool aligned = false;  // it lies a multiple of its own size past a boundary of the widest access
};

// The fields of each element. Those that are not `wanted` have no value.
std::vector<ir::Values> load(ir::Builder& builder, const Run& run, const std::vector<bool>& wanted);
ir::Values load_element(ir::Builder& builder, const Run& run);

// Leaves alone the fields that have no value. Padding may become zero.
void store(ir::Builder& builder, const Run& run, std::span<const ir::Values> elements);

// Neighbouring elements as the U32 words that hold them in memory, and back.
ir::Values image_of(ir::Builder& builder, const ir::Layout& layout,
                    std::span<const ir::Values> elements);
std::vector<ir::Values> elements_in(ir::Builder& builder, const ir::Layout& layout,
                                    const ir::Values& image);

// Values as U32 words, at least one each, and back.
ir::Values to_words(ir::Builder& builder, const ir::Values& values);
ir::Values from_words(ir::Builder& builder, const ir::Values& words,
                      std::span<const ir::Type> types);

}  // namespace freshet::backend::gpu::schedule
