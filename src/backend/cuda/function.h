// A kernel that the driver has loaded.
#pragma once

#include "backend/cuda/stopwatch.h"

namespace freshet::backend::cuda {

// The driver takes no machine code of this kind, but may take PTX.
class ForeignCode : public Error {
 public:
  using Error::Error;
};

// `image` is what NVRTC made of the source. Thread-safe.
std::unique_ptr<gpu::Function> load_function(const SharedContext& context, Queue& queue,
                                             const Stopwatches& stopwatches,
                                             const std::string& image, const gpu::Source& source);

}  // namespace freshet::backend::cuda
