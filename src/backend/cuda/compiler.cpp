#include "backend/cuda/compiler.h"

#include <cuda.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nvrtc.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <vector>

#include "backend/cache.h"
#include "backend/vendor/compiling.h"
#include "backend/vendor/library.h"

#define FRESHET_NVRTC_ENTRIES(X) \
  X(nvrtcCompileProgram)         \
  X(nvrtcCreateProgram)          \
  X(nvrtcDestroyProgram)         \
  X(nvrtcGetCUBIN)               \
  X(nvrtcGetCUBINSize)           \
  X(nvrtcGetErrorString)         \
  X(nvrtcGetNumSupportedArchs)   \
  X(nvrtcGetPTX)                 \
  X(nvrtcGetPTXSize)             \
  X(nvrtcGetProgramLog)          \
  X(nvrtcGetProgramLogSize)      \
  X(nvrtcGetSupportedArchs)      \
  X(nvrtcVersion)

namespace freshet::backend::cuda {
namespace {

constexpr int kOldestRelease = 12;
constexpr int kLatestRelease = CUDA_VERSION / 1000 + 2;  // worth looking for
// What that oldest release compiles for, and what those after it do.
constexpr int kOldestArchitecture = 50;
constexpr int kOldestCurrentArchitecture = 75;

std::vector<std::string> library_folders() {
  std::vector<std::string> folders;
  const auto add_list = [&](const char* variable) {
    const char* paths = std::getenv(variable);
    std::istringstream list(paths != nullptr ? paths : "");
    for (std::string folder; getline(list, folder, ':');) {
      if (!folder.empty()) folders.push_back(folder);
    }
  };
  add_list("LD_LIBRARY_PATH");
  const std::initializer_list<const char*> toolkits = {std::getenv("CUDA_HOME"),
                                                       std::getenv("CUDA_PATH"),
                                                       FRESHET_CUDA_TOOLKIT,
                                                       "/usr/local/cuda",
                                                       "/opt/cuda",
                                                       std::getenv("CONDA_PREFIX")};
  for (const char* toolkit : toolkits) {
    if (toolkit == nullptr) continue;
    for (const char* name : {"lib64", "lib", "lib/x86_64-linux-gnu", "lib/aarch64-linux-gnu"}) {
      folders.push_back(fmt::format("{}/{}", toolkit, name));
    }
  }
  add_list("FRESHET_NVRTC_PATH");
  return folders;
}

std::string locate(int newest_release) {
  std::vector<std::string> names;
  for (int release = std::min(newest_release, kLatestRelease); release >= kOldestRelease;
       release--) {
    names.push_back(fmt::format("libnvrtc.so.{}", release));
  }
  for (const std::string& folder : library_folders()) {
    for (const std::string& name : names) {
      std::string path = fmt::format("{}/{}", folder, name);
      if (struct stat status; stat(path.c_str(), &status) == 0) return path;
    }
  }
  for (const std::string& name : names) {
    if (vendor::Library::exists(name)) return vendor::Library(name).path();
  }
  throw Error(fmt::format(
      "the kernel compiler NVRTC ({}) was not found; install a CUDA toolkit that has it, or set "
      "CUDA_HOME to one, or for Python run `pip install nvidia-cuda-nvrtc`",
      fmt::join(names, " or ")));
}

// Stands for the exact version, which only the loaded library could tell, and not to the patch. The
// first page has the size of each segment and the build's id, and is the same on every machine.
std::string identity_of(const std::string& path) {
  std::string first_page(4096, '\0');
  std::ifstream(path, std::ios::binary).read(first_page.data(), std::ssize(first_page));
  struct stat status = {};
  stat(path.c_str(), &status);
  return fmt::format("NVRTC {} of {} bytes", cache::digest(first_page), status.st_size);
}

// Even fast math contracts nothing, or a kernel's bits would depend on what it was merged with.
std::vector<std::string> options_for(const gpu::Source& source) {
  std::vector<std::string> options = {"--std=c++17", "--fmad=false"};
  if (source.fast_math) {
    options.insert(options.begin(), "--use_fast_math");
  } else {
    options.insert(options.end(), {"--prec-div=true", "--prec-sqrt=true", "--ftz=false"});
  }
  return options;
}

// The largest number that stands before the phrase in the assembler's report.
uint32_t figure_before(const std::string& report, std::string_view phrase) {
  uint32_t largest = 0;
  for (size_t at = report.find(phrase); at != std::string::npos; at = report.find(phrase, at + 1)) {
    const size_t first_digit = report.find_last_not_of("0123456789", at - 1) + 1;
    largest = std::max<uint32_t>(largest, std::strtoul(&report[first_digit], nullptr, 10));
  }
  return largest;
}

}  // namespace

class Compiler::Nvrtc {
 public:
  struct Output {
    std::string code;
    std::string log;
  };

  explicit Nvrtc(const std::string& path) : api_(load(path)) {
    int major = 0;
    int minor = 0;
    check(api_.nvrtcVersion(&major, &minor));
    can_be_minimal_ = std::pair(major, minor) >= std::pair(12, 4);
    has_own_cache_ = std::pair(major, minor) >= std::pair(12, 9);
    // NVRTC asks the loader for this by name, which fails off the loader's path unless it is
    // loaded.
    vendor::Library::exists(fmt::format("{}/libnvrtc-builtins.so.{}.{}",
                                        path.substr(0, path.rfind('/')), major, minor));

    int count = 0;
    check(api_.nvrtcGetNumSupportedArchs(&count));
    architectures_.resize(count);
    check(api_.nvrtcGetSupportedArchs(architectures_.data()));
  }

