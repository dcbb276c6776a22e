// All that a profile has seen of one device. Times are nanoseconds of backend::now().
#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "backend/device.h"
#include "runtime/process/names.h"
#include "runtime/profile/sites.h"
#include "runtime/profile/visit.h"

namespace freshet::runtime::profile {

// How calls came to be one launch. `Memory` is a fill or a copy.
enum class Form : uint8_t { Alone, Fused, Swept, Batched, Chained, Memory };
inline constexpr std::array kFormNames = {"alone", "fused", "swept", "batched", "chained", ""};

struct Label {
  std::string name;
  Form form = Form::Memory;
  std::vector<std::string> kernels = {};  // their titles

  auto operator<=>(const Label&) const = default;
};

// A program's kernel by its name, and one of Freshet's own as its fills are: "(scan chunks)".
inline std::string title_of(std::string_view entry) {
  if (!is_own_kernel(entry)) return written_name(entry);
  std::string words(entry.substr(0, entry.find('<')).substr(kOwnKernelPrefix.size()));
  std::ranges::replace(words, '_', ' ');
  return "(" + words + ")";
}

// The device's work under one label.
struct Work {
  uint64_t calls = 0;
  uint64_t launches = 0;
  int64_t time = 0;
  int64_t waited = 0;  // the part of that during which the host could do nothing else
  uint64_t bytes = 0;  // each operand counted once for reading and once for writing
  backend::Occupation largest;
};

struct Requests {
  uint64_t count = 0;
  int64_t time = 0;
  Delays delays = {};
  uint64_t bytes = 0;
};

// One piece of code made ready to run.
struct Load {
  std::string name;
  int64_t start;
  int64_t time;
  bool was_cached;
  bool held_up_host;
};

// A bar of the timeline.
struct Span {
  const std::string* name;  // in Record::names
  const char* category;
  int32_t thread;  // 0 is the device
  int64_t start;
  int64_t time;
  uint64_t calls = 0;
  uint64_t bytes = 0;
};

// What the time of a piece of advice goes to.
enum class Loss : uint8_t {
  Upload,        // of its bytes
  Download,      // likewise
  StoreAndLoad,  // of its bytes, and a launch each time
  Stride,        // fetching far more than its bytes
  Arithmetic,    // all that its kernels take beyond their traffic
  Wait,          // an idle device each time, and the arithmetic of its reruns
};

struct Advice {
  Site site;
  std::string fallback;  // "file:line" in a kernel, for where the site has no line
  // What is said; `other` comes between the two parts, as " at line 7", if it has a line.
  std::string text;
  Site other;
  std::string rest;
  std::string cure;  // a sentence, if the program can do anything about it
  Loss loss = Loss::StoreAndLoad;
  std::vector<std::string> kernels;  // the titles of those whose launches bear the loss
  uint64_t least_count = 1;          // with fewer, nothing is said
  uint64_t count = 0;
  uint64_t bytes = 0;                      // at stake, in all
  std::map<std::string, uint64_t> reruns;  // calls that it made run twice, by title
};

struct Record {
  std::mutex mutex;  // guards the rest

  std::string device;
  backend::Traits traits;
  bool merges = true;
  int64_t opened = 0;                // when the device was ready
  int64_t closed = 0;                // when the program was done with it
  uint64_t peak_bytes = 0;           // of its memory
  double peak_bytes_per_second = 0;  // 0 if it was not measured
  double seconds_per_launch = 0;     // by the device's estimate
  uint64_t unstored_bytes = 0;       // of results that stayed inside a merged launch

  uint64_t dropped_calls = 0;  // whose results nobody could see

  std::map<Label, Work> work;
  std::map<std::string, uint32_t> kernel_sizes;  // in instructions, by title
  std::array<Requests, kRequestNames.size()> requests;
  Requests exchanges;   // with other ranks, and the bytes that this one sent
  std::string detours;  // their section of the report
  std::vector<Load> loads;
  std::map<std::string, Advice> advice;  // by what makes two pieces the same

  bool is_tracing = false;
  std::set<std::string, std::less<>> names;
  std::vector<Span> spans;
  uint64_t dropped_spans = 0;

  // These need the lock. `span` has no name yet.
  void trace(std::string_view name, Span span) {
    constexpr size_t kMaxSpans = 1 << 20;
    if (!is_tracing) return;
    if (spans.size() == kMaxSpans) {
      dropped_spans++;
      return;
    }
    const auto known = names.find(name);
    span.name = known != names.end() ? &*known : &*names.emplace(name).first;
    spans.push_back(span);
  }

  template <class Make>
  Advice& advise(const std::string& key, uint64_t bytes, Make&& make) {
    Advice& entry = advice[key];
    if (entry.count == 0) entry = make();
    entry.count++;
    entry.bytes += bytes;
    return entry;
  }
};

}  // namespace freshet::runtime::profile
