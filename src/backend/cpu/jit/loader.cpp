#include <llvm-c/Core.h>
#include <llvm-c/LLJIT.h>

#include "backend/cpu/jit/parts.h"

// Each object has a linker of its own, so all may use the same names and any can be dropped.
struct FreshetObject {
  LLVMOrcLLJITRef linker = nullptr;
};

namespace freshet::jit {
namespace {

bool failed(LLVMErrorRef error, FreshetSink sink) {
  if (error == nullptr) return false;
  send(sink, owned(LLVMGetErrorMessage(error), LLVMDisposeErrorMessage).get());
  return true;
}

}  // namespace

FreshetObject* load(const char* bytes, size_t size, FreshetSink sink) {
  auto object = owned(new FreshetObject, unload);
  if (failed(LLVMOrcCreateLLJIT(&object->linker, nullptr), sink)) return nullptr;
  LLVMOrcJITDylibRef library = LLVMOrcLLJITGetMainJITDylib(object->linker);
  LLVMMemoryBufferRef file = LLVMCreateMemoryBufferWithMemoryRangeCopy(bytes, size, "kernel");
  if (failed(LLVMOrcLLJITAddObjectFile(object->linker, library, file), sink)) return nullptr;
  return object.release();
}

void* find(FreshetObject* object, const char* name, FreshetSink sink) {
  LLVMOrcExecutorAddress address = 0;
  if (failed(LLVMOrcLLJITLookup(object->linker, &address, name), sink)) return nullptr;
  return reinterpret_cast<void*>(address);
}

void unload(FreshetObject* object) {
  if (object->linker != nullptr) LLVMConsumeError(LLVMOrcDisposeLLJIT(object->linker));
  delete object;
}

}  // namespace freshet::jit
