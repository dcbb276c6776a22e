// Any text is either refused with diagnostics, or gives host code and kernels that lower to valid
// IR.
#include "ir/lower/lower.h"
#include "ir/verify.h"
#include "lang/translate.h"
#include "tools/generate/host_code.h"

namespace freshet {
namespace {

void lower(const lang::Module& module, const std::string& entry) {
  try {
    ir::verify(ir::lower(module, entry), "lowering");
  } catch (const lang::CompileError&) {
    // The kernel is too large, or a generic one does not suit its types.
  }
}

void lower_forms(const lang::Module& module, const lang::KernelSignature& kernel) {
  std::string types;
  for (size_t i = 0; i < kernel.type_params.size(); ++i) types += i == 0 ? "<float2" : ", double2";
  const std::string entry = types.empty() ? kernel.entry : kernel.entry + types + ">";
  for (const lang::ParamSignature& param : kernel.params) {
    if (param.kind != lang::ParamKind::Vout) continue;
    lower(module, entry + "#count");
    return lower(module, entry + "#push");
  }
  lower(module, entry);
}

void compile(std::string text) {
  const lang::Translation translation = lang::translate(std::move(text), "fuzz.br");
  lang::render(translation.diagnostics);
  if (!translation.ok()) return;
  tools::infer_dialect(translation);
  tools::host_code(translation, false);
  const auto module = lang::load(translation.embedded_source);
  for (const auto* kernels :
       {&translation.kernels, &translation.functions, &translation.generics}) {
    for (const lang::KernelSignature& kernel : *kernels) lower_forms(*module, kernel);
  }
}

}  // namespace
}  // namespace freshet

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  freshet::compile(std::string(data, data + size));
  return 0;
}
