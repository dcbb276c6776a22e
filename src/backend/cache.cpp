#include "backend/cache.h"

#include <fmt/format.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <vector>

#include "backend/sha256.h"
#include "support/numbers.h"

namespace freshet::backend::cache {
namespace {

constexpr const char* kQuietVariable = "FRESHET_CACHE_QUIET";
constexpr uint32_t kDefaultMegabytes = 1024;

// Apart from the cache, so that reading it touches no disk.
std::atomic<uint64_t> miss_count = 0;
std::atomic<bool> has_warned = false;

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

void warn_once(const std::string& text) {
  if (has_warned.exchange(true) || !variable(kQuietVariable).empty()) return;
  std::fprintf(stderr, "freshet: warning: %s\n", text.c_str());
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

// Of kernels, and again of programs.
uint64_t capacity() {
  const std::string setting = variable("FRESHET_CACHE_MB");
  const std::optional<uint32_t> given = whole_number<uint32_t>(setting);
  const uint32_t megabytes = given.value_or(kDefaultMegabytes);
  if (!setting.empty() && !given) {
    warn_once(
        fmt::format("FRESHET_CACHE_MB is '{}', not a whole number; using {}.", setting, megabytes));
  }
  return (uint64_t{megabytes} << 20) / 2;
}

// The program may change directory.
std::string absolute(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::absolute(path, ignored);
}

class Cache {
 public:
  Cache() {
    open_shipped(variable("FRESHET_SHIPPED_CACHE"));
    const std::string chosen = variable("FRESHET_CACHE");
    for (const std::string& candidate : chosen.empty() ? default_folders() : std::vector{chosen}) {
      tried_ = absolute(candidate);
      objection_ = claim_folder(tried_);
      // A default that is not ours to write, such as root's home under sudo -u, is passed over.
      if (!objection_ && chosen.empty() && access(tried_.c_str(), W_OK) != 0 && errno == EACCES) {
        objection_ = "this user may not write to it";
      }
      if (objection_) continue;
      folder_ = tried_;
      const uint64_t bytes = capacity();
      kernels_.emplace(folder_ + kKernels, bytes);
      programs_.emplace(folder_ + "/programs", bytes);
      return;
    }
  }

  const std::string& folder() const { return folder_; }
  Store* programs() { return programs_ ? &*programs_ : nullptr; }

  std::optional<std::string> obtain(const std::string& key, Effort effort,
                                    const std::function<std::string()>& compile) {
    for (const std::optional<Store>* store : {&shipped_, &kernels_}) {
      if (auto stored = *store ? (*store)->get(key) : std::nullopt) return stored;
    }
    if (effort == Effort::CacheOnly) return std::nullopt;
    miss_count++;
    std::string code = compile();
    if (const auto failure = kernels_ ? kernels_->put(key, code) : objection_) warn(failure);
    return code;
  }

  void warn(const std::optional<std::string>& reason) const {
    warn_once(
        fmt::format("cannot keep compiled code in {} ({}), so every run will compile it. Set "
                    "FRESHET_CACHE to a private, writable folder.",
                    tried_, reason.value_or(objection_.value_or(""))));
  }

 private:
  static constexpr const char* kKernels = "/kernels";

  void open_shipped(const std::string& path) {
    if (path.empty()) return;
    for (const std::string& part : {path, path + kKernels}) {
      if (const auto objection = distrust_folder(part)) {
        return warn_once(fmt::format("ignoring FRESHET_SHIPPED_CACHE: {} ({}).", part, *objection));
      }
    }
    shipped_.emplace(absolute(path) + kKernels, 0);  // It is never written.
  }

  std::string tried_;
  std::optional<std::string> objection_;
  std::string folder_;
  std::optional<Store> shipped_;
  std::optional<Store> kernels_;
  std::optional<Store> programs_;
};

// Never destroyed, since kernels may be compiled while the program exits.
Cache& the_cache() {
  static auto* const cache = new Cache;
  return *cache;
}

}  // namespace

const std::string& folder() { return the_cache().folder(); }

Store* programs() { return the_cache().programs(); }

void warn(const std::optional<std::string>& reason) { the_cache().warn(reason); }

void pass_on_silence() {
  if (has_warned) setenv(kQuietVariable, "1", 1);
}

std::string digest(std::string_view text) { return sha256(text); }

std::optional<std::string> obtain(std::string_view toolchain, std::string_view source,
                                  Effort effort, const std::function<std::string()>& compile) {
  return the_cache().obtain(digest(digest(toolchain).append(source)), effort, compile);
}

uint64_t misses() { return miss_count; }

}  // namespace freshet::backend::cache
