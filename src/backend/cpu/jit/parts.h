// The functions behind jit.h, and what they share.
#pragma once

#include <llvm-c/Error.h>

#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

#include "backend/cpu/jit/jit.h"

namespace freshet::jit {

// Prepares LLVM, and returns the name of the compiler with its settings.
std::string start_compiler();
FreshetMachine host_machine();
bool compile(const FreshetMachine* machine, const char* source, size_t size, bool to_assembly,
             FreshetSink sink);

FreshetObject* load(const char* bytes, size_t size, FreshetSink sink);
void* find(FreshetObject* object, const char* name, FreshetSink sink);
void unload(FreshetObject* object);

FreshetPool* open_pool(uint32_t threads);
void run_tasks(FreshetPool* pool, uint64_t count, FreshetTask task, void* context);
void close_pool(FreshetPool* pool);

inline void send(FreshetSink sink, std::string_view bytes) {
  sink.write(sink.context, bytes.data(), bytes.size());
}

template <class Handle>
auto owned(Handle handle, void (*dispose)(Handle)) {
  return std::unique_ptr<std::remove_pointer_t<Handle>, void (*)(Handle)>(handle, dispose);
}

// The error's message. LLVM requires that every error is consumed.
inline std::string consume(LLVMErrorRef error) {
  return owned(LLVMGetErrorMessage(error), LLVMDisposeErrorMessage).get();
}

}  // namespace freshet::jit