  Output run(const gpu::Source& source, int architecture, Code code,
             std::vector<std::string> options) const {
    const int target = nearest_supported(architecture);
    const bool is_native = code == Code::Native && target == architecture;
    options.push_back(
        fmt::format("--gpu-architecture={}_{}", is_native ? "sm" : "compute", target));
    if (can_be_minimal_) options.emplace_back("--minimal");
    if (has_own_cache_) options.emplace_back("--no-cache");
    std::vector<const char*> arguments(options.size());
    std::ranges::transform(options, arguments.begin(), &std::string::c_str);

    nvrtcProgram program = nullptr;
    check(api_.nvrtcCreateProgram(&program, source.text.c_str(), (source.entry + ".cu").c_str(), 0,
                                  nullptr, nullptr));
    const std::unique_ptr<nvrtcProgram, decltype(api_.nvrtcDestroyProgram)> owner(
        &program, api_.nvrtcDestroyProgram);
    const auto read = [&](auto get_size, auto get_bytes) {
      size_t size = 0;
      check(get_size(program, &size));
      std::string bytes(size, '\0');
      check(get_bytes(program, bytes.data()));
      return bytes;
    };

    const nvrtcResult result =
        api_.nvrtcCompileProgram(program, static_cast<int>(arguments.size()), arguments.data());
    std::string log = read(api_.nvrtcGetProgramLogSize, api_.nvrtcGetProgramLog);
    std::erase(log, '\0');
    if (result != NVRTC_SUCCESS) {
      throw Error(fmt::format("NVRTC could not compile {} ({}):\n{}", source.entry,
                              api_.nvrtcGetErrorString(result), log));
    }
    return {is_native ? read(api_.nvrtcGetCUBINSize, api_.nvrtcGetCUBIN)
                      : read(api_.nvrtcGetPTXSize, api_.nvrtcGetPTX),
            log};
  }

 private:
  struct Api {
    FRESHET_NVRTC_ENTRIES(FRESHET_DECLARE_ENTRY)
  };

  static Api load(const std::string& path) {
    const vendor::Library library(path);
    Api entries;
    FRESHET_NVRTC_ENTRIES(FRESHET_BIND_ENTRY)
    return entries;
  }

  void check(nvrtcResult result) const {
    if (result == NVRTC_SUCCESS) return;
    throw Error(fmt::format("NVRTC failed: {}", api_.nvrtcGetErrorString(result)));
  }

  int nearest_supported(int architecture) const {
    const auto newer = std::ranges::upper_bound(architectures_, architecture);
    if (newer != architectures_.begin()) return *(newer - 1);
    throw Error(fmt::format(
        "the installed CUDA toolkit no longer compiles for compute capability {}.{}; set CUDA_HOME "
        "to an older toolkit, or use the opencl back end",
        architecture / 10, architecture % 10));
  }

  Api api_;
  std::vector<int> architectures_;  // ascending
  bool can_be_minimal_ = false;     // and skip declaring textures and the like, for the same code
  bool has_own_cache_ = false;      // which would duplicate ours, and leaves the log empty
};

Compiler::Compiler(int newest_release)
    : path_(locate(newest_release)), identity_(identity_of(path_)) {}

Compiler::~Compiler() = default;

// Machine code loads on any driver of the same major release or a later one.
std::shared_ptr<const Compiler> Compiler::suiting(int driver_version, int architecture) {
  const int driver_release = driver_version / 1000;
  const std::string driver = fmt::format("the NVIDIA driver is for CUDA {}.{}", driver_release,
                                         driver_version % 1000 / 10);
  const std::string gpu =
      fmt::format("the GPU has compute capability {}.{}", architecture / 10, architecture % 10);
  if (driver_release < kOldestRelease) throw Error(driver + "; install driver 525 or later");
  if (architecture < kOldestArchitecture) throw Error(gpu + ", and 5.0 is the least");
  const bool is_old = architecture < kOldestCurrentArchitecture;
  try {
    return std::make_shared<const Compiler>(is_old ? kOldestRelease : driver_release);
  } catch (const Error& error) {
    throw Error(fmt::format("{}. No later major release will do, since {}", error.what(),
                            is_old ? gpu : driver));
  }
}

const Compiler::Nvrtc& Compiler::nvrtc() const {
  const std::lock_guard lock(loading_);
  if (!nvrtc_) nvrtc_ = std::make_unique<Nvrtc>(path_);
  return *nvrtc_;
}

std::string Compiler::toolchain(const gpu::Source& source, int architecture, Code code) const {
  return fmt::format("{} for {}{} with {}", identity_, architecture,
                     code == Code::Portable ? " as PTX" : "", fmt::join(options_for(source), " "));
}

std::string Compiler::compile(const gpu::Source& source, int architecture, Code code) const {
  const vendor::Compiling compiling;
  return nvrtc().run(source, architecture, code, options_for(source)).code;
}

Resources Compiler::inspect(const gpu::Source& source, int architecture) const {
  auto options = options_for(source);
  options.emplace_back("--ptxas-options=--verbose");
  const std::string report =
      nvrtc().run(source, architecture, Code::Native, std::move(options)).log;
  return {figure_before(report, " registers"), figure_before(report, " bytes stack frame"),
          figure_before(report, " bytes spill stores"),
          figure_before(report, " bytes smem") + source.requested_shared_bytes,
          figure_before(report, " bytes gmem")};
}

}  // namespace freshet::backend::cuda
