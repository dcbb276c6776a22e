#include "backend/cache.h"

#include <fmt/format.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <vector>

#include "backend/sha256.h"
#include "backend/store.h"

namespace freshet::backend::cache {
namespace {

constexpr uint64_t kCapacity = uint64_t{512} << 20;

// Apart from the cache, so that reading it touches no disk.
std::atomic<uint64_t> miss_count = 0;

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

// The places to try, best first. Relative paths in the standard variables are invalid.
std::vector<std::string> default_folders() {
  std::vector<std::string> folders;
  const auto under = [&](const std::string& parent, std::string_view name) {
    if (parent.starts_with('/')) folders.push_back(fmt::format("{}/{}", parent, name));
  };
  const std::string temporary = variable("TMPDIR");
  under(variable("XDG_CACHE_HOME"), "freshet");
  under(variable("HOME"), ".cache/freshet");
  under(temporary.starts_with('/') ? temporary : "/tmp", fmt::format("freshet-{}", geteuid()));
  return folders;
}

class Cache {
 public:
  Cache() {
    const std::string chosen = variable("FRESHET_CACHE");
    const auto candidates = chosen.empty() ? default_folders() : std::vector{chosen};
    std::optional<std::string> objection;
    for (const std::string& candidate : candidates) {
      objection = claim_folder(candidate);
      if (objection) continue;
      std::error_code error;
      folder_ = std::filesystem::absolute(candidate, error);  // The program may change directory.
      kernels_.emplace(folder_ + "/kernels", kCapacity);
      return;
    }
    warn_once(candidates.back(), objection.value_or(""));
  }

  const std::string& folder() const { return folder_; }

  std::optional<std::string> obtain(const std::string& key, Effort effort,
                                    const std::function<std::string()>& compile) {
    if (auto stored = kernels_ ? kernels_->get(key) : std::nullopt) return stored;
    if (effort == Effort::CacheOnly) return std::nullopt;
    miss_count++;
    std::string code = compile();
    if (auto failure = kernels_ ? kernels_->put(key, code) : std::nullopt) {
      warn_once(folder_, *failure);
    }
    return code;
  }

 private:
  void warn_once(const std::string& path, const std::string& reason) {
    if (has_warned_.exchange(true)) return;
    std::fprintf(stderr,
                 "freshet: warning: cannot cache kernels in %s (%s), so every run will compile "
                 "them. Set FRESHET_CACHE to a private, writable folder.\n",
                 path.c_str(), reason.c_str());
  }

  std::string folder_;
  std::optional<Store> kernels_;
  std::atomic<bool> has_warned_ = false;
};

// Never destroyed, since kernels may be compiled while the program exits.
Cache& the_cache() {
  static auto* const cache = new Cache;
  return *cache;
}

}  // namespace

const std::string& folder() { return the_cache().folder(); }

std::string digest(std::string_view text) { return sha256(text); }

std::optional<std::string> obtain(std::string_view toolchain, std::string_view source,
                                  Effort effort, const std::function<std::string()>& compile) {
  return the_cache().obtain(digest(digest(toolchain).append(source)), effort, compile);
}

uint64_t misses() { return miss_count; }

}  // namespace freshet::backend::cache
