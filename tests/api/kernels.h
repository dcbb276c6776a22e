#pragma once

#include <freshet/module.h>

namespace freshet::test {

inline Kernel sample_kernel(const std::string& name) {
  static const Module module(R"(
    typedef struct { float weight; int offset; } Rule;
    kernel void scale(float x<>, float by, out float y<>) { y = x * by; }
    kernel void shift(float x<>, uchar by, out float y<>) { y = x + by; }
    kernel void apply(float x<>, Rule rule, float2 v, out float y<>) {
      y = x * rule.weight + rule.offset + v.y;
    }
    kernel void advance(float x<>, out float y<>, out float spare<>) { y = x + 1; spare = x; }
    kernel void above(float x<>, float bar, vout float kept<>, out float y<>) {
      kept = y = x;
      if (x > bar) push(kept);
    }
    reduce void total(float x<>, reduce float sum<>) { sum += x; })");
  return module.kernel(name);
}

}  // namespace freshet::test
