#include "tools/shared_input.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <deque>
#include <memory>
#include <utility>

#include "support/process.h"
#include "tools/generate/error.h"

namespace freshet::tools {
namespace {

class Copier {
 public:
  explicit Copier(const std::vector<int>& pipes) {
    for (const int pipe : pipes) outlets_.push_back({pipe});
  }

  // Until every pipe has had all of the input, or has no readers left.
  void run() {
    while (!outlets_.empty()) {
      std::vector<pollfd> files;
      for (const Outlet& outlet : outlets_)
        files.push_back({outlet.pipe, static_cast<short>(has_all(outlet) ? 0 : POLLOUT), 0});
      const bool is_wanted = std::ranges::any_of(outlets_, has_all);
      files.push_back({is_wanted && !has_ended_ ? STDIN_FILENO : -1, POLLIN, 0});
      if (poll(files.data(), files.size(), -1) < 0) continue;
      if (files.back().revents != 0) take();
      for (size_t i = 0; i < outlets_.size(); i++) serve(outlets_[i], files[i].revents);
      std::erase_if(outlets_, [](const Outlet& outlet) { return outlet.pipe < 0; });
    }
  }

 private:
  struct Outlet {
    int pipe;
    std::deque<std::shared_ptr<const std::string>> due = {};
    size_t written = 0;  // of the first
  };

  static bool has_all(const Outlet& outlet) { return outlet.due.empty(); }

  void take() {
    std::array<char, 1 << 16> buffer{};
    const ssize_t count = read(STDIN_FILENO, buffer.data(), buffer.size());
    if (count <= 0) {
      has_ended_ = count == 0 || (errno != EINTR && errno != EAGAIN);
      return;
    }
    const auto piece = std::make_shared<const std::string>(buffer.data(), count);
    for (Outlet& outlet : outlets_) outlet.due.push_back(piece);
  }

  void serve(Outlet& outlet, int events) const {
    if ((events & POLLOUT) != 0) {
      const auto rest = std::string_view(*outlet.due.front()).substr(outlet.written);
      outlet.written += std::max<ssize_t>(write(outlet.pipe, rest.data(), rest.size()), 0);
      if (outlet.written == outlet.due.front()->size()) {
        outlet.due.pop_front();
        outlet.written = 0;
      }
    }
    if ((events & POLLERR) != 0 || (has_ended_ && has_all(outlet)))
      close(std::exchange(outlet.pipe, -1));
  }

  std::vector<Outlet> outlets_;
  bool has_ended_ = false;
};

}  // namespace

std::vector<std::string> share_input(unsigned readers) {
  constexpr const char* kFailure = "cannot give the standard input to the ranks";
  // This comes first, so that no pipe takes the place of an input that was closed.
  const int nothing = open("/dev/null", O_RDWR);
  std::vector<int> read_ends;
  std::vector<int> write_ends;
  std::vector<std::string> paths;
  for (std::array<int, 2> ends{}; paths.size() < readers;) {
    if (pipe2(ends.data(), O_NONBLOCK) != 0) fail_with_errno(kFailure);
    read_ends.push_back(ends[0]);
    write_ends.push_back(ends[1]);
    paths.push_back(fmt::format("/proc/{}/fd/{}", getpid(), ends[0]));
  }
  // A launcher must have no children but its own.
  errno = start_orphan([&] {
    std::ranges::for_each(read_ends, close);
    for (const int output : {STDOUT_FILENO, STDERR_FILENO}) dup2(nothing, output);
    std::signal(SIGPIPE, SIG_IGN);
    Copier(write_ends).run();
  });
  if (errno != 0) fail_with_errno(kFailure);
  std::ranges::for_each(write_ends, close);
  dup2(nothing, STDIN_FILENO);
  return paths;
}

}  // namespace freshet::tools
