#include "backend/cpu/jit/parts.h"

const FreshetJit* freshet_jit() {
  using namespace freshet::jit;
  static const auto* const compiler = new std::string(start_compiler());
  static const FreshetJit jit{.interface_version = kFreshetJitVersion,
                              .compiler = compiler->c_str(),
                              .host = host_machine(),
                              .compile = compile,
                              .load = load,
                              .find = find,
                              .unload = unload,
                              .open_pool = open_pool,
                              .run_tasks = run_tasks,
                              .close_pool = close_pool};
  return &jit;
}
