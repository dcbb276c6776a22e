// The real cuda and opencl drivers, over libraries that fail on request.
#pragma once

#include <gtest/gtest.h>

#include "backend/vendor/offer.h"
#include "standin/libraries/script.h"

namespace freshet::standin {

using backend::Address;
using backend::Place;

class Scripted : public testing::Test {
 protected:
  void SetUp() override { plot = {}; }
  void TearDown() override {
    EXPECT_EQ(live_objects, 0);
    EXPECT_EQ(plot.misuses, std::vector<std::string>());
  }
};

inline std::unique_ptr<backend::gpu::Function> load_kernel(backend::gpu::Driver& driver) {
  const bool is_cuda = driver.language() == backend::gpu::Language::Cuda;
  return driver.load({is_cuda ? "extern \"C\" __global__ void idle(char* p) {}" : "", "idle"},
                     backend::Effort::Compile);
}

// What the work throws, or nothing.
template <class Work>
std::string complaint_of(const Work& work) {
  try {
    work();
    return {};
  } catch (const backend::Error& error) {
    return error.what();
  }
}

inline testing::AssertionResult mentions(const std::string& text, const std::string& words) {
  return testing::AssertionResult(text.find(words) != std::string::npos) << "it says: " << text;
}

}  // namespace freshet::standin
