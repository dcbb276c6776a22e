// Kernels from strings: what brcc would have generated, made while the program runs.
#include "freshet/module.h"

#include "api/module_state.h"
#include "api/unloading.h"
#include "freshet/exceptions.h"
#include "ir/lower/review.h"
#include "lang/translate.h"
#include "runtime/process/large_stack.h"
#include "runtime/record/call.h"
#include "runtime/record/declarations.h"
#include "runtime/record/exceptions.h"
#include "runtime/record/typed_arguments.h"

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

// A kernel with `vout` parameters exists only in two forms; see ir/lower/lower.h.
const runtime::Kernel& form_of(const brook::detail::Kernel& declared, const char* suffix) {
  return runtime::Kernel::of(
      runtime::declare_kernel(*declared.module, std::string(declared.name) + suffix));
}

bool pushes(brook::detail::Kernel& declared) {
  return !runtime::Kernel::of(declared).failure().empty() &&
         form_of(declared, "#count").failure().empty();
}

bool has_error(const brook::stream& handle) {
  if (handle.view() == nullptr) return true;
  const runtime::Stream& stream = *handle.view()->stream;
  const runtime::Lock lock(stream.engine->mutex);
  return stream.value->marks.has_error();
}

bool refuse_call(const runtime::Kernel& kernel, runtime::Arguments arguments,
                 const runtime::BadCall& fault) {
  runtime::mark_outputs(kernel, arguments, fault);
  runtime::throw_if_wanted(arguments);
  return false;
}

bool call_pushing(brook::detail::Kernel& declared, std::span<const detail::TypedArgument> given) {
  const runtime::Kernel& counter = form_of(declared, "#count");
  const runtime::Kernel& pusher = form_of(declared, "#push");
  runtime::TypedArguments typed(given);
  try {
    typed.fit_to_pushing(counter, pusher);
  } catch (const runtime::BadCall& fault) {
    // With blanks for the pusher's scatters, so that the outputs can be told from the inputs.
    std::vector<brook::detail::Argument> all(typed.plain().begin(), typed.plain().end());
    all.resize(all.size() + pusher.lowered().params.size() - counter.lowered().params.size());
    return refuse_call(pusher, all, fault);
  }
  brook::detail::call_pushing(declared, typed.plain().data(), given.size());
  bool is_sound = true;
  for (size_t i = 0; i < given.size(); i++) {
    if (counter.lowered().params[i].role != ir::Role::Output) continue;
    const brook::stream& result = *given[i].handle;
    const bool is_typed = given[i].element_bytes != 0 && result.view() != nullptr;
    if (is_typed) made_of(given[i].component, result.view());
    is_sound = is_sound && !has_error(result);
  }
  return is_sound;
}

}  // namespace

Module::Module(const std::string& source, const ModuleOptions& options) {
  lang::Translation translation = runtime::with_large_stack([&] {
    lang::Translation checked = lang::translate(
        source, options.name, {.include_dirs = options.include_dirs, .defines = options.defines});
    ir::review(checked);
    return checked;
  });
  ok_ = translation.ok();
  log_ = lang::render(translation.diagnostics);
  for (const lang::Diagnostic& found : translation.diagnostics) {
    diagnostics_.push_back({found.severity == lang::Severity::Error, std::string(found.name),
                            found.file, found.line, found.column, found.message});
  }
  if (!ok_ && runtime::uses_exceptions) throw Exception(brook::BR_ERROR_KERNEL, log_);
  std::vector<lang::KernelSignature> signatures = std::move(translation.kernels);
  for (const auto* more : {&translation.functions, &translation.generics})
    signatures.insert(signatures.end(), more->begin(), more->end());
  state_ = std::make_shared<detail::ModuleState>(
      runtime::hold_module(ok_ ? std::move(translation.embedded_source) : kBrokenSource,
                           declared_mode(options.float_mode)),
      std::move(translation.module), std::move(signatures));
  runtime::unload_unused_modules();
}

detail::ModuleState::~ModuleState() { runtime::let_go_of_module(declared); }

Kernel Module::kernel(const std::string& name) const {
  return {state_, &runtime::declare_kernel(state_->declared, name)};
}

brook::detail::Kernel& Kernel::declaration() const {
  runtime::declare_module(declared_->module->source, declared_->module->float_mode);
  return *declared_;
}

Kernel::operator bool() const {
  return runtime::Kernel::of(*declared_).failure().empty() || pushes(*declared_);
}

bool Kernel::call(const detail::TypedArgument* arguments, size_t count) const {
  if (pushes(*declared_)) return call_pushing(*declared_, {arguments, count});
  const runtime::Kernel& kernel = runtime::Kernel::of(*declared_);
  runtime::TypedArguments typed({arguments, count});
  try {
    typed.fit_to(kernel);
  } catch (const runtime::BadCall& fault) {
    // A reduction's variable is spoiled, but a constant in its place must not be written to.
    std::vector<brook::detail::Argument> all(typed.plain().begin(), typed.plain().end());
    for (size_t i = 0; i < count; i++) {
      if (!arguments[i].is_variable) all[i].data = nullptr;
    }
    return refuse_call(kernel, all, fault);
  }
  brook::detail::call(*declared_, typed.plain().data(), count);
  return true;
}

}  // namespace freshet
