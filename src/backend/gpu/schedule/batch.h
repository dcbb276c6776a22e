// Kernels that take their arguments from a table in memory, one descriptor for each group.
#pragma once

#include "backend/gpu/schedule/limits.h"
#include "backend/gpu/schedule/thread_kernel.h"

namespace freshet::backend::gpu::schedule {

// A descriptor starts with the U32 number of its kernel. The rest is laid out for that kernel.
struct DescriptorFormat {
  // A U64: the address of an operand's first element, or without raw pointers its offset.
  struct Pointer {
    uint32_t operand;
    uint32_t offset;
  };

  std::vector<Argument> arguments;
  std::vector<Pointer> pointers;
};

struct Batch {
  ThreadKernel threads;
  std::vector<DescriptorFormat> formats;  // by kernel
  uint32_t descriptor_bytes = 0;
};

// Group n runs the step that descriptor n describes. For a chain, see chain.h.
Batch batch_threads(const Launch& launch, const Variant& variant, const Limits& limits);

// The same threads with their arguments in the Descriptors buffer, for a kernel that has more of
// them than a device can pass.
ThreadKernel with_arguments_in_memory(const ThreadKernel& threads);

}  // namespace freshet::backend::gpu::schedule
