#include "runtime/record/printing.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "ir/message_log.h"
#include "runtime/record/call.h"
#include "runtime/streams/transfers.h"

namespace freshet::runtime {
namespace {

constexpr uint64_t kDefaultLogBytes = 4 << 20;
constexpr uint64_t kMaxLogBytes = 1 << 30;

uint64_t log_bytes() {
  const char* setting = std::getenv("FRESHET_PRINTF_BYTES");
  if (setting == nullptr || *setting == '\0') return kDefaultLogBytes;
  const char* end = setting + std::strlen(setting);
  uint64_t bytes = UINT64_MAX;
  if (std::from_chars(setting, end, bytes).ptr != end || bytes > kMaxLogBytes) {
    refuse_to_run(
        fmt::format("FRESHET_PRINTF_BYTES is '{}'; use a count up to {}", setting, kMaxLogBytes));
  }
  return bytes;
}

View* create_log(Engine& engine, const Kernel& kernel) {
  const auto is_printf = [](const ir::Message& message) { return !message.is_failed_assertion; };
  const uint64_t bytes =
      std::ranges::any_of(kernel.lowered().messages, is_printf) ? log_bytes() : 0;
  const uint64_t count = kernel.log_reader().header_words() + bytes / sizeof(uint32_t);
  const auto words = static_cast<long long>(count);
  return create_stream(engine, sizeof(uint32_t), 1, &words);
}

}  // namespace

PrintingCall::PrintingCall(Engine& engine, const Kernel& kernel, Arguments arguments)
    : kernel_(kernel),
      arguments_(arguments.begin(), arguments.end()),
      log_(create_log(engine, kernel)) {
  arguments_.push_back({log_, nullptr, 0});
}

PrintingCall::~PrintingCall() { release(*log_); }

std::vector<uint32_t> PrintingCall::first_words(uint32_t count) {
  const long long start = 0;
  const long long end = count;
  View* part = create_domain(*log_, 1, &start, &end);
  std::vector<uint32_t> words(count);
  download(*part, words.data());
  release(*part);
  return words;
}

void PrintingCall::finish(uint64_t number) {
  const ir::LogReader& reader = kernel_.log_reader();
  std::vector<uint32_t> log = first_words(reader.header_words());
  const uint32_t used = reader.words_used(log, log_->shape.extents[0]);
  if (used > log.size()) log = first_words(used);

  const std::string text = reader.text(log);
  std::fwrite(text.data(), 1, text.size(), stdout);
  if (const uint32_t dropped = ir::LogReader::dropped(log); dropped > 0) {
    std::fflush(stdout);
    fmt::print(stderr,
               "freshet: warning: kernel '{}': no room for {} of its printf messages; raise "
               "FRESHET_PRINTF_BYTES from {}\n",
               kernel_.name(), dropped, log_bytes());
  }
  const Arguments own = arguments().first(arguments_.size() - 1);
  for (const auto& [assertion, instances] : reader.failures(log)) {
    const std::string subject = fmt::format("kernel '{}': {}", kernel_.name(), assertion);
    const MarkRef mark = make_mark(brook::BR_ERROR_KERNEL, fmt::format("{} failed in {} (call {})",
                                                                       subject, instances, number));
    mark->join_series(subject);
    mark_outputs(kernel_, own, mark);
  }
}

}  // namespace freshet::runtime
