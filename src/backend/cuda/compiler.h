// NVRTC, which needs no GPU.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>

#include "backend/gpu/driver.h"

namespace freshet::backend::cuda {

struct Resources {
  uint32_t registers = 0;    // of one thread
  uint32_t stack_bytes = 0;  // local arrays that are not in registers, and spills
  uint32_t spill_bytes = 0;
  uint32_t shared_bytes = 0;  // of one group
  uint32_t global_bytes = 0;  // of the tables that are not in constant memory
};

enum class Code : uint8_t {
  Native,    // machine code, or PTX if the architecture is newer than NVRTC
  Portable,  // PTX, which the driver compiles
};

// Thread-safe. An architecture is a compute capability, such as 90 for 9.0.
class Compiler {
 public:
  static constexpr int kAnyRelease = 99;

  // Finds the newest NVRTC up to that major release. It is a large library, so it is not loaded
  // until something must be compiled. Throws Error if there is none.
  explicit Compiler(int newest_release = kAnyRelease);
  ~Compiler();

  // One that can compile for the architecture, and whose code this driver can load. The version is
  // such as 12040 for CUDA 12.4. Throws Error if there is none, saying what to install.
  static std::shared_ptr<const Compiler> suiting(int driver_version, int architecture);

  // All that the code depends on besides the source's text.
  std::string toolchain(const gpu::Source& source, int architecture, Code code) const;

  // Throws Error with the log.
  std::string compile(const gpu::Source& source, int architecture, Code code = Code::Native) const;

  // What the kernel needs when it runs. Compiles it, and throws likewise.
  Resources inspect(const gpu::Source& source, int architecture) const;

 private:
  class Nvrtc;

  const Nvrtc& nvrtc() const;

  std::string path_;
  std::string identity_;
  mutable std::mutex loading_;
  mutable std::unique_ptr<const Nvrtc> nvrtc_;
};

}  // namespace freshet::backend::cuda
