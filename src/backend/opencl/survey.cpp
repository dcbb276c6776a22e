#include "backend/survey.h"

#include <unistd.h>

#include "backend/opencl/driver.h"
#include "backend/opencl/platforms.h"

namespace freshet::backend {

Survey survey_opencl() {
  Survey survey = vendor::survey(opencl::find_devices);
  if (!survey.devices.empty() && !survey.devices.front().is_gpu && access("/dev/dri", F_OK) == 0) {
    survey.absence = "no GPU is offered. " + opencl::advice_for_gpus();
  }
  return survey;
}

}  // namespace freshet::backend
