// The interface of the plug-in that holds LLVM and oneTBB, so that a program which does not use
// the cpu back end neither loads nor needs them. Only C types cross it, and all of it is
// thread-safe.
#pragma once

#include <cstddef>
#include <cstdint>

extern "C" {

// Receives a call's output or, if the call reports failure, the reason.
struct FreshetSink {
  void* context;
  void (*write)(void* context, const char* bytes, size_t size);
};

// In LLVM's terms.
struct FreshetMachine {
  const char* triple;
  const char* processor;
  const char* features;
};

struct FreshetObject;
struct FreshetPool;

// `thread` is below the pool's size, and no two tasks that run at once share it.
using FreshetTask = void (*)(void* context, uint32_t thread, uint64_t index);

struct FreshetJit {
  uint32_t interface_version;
  const char* compiler;  // names all that decides what `compile` makes of a source for a machine
  FreshetMachine host;

  // From LLVM's textual IR to an object file, or to assembly text, for a machine of the host's
  // architecture.
  bool (*compile)(const FreshetMachine* machine, const char* source, size_t size, bool to_assembly,
                  FreshetSink sink);

  // Links an object file against the process. Both return null on failure.
  FreshetObject* (*load)(const char* bytes, size_t size, FreshetSink sink);
  void* (*find)(FreshetObject* object, const char* name, FreshetSink sink);
  void (*unload)(FreshetObject* object);

  // The thread that calls `run_tasks` is one of the pool's, and returns when all tasks are done.
  FreshetPool* (*open_pool)(uint32_t threads);
  void (*run_tasks)(FreshetPool* pool, uint64_t count, FreshetTask task, void* context);
  void (*close_pool)(FreshetPool* pool);
};

inline constexpr uint32_t kFreshetJitVersion = 1;

// The plug-in's one symbol.
__attribute__((visibility("default"))) const FreshetJit* freshet_jit();
}
