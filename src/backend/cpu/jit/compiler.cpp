#include <fmt/format.h>
#include <llvm-c/Analysis.h>
#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>

#include <stdexcept>

#include "backend/cpu/jit/parts.h"

namespace freshet::jit {
namespace {

// The source is already vectorised and simplified, so it needs only variables turned into
// registers and invariants moved out of loops. The standard pipeline takes several times as long,
// and narrows masks to one bit a lane, which x86 before AVX-512 handles badly.
constexpr const char* kPasses =
    "function(sroa<preserve-cfg>,early-cse<memssa>,simplifycfg,loop-mssa(loop-rotate,licm),early-"
    "cse,adce,sink)";

// Runs a call that returns true on failure and leaves a message.
template <class Call>
void attempt(const Call& call) {
  char* message = nullptr;
  const bool failed = call(&message);
  const auto owner = owned(message, LLVMDisposeMessage);
  if (failed) throw std::runtime_error(message);
}

// With no handler, LLVM prints what its code generator cannot do and ends the process.
void note_error(LLVMDiagnosticInfoRef diagnostic, void* errors) {
  if (LLVMGetDiagInfoSeverity(diagnostic) != LLVMDSError) return;
  static_cast<std::string*>(errors)->append(
      owned(LLVMGetDiagInfoDescription(diagnostic), LLVMDisposeMessage).get());
}

auto target_machine(const FreshetMachine& machine) {
  LLVMTargetRef target = nullptr;
  attempt([&](char** why) { return LLVMGetTargetFromTriple(machine.triple, &target, why); });
  return owned(LLVMCreateTargetMachine(target, machine.triple, machine.processor, machine.features,
                                       LLVMCodeGenLevelDefault, LLVMRelocPIC, LLVMCodeModelSmall),
               LLVMDisposeTargetMachine);
}

auto parse(LLVMContextRef context, std::string_view source) {
  LLVMMemoryBufferRef text =
      LLVMCreateMemoryBufferWithMemoryRangeCopy(source.data(), source.size(), "kernel");
  LLVMModuleRef parsed = nullptr;
  attempt([&](char** why) { return LLVMParseIRInContext(context, text, &parsed, why); });
  auto module = owned(parsed, LLVMDisposeModule);
  attempt([&](char** why) { return LLVMVerifyModule(parsed, LLVMReturnStatusAction, why); });
  return module;
}

// The scheduler orders each pair of accesses in a block, which for a large struct takes minutes. A
// fence for this thread alone emits nothing, and lets it forget what came before.
void fence_long_blocks(LLVMModuleRef module) {
  constexpr size_t kAccessesLeftAlone = 512;
  constexpr size_t kAccessesBetweenFences = 32;
  const auto builder =
      owned(LLVMCreateBuilderInContext(LLVMGetModuleContext(module)), LLVMDisposeBuilder);
  for (auto* code = LLVMGetFirstFunction(module); code != nullptr;
       code = LLVMGetNextFunction(code)) {
    for (auto* block = LLVMGetFirstBasicBlock(code); block != nullptr;
         block = LLVMGetNextBasicBlock(block)) {
      size_t accesses = 0;
      for (auto* at = LLVMGetFirstInstruction(block); at != nullptr;
           at = LLVMGetNextInstruction(at)) {
        if (LLVMIsALoadInst(at) == nullptr && LLVMIsAStoreInst(at) == nullptr) continue;
        if (++accesses <= kAccessesLeftAlone || accesses % kAccessesBetweenFences != 0) continue;
        LLVMPositionBuilderBefore(builder.get(), at);
        LLVMBuildFence(builder.get(), LLVMAtomicOrderingSequentiallyConsistent, true, "");
      }
    }
  }
}

void optimise(LLVMModuleRef module, LLVMTargetMachineRef machine) {
  LLVMSetTarget(module, owned(LLVMGetTargetMachineTriple(machine), LLVMDisposeMessage).get());
  LLVMSetModuleDataLayout(module,
                          owned(LLVMCreateTargetDataLayout(machine), LLVMDisposeTargetData).get());
  const auto options = owned(LLVMCreatePassBuilderOptions(), LLVMDisposePassBuilderOptions);
  if (LLVMErrorRef error = LLVMRunPasses(module, kPasses, machine, options.get())) {
    throw std::runtime_error(consume(error));
  }
}

}  // namespace

std::string start_compiler() {
  LLVMInitializeNativeTarget();
  LLVMInitializeNativeAsmPrinter();
  unsigned major = 0;
  unsigned minor = 0;
  unsigned patch = 0;
  LLVMGetVersion(&major, &minor, &patch);
  return fmt::format("LLVM {}.{}.{} {}", major, minor, patch, kPasses);
}

FreshetMachine host_machine() {
  return {LLVMGetDefaultTargetTriple(), LLVMGetHostCPUName(), LLVMGetHostCPUFeatures()};
}

bool compile(const FreshetMachine* machine, const char* source, size_t size, bool to_assembly,
             FreshetSink sink) {
  try {
    const auto target = target_machine(*machine);
    std::string errors;
    const auto context = owned(LLVMContextCreate(), LLVMContextDispose);
    LLVMContextSetDiagnosticHandler(context.get(), note_error, &errors);
    const auto module = parse(context.get(), {source, size});
    optimise(module.get(), target.get());
    fence_long_blocks(module.get());
    LLVMMemoryBufferRef output = nullptr;
    attempt([&](char** why) {
      return LLVMTargetMachineEmitToMemoryBuffer(target.get(), module.get(),
                                                 to_assembly ? LLVMAssemblyFile : LLVMObjectFile,
                                                 why, &output);
    });
    const auto owner = owned(output, LLVMDisposeMemoryBuffer);
    if (!errors.empty()) throw std::runtime_error(errors);
    send(sink, {LLVMGetBufferStart(output), LLVMGetBufferSize(output)});
    return true;
  } catch (const std::exception& failure) {
    send(sink, failure.what());
    return false;
  }
}

}  // namespace freshet::jit
