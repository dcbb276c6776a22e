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
constexpr size_t kLargeDownload = 256 << 10;
constexpr uint64_t kFewestDownloadsOfALoop = 8;

Advice advice_for(bool was_downloaded, bool is_zeros) {
  if (is_zeros) {
    return {.text = "read uploads nothing but zeros",
            .cure = "A new stream already holds them, and a kernel can clear an old one.",
            .loss = Loss::Upload};
  }
  if (was_downloaded) {
    return {.text = "read uploads, unchanged, what write downloaded",
            .cure = "Pass that stream on, or use assign.",
            .loss = Loss::Upload};
  }
  return {.text = "read uploads the same data as an earlier read",
          .cure = "Upload it once and keep the stream.",
          .loss = Loss::Upload};
}

Advice advice_on_downloads(Site site) {
  return {.site = site,
          .text = "write copies a large stream to the host again and again, and the program waits",
          .cure = "Reduce it on the device, write it less often, or write it with \"async\".",
          .loss = Loss::Download,
          .least_count = kFewestDownloadsOfALoop};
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

  const std::lock_guard lock(record_.mutex);
  // An async write arrives on another thread, or in a later request.
  if (is_download && visit != nullptr && visit->request() == Request::Write &&
      data.size() >= kLargeDownload) {
    record_.advise(fmt::format("write {}", site.number), data.size(),
                   [&] { return advice_on_downloads(site); });
  }
  if (is_download || (is_new && !is_zeros)) return;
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
