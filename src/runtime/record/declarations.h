// Modules and kernels whose source is made at run time, declared as generated code would declare
// them. Equal requests share one. Thread-safe.
#pragma once

#include <string>
#include <vector>

#include "brook/detail/runtime.h"

namespace freshet::graph {
class Routine;
}

namespace freshet::runtime {

// It lasts as long as the process.
brook::detail::Module& declare_module(std::string source, brook::detail::FloatMode float_mode);
// It lasts until each holder has let go of it.
brook::detail::Module& hold_module(std::string source, brook::detail::FloatMode float_mode);
void let_go_of_module(brook::detail::Module& module);
// The module itself if it was declared here, and otherwise a lasting copy.
brook::detail::Module& own_copy_of(const brook::detail::Module& module);

// It lasts as long as its module.
brook::detail::Kernel& declare_kernel(brook::detail::Module& module, std::string name);

// The modules that nobody holds, if there are enough of them. No request finds them from now on.
class UnusedModules {
 public:
  explicit UnusedModules(size_t enough);

  bool is_empty() const { return modules_.empty(); }
  std::vector<const graph::Routine*> routines() const;
  // Once nothing refers to those.
  void destroy();

 private:
  std::vector<brook::detail::Module*> modules_;
};

}  // namespace freshet::runtime
