#include "backend/survey.h"

#include "backend/cuda/driver.h"

namespace freshet::backend {

Survey survey_cuda() { return vendor::survey(cuda::find_devices); }

}  // namespace freshet::backend
