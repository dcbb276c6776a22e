#include "backend/survey.h"

namespace freshet::backend {

Survey survey_cuda() {
  return {.absence =
              "this build of Freshet leaves it out; install the CUDA toolkit, 12 or later, and "
              "build again with FRESHET_CUDA on"};
}

}  // namespace freshet::backend
