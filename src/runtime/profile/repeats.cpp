#include "runtime/profile/repeats.h"

#include <fmt/format.h>

#include <algorithm>
#include <string_view>

#include "backend/clock.h"
#include "runtime/profile/visit.h"

namespace freshet::runtime::profile {
namespace {

// Smaller data is often equal by chance, and costs next to nothing to move.
constexpr size_t kSmallestNoticed = 4096;
constexpr size_t kMaxRemembered = 1 << 16;

Advice advice_for(bool was_downloaded, bool is_zeros) {
  if (is_zeros) return {.text = "read uploads nothing but zeros; a new stream already holds them"};
  if (was_downloaded) {
    return {.text = "read uploads, unchanged, what write downloaded",
            .rest = "; pass that stream on, or use assign"};
  }
  return {.text = "read uploads the same data as an earlier read",
          .rest = "; upload it once and keep the stream"};
}

}  // namespace

void Repeats::note_upload(std::span<const std::byte> data) { note(data, false); }
void Repeats::note_download(std::span<const std::byte> data) { note(data, true); }

void Repeats::note(std::span<const std::byte> data, bool is_download) {
  {
    const std::lock_guard lock(record_.mutex);
    const Request request = is_download ? Request::Write : Request::Read;
    record_.requests[static_cast<size_t>(request)].bytes += data.size();
  }
  if (data.size() < kSmallestNoticed) return;
  Visit* const visit = Visit::current();
  const Site site = visit != nullptr ? visit->site() : Site();
  const int64_t start = backend::now();
  const size_t hash =
      std::hash<std::string_view>()({reinterpret_cast<const char*>(data.data()), data.size()});
  if (origins_.size() == kMaxRemembered) origins_.clear();
  const auto [known, is_new] = origins_.emplace(hash, Origin{site, is_download});
  const Origin earlier = known->second;
  if (is_download) known->second = {site, true};
  const bool is_zeros =
      !is_download && std::ranges::all_of(data, [](std::byte each) { return each == std::byte(); });
  if (visit != nullptr) visit->excuse(backend::now() - start);
  if (is_download || (is_new && !is_zeros)) return;

  const std::lock_guard lock(record_.mutex);
  const std::string key =
      fmt::format("read {} {}", site.number, is_zeros ? 2 : earlier.is_download);
  record_.advise(key, data.size(), [&] {
    Advice advice = advice_for(earlier.is_download, is_zeros);
    advice.site = site;
    if (!is_zeros) advice.other = earlier.site;
    return advice;
  });
}

}  // namespace freshet::runtime::profile
