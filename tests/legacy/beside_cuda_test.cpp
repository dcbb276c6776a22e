// CUDA's headers have vectors of the same names as Brook's.
#if __has_include(<cuda_runtime.h>)
#include <cuda_runtime.h>
#include <gtest/gtest.h>

#include "brook_plus.h"

// From brook_plus.br, which has not seen CUDA.
float2 turned_twice(float2 v);

TEST(BesideCuda, VectorsAreTheSameAsInOtherFiles) {
  static_assert(alignof(float4) == alignof(float));
  EXPECT_EQ(turned_twice(float2(1, 2)), float2(-1, -2));
}
#endif
