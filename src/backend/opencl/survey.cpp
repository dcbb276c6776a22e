#include "backend/survey.h"

#include "backend/opencl/driver.h"

namespace freshet::backend {

Survey survey_opencl() { return vendor::survey(opencl::find_devices); }

}  // namespace freshet::backend
