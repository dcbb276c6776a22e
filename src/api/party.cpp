#include "api/party.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "runtime/streams/engines.h"

namespace freshet {
namespace {

uint64_t hash_of_contents(const files::InputFile& file) {
  constexpr uint64_t kBytesAtOnce = 4 << 20;
  runtime::Hash hash;
  for (uint64_t offset = 0; offset < file.size(); offset += kBytesAtOnce)
    hash.add(files::as_text(file.read(offset, kBytesAtOnce)));
  return hash.value();
}

// The first rank whose word is not rank 0's, or else 0.
size_t first_dissenter(const std::vector<uint64_t>& words) {
  const auto found = std::ranges::adjacent_find(words, std::ranges::not_equal_to());
  return found == words.end() ? 0 : found + 1 - words.begin();
}

}  // namespace

Party::Party(std::string_view deed) : deed_(deed), world_(runtime::World::current()) {
  if (world_ != nullptr && world_->ranks() == 1) world_ = nullptr;
}

runtime::Lock Party::meet() {
  runtime::Lock lock;
  for (runtime::Engine* engine : runtime::open_engines()) {
    if (engine->distributor != nullptr) lock = runtime::Lock(engine->mutex);
  }
  world_->agreement.note({deed_});
  world_->agreement.meet();
  return lock;
}

void Party::each(const std::function<void()>& work) {
  if (is_alone()) return work();
  std::string failure;
  try {
    work();
  } catch (const std::runtime_error& error) {
    failure = error.what();
  } catch (const std::bad_alloc&) {
    failure = files::kNoHostMemory;
  }
  agree(failure);
}

void Party::agree(std::string_view failure) {
  std::string first(failure);
  if (!is_alone()) {
    if (rank() > 0 && !failure.empty()) first = fmt::format("on rank {}, {}", rank(), failure);
    const runtime::Lock lock = meet();
    first = world_->first_of(first);
  }
  if (!first.empty()) throw files::Error("{}", first);
}

files::InputFile Party::open(const std::string& path) {
  if (is_alone()) return files::InputFile(path);
  meet();
  std::optional<files::InputFile> file;
  each([&] { file.emplace(path); });
  require_same(path, *file);
  return std::move(*file);
}

// A machine's own disk may hold an older file of that name. Only then is all of it read everywhere.
void Party::require_same(const std::string& path, const files::InputFile& file) {
  runtime::Hash identity;
  identity.add(path);
  identity.add(file.size());
  identity.add(file.time_of_change());
  if (first_dissenter(gather(identity.value())) == 0) return;
  uint64_t contents = 0;
  each([&] { contents = hash_of_contents(file); });
  if (const size_t other = first_dissenter(gather(contents)))
    throw files::Error("rank {} finds other contents in its file than rank 0", other);
}

void Party::pass(uint32_t sender, const std::function<bool(uint32_t rank)>& is_receiver,
                 uint64_t bytes, const std::byte* from, std::byte* to) {
  const split::Range all{0, static_cast<int64_t>(bytes)};
  const split::Delivery delivery{
      size(), [&](uint32_t each) { return each == sender ? all : split::Range(); },
      [&](uint32_t each) { return is_receiver(each) ? all : split::Range(); }};
  const runtime::Lock lock = meet();
  world_->deliver(delivery, 1, from, to);
}

}  // namespace freshet
