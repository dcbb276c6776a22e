// Drivers that offer nothing usable, and what the standard leaves unordered.
#ifdef FRESHET_HAS_OPENCL

#include "backend/opencl/driver.h"
#include "standin/fixture.h"

namespace freshet::standin {
namespace {

using OpenCl = Scripted;

TEST_F(OpenCl, FinishesPreparingABufferBeforeOtherQueuesGetIt) {
  const auto driver = backend::opencl::find_devices().front().open();
  const auto buffer = driver->allocate(4, Place::Device);
  EXPECT_EQ(plot.unfinished_writes, 0);
}

TEST_F(OpenCl, SaysHowToEnableMesasDriver) {
  plot.platform = "rusticl";
  plot.language = "OpenCL C 1.1";
  const std::string complaint = complaint_of(backend::opencl::find_devices);
  EXPECT_TRUE(mentions(complaint, "stand-in lacks OpenCL C 1.2"));
  EXPECT_TRUE(mentions(complaint, "only if RUSTICL_ENABLE names its driver"));
}

}  // namespace
}  // namespace freshet::standin

#endif
