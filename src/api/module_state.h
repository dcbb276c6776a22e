#pragma once

#include <memory>
#include <vector>

#include "freshet/module.h"
#include "lang/signature.h"

namespace freshet::lang {
struct Module;
}

namespace freshet::detail {

// What a Module and its Kernels share. The last of them lets the runtime free their code.
struct ModuleState {
  ~ModuleState();

  brook::detail::Module& declared;
  std::shared_ptr<const lang::Module> checked;
  std::vector<lang::KernelSignature> signatures;
};

}  // namespace freshet::detail
