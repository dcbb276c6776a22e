// The GPUs of this machine, made to report other limits than they have.
#pragma once

#include <gtest/gtest.h>

#include <functional>

#include "backend/gpu/driver.h"
#include "gpu/problem.h"

namespace freshet::test {

struct Setting {
  backend::gpu::Language language;
  // Tiny groups and grids, few parameters, no shuffles, no mapped memory, and the other way of
  // closing a split reduction. Otherwise the device is only made to seem small.
  bool is_cramped;
};

void PrintTo(const Setting& setting, std::ostream* out);

class OnGpu : public testing::TestWithParam<Setting> {
 protected:
  void SetUp() override;

  // Null if there is no such device.
  static std::unique_ptr<backend::Device> open(
      const std::function<void(backend::gpu::schedule::Limits&)>& alter);

  // Requires that the problem leaves the same bytes here as under the interpreter.
  void expect_as_interpreted(const Problem& problem, plan::LaunchKind kind = plan::LaunchKind::Map);

  backend::Device* device = nullptr;
};

}  // namespace freshet::test
