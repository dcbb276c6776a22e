// Kernels from strings: what brcc would have generated, made while the program runs.
#include "freshet/module.h"

#include "freshet/exceptions.h"
#include "lang/translate.h"
#include "runtime/call.h"
#include "runtime/declarations.h"
#include "runtime/exceptions.h"
#include "runtime/typed_arguments.h"

namespace freshet {
namespace {

brook::detail::FloatMode declared_mode(FloatMode mode) {
  switch (mode) {
    case FloatMode::Strict: return brook::detail::kStrictFloat;
    case FloatMode::Fast: return brook::detail::kFastFloat;
    default: return brook::detail::kDefaultFloat;
  }
}

// Stands for a module with errors: every kernel of it fails to load, and says why.
constexpr const char* kBrokenSource = "#error its module has errors; see Module::log()\n";

}  // namespace

Module::Module(const std::string& source, const ModuleOptions& options) {
  lang::Translation translation = lang::translate(
      source, options.name, {.include_dirs = options.include_dirs, .defines = options.defines});
  ok_ = translation.ok();
  log_ = lang::render(translation.diagnostics);
  for (const lang::Diagnostic& found : translation.diagnostics) {
    diagnostics_.push_back({found.severity == lang::Severity::Error, std::string(found.name),
                            found.file, found.line, found.column, found.message});
  }
  if (!ok_ && runtime::uses_exceptions) throw Exception(brook::BR_ERROR_KERNEL, log_);
  declared_ = &runtime::declare_module(ok_ ? std::move(translation.embedded_source) : kBrokenSource,
                                       declared_mode(options.float_mode));
}

Kernel Module::kernel(const std::string& name) const {
  return Kernel(&runtime::declare_kernel(*declared_, name));
}

Kernel::operator bool() const { return runtime::Kernel::of(*declared_).failure().empty(); }

bool Kernel::call(const detail::TypedArgument* arguments, size_t count) const {
  const runtime::Kernel& kernel = runtime::Kernel::of(*declared_);
  runtime::TypedArguments typed({arguments, count});
  try {
    typed.fit_to(kernel);
  } catch (const runtime::BadCall& fault) {
    runtime::mark_outputs(kernel, typed.plain(), fault);
    runtime::throw_if_wanted(typed.plain());
    return false;
  }
  brook::detail::call(*declared_, typed.plain().data(), count);
  return true;
}

}  // namespace freshet
