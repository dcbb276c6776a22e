#include "backend/cpu/plugin.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>

#include "backend/device.h"
#include "backend/host/float_environment.h"
#include "support/plugins.h"

namespace freshet::backend::cpu {
namespace {

constexpr std::string_view kFileName = "libfreshet_jit.so";

#ifdef FRESHET_JIT_NEEDS
constexpr std::initializer_list<const char*> kNeededLibraries = {FRESHET_JIT_NEEDS};
#else
constexpr std::initializer_list<const char*> kNeededLibraries = {};
#endif

bool exists(const char* path) { return access(path, R_OK) == 0; }

const FreshetJit* open_plugin() {
  if (kNeededLibraries.size() == 0) {
    throw Error("left out of this build; install llvm-19-dev and libtbb-dev, and build again");
  }
  const std::string path = plugin_path(kFileName);
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = library == nullptr ? nullptr : dlsym(library, "freshet_jit");
  if (entry == nullptr) {
    throw Error(
        fmt::format("{}; the cpu back end needs {} beside libbrook.so, and the package libtbb12",
                    dlerror(), kFileName));
  }
  const FreshetJit* jit = reinterpret_cast<decltype(&freshet_jit)>(entry)();
  if (jit->interface_version != kFreshetJitVersion) {
    throw Error(fmt::format("{} belongs to another version of Freshet; install again", path));
  }
  // Kernels find their mathematics among the process's symbols. Without libmvec they use libm.
  for (const char* name : {"libm.so.6", "libmvec.so.1"}) dlopen(name, RTLD_LAZY | RTLD_GLOBAL);
  return jit;
}

const FreshetJit& plugin() {
  static const FreshetJit* const jit = open_plugin();
  return *jit;
}

FreshetSink sink_to(std::string& text) {
  return {&text, [](void* context, const char* bytes, size_t size) {
            static_cast<std::string*>(context)->append(bytes, size);
          }};
}

std::string compile(const Target& target, std::string_view source, bool to_assembly) {
  const FreshetMachine machine{target.triple.c_str(), target.processor.c_str(),
                               target.features.c_str()};
  const host::StandardFloats floats;  // LLVM folds some constants with the host's arithmetic
  std::string output;
  if (!plugin().compile(&machine, source.data(), source.size(), to_assembly, sink_to(output))) {
    throw Error("LLVM could not compile a kernel: " + output);
  }
  return output;
}

}  // namespace

std::string plugin_absence() {
  // Loading takes milliseconds, so it is tried only if a file seems to be missing.
  if (kNeededLibraries.size() != 0 && std::ranges::all_of(kNeededLibraries, exists) &&
      exists(plugin_path(kFileName).c_str())) {
    return {};
  }
  try {
    plugin();
    return {};
  } catch (const Error& error) {
    return error.what();
  }
}

Target host_target() {
  const FreshetMachine& host = plugin().host;
  return Target{host.triple, host.processor, host.features}.without_unreported_features();
}

bool is_linkable(const std::string& function) {
  plugin();
  return dlsym(RTLD_DEFAULT, function.c_str()) != nullptr;
}

std::string toolchain_of(const Target& target) {
  return fmt::format("{} {} {} {}", plugin().compiler, target.triple, target.processor,
                     target.features);
}

std::string compile_to_object(const Target& target, std::string_view source) {
  return compile(target, source, false);
}

std::string compile_to_assembly(const Target& target, std::string_view source) {
  return compile(target, source, true);
}

LoadedObject::LoadedObject(std::string_view object_file) : object_(nullptr, plugin().unload) {
  std::string reason;
  object_.reset(plugin().load(object_file.data(), object_file.size(), sink_to(reason)));
  if (!object_) throw Error("LLVM could not load a kernel: " + reason);
}

void* LoadedObject::find(const char* name) const {
  std::string reason;
  void* address = plugin().find(object_.get(), name, sink_to(reason));
  if (address == nullptr) throw Error("LLVM could not link a kernel: " + reason);
  return address;
}

ThreadPool::ThreadPool(uint32_t threads)
    : pool_(plugin().open_pool(threads), plugin().close_pool) {}

void ThreadPool::run(uint64_t count, const Task& task) {
  struct Job {
    const Task& task;
    std::once_flag first_failure;
    std::exception_ptr failure;
  } job{task};
  const FreshetTask run_one = [](void* context, uint32_t thread, uint64_t index) {
    Job& shared = *static_cast<Job*>(context);
    const host::StandardFloats floats;
    try {
      shared.task(thread, index);
    } catch (...) {
      std::call_once(shared.first_failure, [&] { shared.failure = std::current_exception(); });
    }
  };
  plugin().run_tasks(pool_.get(), count, run_one, &job);
  if (job.failure) std::rethrow_exception(job.failure);
}

}  // namespace freshet::backend::cpu
