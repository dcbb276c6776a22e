// Our side of the plug-in (jit/jit.h). It is loaded on first use, and failures become Errors.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "backend/cpu/jit/jit.h"
#include "backend/cpu/target.h"

namespace freshet::backend::cpu {

// Why the plug-in cannot be used and what to install, or nothing. Cheap when all is well.
std::string plugin_absence();

Target host_target();
// Whether loaded code can call a function of this name.
bool is_linkable(const std::string& function);

// Names all but the source that an object file depends on.
std::string toolchain_of(const Target& target);
std::string compile_to_object(const Target& target, std::string_view source);
std::string compile_to_assembly(const Target& target, std::string_view source);

class LoadedObject {
 public:
  explicit LoadedObject(std::string_view object_file);

  template <class Function>
  Function* function(const char* name) const {
    return reinterpret_cast<Function*>(find(name));
  }

 private:
  void* find(const char* name) const;

  std::unique_ptr<FreshetObject, void (*)(FreshetObject*)> object_;
};

class ThreadPool {
 public:
  using Task = std::function<void(uint32_t thread, uint64_t index)>;

  explicit ThreadPool(uint32_t threads);

  // Returns when the task has run for each index below `count`, and rethrows what it threw.
  void run(uint64_t count, const Task& task);

 private:
  std::unique_ptr<FreshetPool, void (*)(FreshetPool*)> pool_;
};

}  // namespace freshet::backend::cpu
