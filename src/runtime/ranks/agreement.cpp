#include "runtime/ranks/agreement.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <thread>

#include "graph/print.h"
#include "runtime/process/failures.h"

namespace freshet::runtime {
namespace {

constexpr double kPatienceAfterFailure = 2;  // seconds

bool is_call(const Agreement::Deed& deed) { return !deed.kernel.empty(); }

bool is_wait(std::string_view words) {
  return words.starts_with("waits") || words.starts_with("writes");
}

std::string words_for(const Agreement::Deed& deed) {
  std::string text(deed.verb);
  if (is_call(deed)) text += fmt::format(" '{}' over", deed.kernel);
  return deed.shape.rank > 0 ? text + ' ' + graph::print(deed.shape) : text;
}

}  // namespace

void Agreement::note(const Deed& deed) {
  hash_.add(deed.verb);
  hash_.add(deed.kernel);
  hash_.add(deed.shape.extents);
  hash_.add(deed.details);
  deeds_.push_back(deed);
  hashes_.push_back(hash_.value());
}

void Agreement::start_meeting() {
  if (deeds_.empty()) return;
  own_ = {hash_.value(), deeds_.size()};
  link_.start_gather(std::span<const Card>(&own_, 1), cards_);
}

void Agreement::finish_meeting() {
  if (deeds_.empty()) return;
  if (!has_warned_ && !link_.wait_for(kLongWait)) {
    has_warned_ = true;
    fmt::print(stderr,
               "freshet: warning: rank {} {} after {} calls, and some rank has not joined it in {} "
               "seconds; all must make the same calls and waits\n",
               link_.rank(), words_for(deeds_.back()),
               earlier_calls_ + std::ranges::count_if(deeds_, is_call), kLongWait);
  }
  link_.wait();
  compare();
}

void Agreement::part(int status) {
  note({"ends"});
  if (status == 0) return meet();
  last_words_ = fmt::format("ends with status {}", status);
  deeds_.back().verb = last_words_;
  start_meeting();
  if (!link_.wait_for(kPatienceAfterFailure))
    link_.end_job(fmt::format("rank {} {}, while others go on", link_.rank(), last_words_), status);
  compare();
}

void Agreement::compare() {
  if (std::ranges::count(cards_, own_.hash, &Card::hash) != link_.ranks()) report_difference();
  earlier_calls_ += std::ranges::count_if(deeds_, is_call);
  deeds_.clear();
  hashes_.clear();
}

// All ranks come here together.
void Agreement::report_difference() {
  settle_failures();  // one of which may be the cause
  const size_t longest = std::ranges::max(cards_, {}, &Card::deeds).deeds;
  hashes_.resize(longest);
  std::vector<uint64_t> all;
  link_.start_gather(std::span<const uint64_t>(hashes_), all);
  link_.wait();
  size_t place = longest;
  uint32_t other = 0;
  for (uint32_t rank = 1; rank < link_.ranks(); rank++) {
    const auto first = std::span(all).first(place);
    const auto differs = std::ranges::mismatch(first, std::span(all).subspan(rank * longest)).in1;
    if (differs != first.end()) other = rank;
    place = differs - first.begin();
  }

  std::array<char, 256> own{};
  if (place < deeds_.size()) words_for(deeds_[place]).copy(own.data(), own.size() - 1);
  const auto words = link_.gather(own);
  const std::string_view first = words[0].data();
  const std::string_view second = words[other].data();
  const auto before = std::span(deeds_).first(std::min(place, deeds_.size()));
  // Rank 0 speaks for all, unless it is gone.
  if (link_.rank() != 0) std::this_thread::sleep_for(std::chrono::seconds(10));
  const bool one_waits = is_wait(first) != is_wait(second);
  link_.end_job(
      fmt::format("the ranks go different ways after {} calls: rank 0 {}, but rank {} {}{}",
                  earlier_calls_ + std::ranges::count_if(before, is_call), first, other,
                  first == second ? "does so with other arguments, data or code" : second,
                  one_waits ? "; every rank must wait for a result, even if one prints it" : ""));
}

}  // namespace freshet::runtime
