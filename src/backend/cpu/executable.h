// A kernel in machine code, and the making of it.
#pragma once

#include <map>
#include <mutex>

#include "backend/cpu/abi.h"
#include "backend/cpu/blueprint.h"
#include "backend/cpu/plugin.h"
#include "backend/device.h"

namespace freshet::backend::cpu {

struct Executable {
  Blueprint blueprint;
  std::shared_ptr<const LoadedObject> object;
  RunFunction* run;
  std::vector<FoldFunction*> folds;  // one for each target of a reduction
};

// Compiles kernels through the disk cache. A kernel that is already loaded, for any launch, is
// shared. Thread-safe.
class Library {
 public:
  explicit Library(Target target);

  const InstructionSet& instructions() const { return instructions_; }

  // Nothing if the effort does not suffice.
  std::optional<Executable> obtain(const ir::Kernel& kernel, Effort effort,
                                   Residence residence = Residence::Memory);

 private:
  std::shared_ptr<const LoadedObject> load(const std::string& source, Effort effort);

  Target target_;
  const InstructionSet& instructions_;
  std::string toolchain_;
  std::mutex mutex_;
  std::map<std::string, std::weak_ptr<const LoadedObject>> loaded_;  // by the source's digest
};

}  // namespace freshet::backend::cpu
