// Kernels that are made at run time from the library's generic ones.
#pragma once

#include <cstdint>
#include <string>

#include "brook/detail/runtime.h"

namespace freshet::collectives {

// A handle to one Brook text. Equal texts and modes share their kernels.
class Program {
 public:
  static Program of(std::string source,
                    brook::detail::FloatMode mode = brook::detail::kDefaultFloat);
  // A file of the library, and the type freshet_Bytes of this size, which can only be moved.
  static Program of_library(std::string_view file, uint32_t bytes = 1);

  // By its name and template arguments: "freshet_permute<int>".
  brook::detail::Kernel& kernel(std::string entry) const;

 private:
  explicit Program(brook::detail::Module& module) : module_(&module) {}

  brook::detail::Module* module_;
};

}  // namespace freshet::collectives
