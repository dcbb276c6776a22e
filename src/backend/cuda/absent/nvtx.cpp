#include "backend/cuda/nvtx.h"

namespace freshet::backend::cuda {

std::unique_ptr<Program> with_nvtx_range(std::unique_ptr<Program> program,
                                         const plan::Launch& /*launch*/) {
  return program;
}

}  // namespace freshet::backend::cuda
