#include "backend/survey.h"

namespace freshet::backend {

Survey survey_opencl() {
  return {.absence =
              "this build of Freshet leaves it out; install ocl-icd-opencl-dev and build again "
              "with FRESHET_OPENCL on"};
}

}  // namespace freshet::backend
