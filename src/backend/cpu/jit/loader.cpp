#include <llvm-c/Core.h>
#include <llvm-c/LLJIT.h>

#include <mutex>

#include "backend/cpu/jit/parts.h"

// Each object has a linker of its own, so all may use the same names and any can be dropped.
struct FreshetObject {
  LLVMOrcLLJITRef linker = nullptr;
  // A lookup says only that linking failed. The cause is reported apart, by default on stderr.
  std::mutex mutex;
  std::string causes;
};

namespace freshet::jit {
namespace {

bool failed(LLVMErrorRef error, FreshetSink sink) {
  if (error == nullptr) return false;
  send(sink, consume(error));
  return true;
}

void note_cause(void* context, LLVMErrorRef error) {
  auto* object = static_cast<FreshetObject*>(context);
  const std::lock_guard lock(object->mutex);
  object->causes += "; " + consume(error);
}

}  // namespace

FreshetObject* load(const char* bytes, size_t size, FreshetSink sink) {
  auto object = owned(new FreshetObject, unload);
  if (failed(LLVMOrcCreateLLJIT(&object->linker, nullptr), sink)) return nullptr;
  LLVMOrcExecutionSessionSetErrorReporter(LLVMOrcLLJITGetExecutionSession(object->linker),
                                          note_cause, object.get());
  LLVMOrcJITDylibRef library = LLVMOrcLLJITGetMainJITDylib(object->linker);
  LLVMMemoryBufferRef file = LLVMCreateMemoryBufferWithMemoryRangeCopy(bytes, size, "kernel");
  if (failed(LLVMOrcLLJITAddObjectFile(object->linker, library, file), sink)) return nullptr;
  return object.release();
}

void* find(FreshetObject* object, const char* name, FreshetSink sink) {
  LLVMOrcExecutorAddress address = 0;
  if (!failed(LLVMOrcLLJITLookup(object->linker, &address, name), sink)) {
    return reinterpret_cast<void*>(address);
  }
  const std::lock_guard lock(object->mutex);
  send(sink, object->causes);
  return nullptr;
}

void unload(FreshetObject* object) {
  if (object->linker != nullptr) LLVMConsumeError(LLVMOrcDisposeLLJIT(object->linker));
  delete object;
}

}  // namespace freshet::jit
