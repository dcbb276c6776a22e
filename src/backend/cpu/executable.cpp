#include "backend/cpu/executable.h"

#include "backend/cache.h"
#include "backend/cpu/emit/module.h"

namespace freshet::backend::cpu {

Library::Library(Target target)
    : target_(std::move(target)),
      instructions_(target_.instruction_set()),
      toolchain_(toolchain_of(target_)) {}

std::optional<Executable> Library::obtain(const ir::Kernel& kernel, Effort effort,
                                          Residence residence) {
  Blueprint blueprint(kernel, instructions_, residence);
  const auto object = load(emit_module(kernel, blueprint, {instructions_, is_linkable}), effort);
  if (!object) return std::nullopt;
  std::vector<FoldFunction*> folds;
  for (size_t i = 0; i < blueprint.targets.size(); i++)
    folds.push_back(object->function<FoldFunction>((kFoldName + std::to_string(i)).c_str()));
  return Executable{std::move(blueprint), object, object->function<RunFunction>(kRunName),
                    std::move(folds)};
}

std::shared_ptr<const LoadedObject> Library::load(const std::string& source, Effort effort) {
  const std::string key = cache::digest(source);
  {
    const std::lock_guard lock(mutex_);
    if (auto object = loaded_[key].lock()) return object;
  }
  const std::optional<std::string> file =
      cache::obtain(toolchain_, source, effort, [&] { return compile_to_object(target_, source); });
  const auto object = file ? std::make_shared<const LoadedObject>(*file) : nullptr;
  const std::lock_guard lock(mutex_);
  loaded_[key] = object;
  std::erase_if(loaded_, [](const auto& entry) { return entry.second.expired(); });
  return object;
}

}  // namespace freshet::backend::cpu
