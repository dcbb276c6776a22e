#pragma once

#include <freshet/module.h>

#include "support/streams.h"

namespace freshet::test {

// The kernel `k` of a source that must compile without a word.
inline Kernel kernel_in(const std::string& source) {
  const Module module(source);
  EXPECT_EQ(module.log(), "");
  return module.kernel("k");
}

}  // namespace freshet::test
