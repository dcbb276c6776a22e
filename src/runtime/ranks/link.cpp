#include "runtime/ranks/link.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <future>
#include <stdexcept>
#include <thread>

#include "runtime/process/settings.h"
#include "runtime/ranks/sentry.h"
#include "support/plugins.h"

namespace freshet::runtime {
namespace {

bool is_loaded(const char* library) { return dlopen(library, RTLD_LAZY | RTLD_NOLOAD) != nullptr; }

// By the program's own MPI, or else by its launcher. An MPI_Comm is a pointer only in Open MPI.
std::string_view likely_family(std::span<const std::byte> communicator) {
  if (!communicator.empty()) return communicator.size() == sizeof(void*) ? kOpenMpi : kMpich;
  if (is_loaded("libmpi.so.40")) return kOpenMpi;
  if (is_loaded("libmpich.so.12") || is_loaded("libmpi.so.12")) return kMpich;
  if (std::getenv("OMPI_COMM_WORLD_RANK") != nullptr) return kOpenMpi;
  return std::getenv("MPI_LOCALRANKID") != nullptr ? kMpich : std::string_view();
}

const FreshetMpi* load_mpi(std::span<const std::byte> communicator) {
  const std::string_view family = mpi_family(likely_family(communicator));
  const std::string path = mpi_plugin_path(family);
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = library == nullptr ? nullptr : dlsym(library, "freshet_mpi");
  if (entry == nullptr) throw std::runtime_error(dlerror());
  const FreshetMpi* mpi = reinterpret_cast<decltype(&freshet_mpi)>(entry)();
  if (mpi->interface_version != kFreshetMpiVersion)
    throw std::runtime_error(path + " belongs to another version of Freshet; install again");
  if (!communicator.empty() && communicator.size() != mpi->communicator_bytes)
    throw std::runtime_error(fmt::format("the communicator is not one of {}", family));
  return mpi;
}

// MPI's start has no time limit. This speaks up if it outlasts the wait.
class SlowStartWarning {
 public:
  SlowStartWarning()
      : watcher_([over = end_.get_future()] {
          if (over.wait_for(std::chrono::duration<double>(kLongWait)) == std::future_status::ready)
            return;
          fmt::print(stderr,
                     "freshet: warning: some rank has not come to its first stream in {} seconds; "
                     "it may have ended, or be waiting for standard input\n",
                     kLongWait);
        }) {}
  SlowStartWarning(const SlowStartWarning&) = delete;
  ~SlowStartWarning() { end_.set_value(); }

 private:
  std::promise<void> end_;
  std::jthread watcher_;
};

}  // namespace

Link::Link(std::span<const std::byte> communicator, void (*before_end)())
    : mpi_(load_mpi(communicator)) {
  const void* const given = communicator.empty() ? nullptr : communicator.data();
  const SlowStartWarning warning;
  if (const char* failure = mpi_->open(given, before_end, &rank_, &ranks_))
    throw std::runtime_error(failure);
}

bool Link::has_mpi_started() { return load_mpi({})->has_started(); }

const FreshetMpi& Link::use() {
  if (has_ended_) refuse_to_run("a stream needs the other ranks, but MPI has been finalized");
  is_busy_ = true;
  return *mpi_;
}

void Link::wait() {
  if (const char* failure = use().wait(0)) end_job(fmt::format("rank {}: MPI: {}", rank_, failure));
  is_busy_ = false;
}

bool Link::wait_for(double seconds) {
  is_busy_ = use().wait(seconds) != nullptr;
  return !is_busy_;
}

void Link::end_job(std::string_view reason, int status) const {
  constexpr std::chrono::milliseconds kTimeToForwardOutput{100};
  std::fflush(nullptr);
  fmt::print(stderr, "freshet: error: {}\n", reason);
  std::this_thread::sleep_for(kTimeToForwardOutput);
  dismiss_sentry();
  if (!has_ended_) mpi_->abort(status);
  std::_Exit(status);
}

}  // namespace freshet::runtime
