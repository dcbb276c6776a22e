#include "runtime/profile/sites.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <fmt/format.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <mutex>
#include <set>
#include <sstream>
#include <vector>

#include "support/process.h"

namespace freshet::runtime::profile {
namespace {

using Stack = std::vector<void*>;  // innermost first

struct Stacks {
  std::mutex mutex;
  std::map<Stack, uint32_t> numbers;
  std::vector<const Stack*> by_number = {nullptr};
  std::map<std::string, uint32_t> interpreted;  // which have no stack
};

Stacks& stacks() {
  static auto& all = *new Stacks;  // outlives static streams
  return all;
}

const link_map* object_at(const void* address) {
  Dl_info info;
  link_map* object = nullptr;
  dladdr1(address, &info, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP);
  return object;
}

struct StackFrame {
  std::string function;
  std::string file;
  unsigned long line = 0;
};

// For each address, its function and then those that it was inlined into.
void symbolise(const link_map& object, const std::set<void*>& addresses,
               std::map<void*, std::vector<StackFrame>>& frames) {
  const std::string path =
      *object.l_name != '\0' ? object.l_name : fmt::format("/proc/{}/exe", getpid());
  Command command = {"addr2line", "-a", "-f", "-i", "-C", "-e", path};
  for (const void* address : addresses) {
    // What comes before a return address is the call.
    command.push_back(
        fmt::format("{:#x}", reinterpret_cast<uintptr_t>(address) - object.l_addr - 1));
  }
  std::istringstream output(printed_by(command, {.errors = Surroundings::kNothing}).text);
  auto next = addresses.begin();
  std::vector<StackFrame>* chain = nullptr;
  for (std::string function, place; getline(output, function);) {
    if (function.starts_with("0x") && next != addresses.end()) {
      chain = &frames[*next++];
    } else if (chain != nullptr && getline(output, place)) {
      const size_t colon = std::min(place.rfind(':'), place.size() - 1);
      chain->push_back(
          {function, place.substr(0, colon), std::strtoul(&place[colon + 1], nullptr, 10)});
    }
  }
}

// A template's name may follow its result type, and an older addr2line cannot demangle all of them.
bool is_ours(std::string_view function) {
  function = function.substr(0, function.find('('));
  for (const std::string_view space : {"brook::", "freshet::", "freshet_kernels_", "_ZN5brook",
                                       "_ZNK5brook", "_ZN7freshet", "_ZNK7freshet"}) {
    if (function.starts_with(space) || function.starts_with(fmt::format("void {}", space)))
      return true;
  }
  return false;
}

std::string shortened(std::string path) {
  std::array<char, PATH_MAX> folder{};
  if (getcwd(folder.data(), folder.size()) == nullptr) return path;
  for (const std::string& prefix : {std::string(folder.data()) + '/', std::string("./")}) {
    if (path.starts_with(prefix)) path.erase(0, prefix.size());
  }
  return path;
}

// The first frame that is not in our headers or in generated code. Those also have plain
// functions, which are known by their file.
std::string first_users_line(const Stack& stack, std::map<void*, std::vector<StackFrame>>& frames) {
  std::set<std::string> our_files;
  for (void* address : stack) {
    for (const StackFrame& frame : frames[address]) {
      if (is_ours(frame.function)) our_files.insert(frame.file);
      if (our_files.contains(frame.file)) continue;
      return frame.line != 0 ? fmt::format("{}:{}", shortened(frame.file), frame.line) : "";
    }
  }
  return {};
}

}  // namespace

Site current_site() {
  if (line_of_interpreter != nullptr) {
    const std::string line = line_of_interpreter();
    if (line.empty()) return {};
    const std::lock_guard lock(stacks().mutex);
    const auto [entry, is_new] = stacks().interpreted.emplace(line, stacks().by_number.size());
    if (is_new) stacks().by_number.push_back(nullptr);
    return {entry->second};
  }
  constexpr int kMaxFrames = 48;  // an unoptimised library is that deep
  Stack stack(kMaxFrames);
  stack.resize(backtrace(stack.data(), kMaxFrames));
  const std::lock_guard lock(stacks().mutex);
  const auto [entry, is_new] =
      stacks().numbers.emplace(std::move(stack), stacks().by_number.size());
  if (is_new) stacks().by_number.push_back(&entry->first);
  return {entry->second};
}

std::map<Site, std::string> lines_of(std::span<const Site> sites) {
  constexpr size_t kMaxWrappers = 8;
  const link_map* const library = object_at(reinterpret_cast<void*>(&current_site));
  std::map<Site, Stack> outer_frames;
  std::map<const link_map*, std::set<void*>> addresses;
  for (const Site site : sites) {
    if (site == Site() || outer_frames.contains(site)) continue;
    const std::lock_guard lock(stacks().mutex);
    if (stacks().by_number[site.number] == nullptr) continue;
    Stack& outer = outer_frames[site];
    bool is_past_library = false;  // a sanitizer's wrapper of `backtrace` comes before it
    for (void* address : *stacks().by_number[site.number]) {
      const link_map* const object = object_at(address);
      is_past_library |= object == library;
      if (object == library || !is_past_library) continue;
      // The C library, which starts the program, has nothing to say.
      if (object == nullptr || outer.size() == kMaxWrappers) break;
      if (!outer.empty() && object != object_at(outer[0])) break;
      outer.push_back(address);
      addresses[object].insert(address);
    }
  }
  std::map<void*, std::vector<StackFrame>> frames;
  for (const auto& [object, its_addresses] : addresses) symbolise(*object, its_addresses, frames);
  std::map<Site, std::string> lines;
  for (const auto& [site, stack] : outer_frames) {
    if (std::string line = first_users_line(stack, frames); !line.empty()) lines[site] = line;
  }
  const std::lock_guard lock(stacks().mutex);
  for (const auto& [line, number] : stacks().interpreted) lines[{number}] = shortened(line);
  return lines;
}

std::string line_of(const ir::Kernel& kernel, ir::Location location) {
  if (location.line == 0 || location.file >= kernel.files.size()) return kernel.name;
  return fmt::format("{}:{}", shortened(kernel.files[location.file]), location.line);
}

// Reads and Writes are located at their parameters.
std::string line_of(const ir::Kernel& kernel) {
  ir::Location start;
  ir::walk(kernel, [&](const ir::Instr& instr) {
    const bool is_telling =
        instr.op == ir::Op::Read || instr.op == ir::Op::Write || instr.op == ir::Op::Scatter;
    if (start.line == 0 && is_telling) start = instr.location;
  });
  return line_of(kernel, start);
}

}  // namespace freshet::runtime::profile
