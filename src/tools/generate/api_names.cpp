#include "tools/generate/api_names.h"

#include <fmt/core.h>

#include <algorithm>

namespace freshet::tools {
namespace {

// All that <brook/brook.h> declares in `namespace brook`.
constexpr std::string_view kApiFunctions[] = {
    "finish",     "getDevices", "useDevices",  "streamRead",     "streamWrite",
    "streamSwap", "streamSize", "streamPrint", "streamGatherOp", "streamScatterOp"};
constexpr std::string_view kApiNouns[] = {"stream",
                                          "Stream",
                                          "Device",
                                          "BRerror",
                                          "BR_NO_ERROR",
                                          "BR_ERROR_DECLARATION",
                                          "BR_ERROR_READ",
                                          "BR_ERROR_WRITE",
                                          "BR_ERROR_KERNEL",
                                          "BR_ERROR_DOMAIN",
                                          "BR_ERROR_ASSIGN",
                                          "BR_ERROR_INVALID_PARAMATER",
                                          "BR_ERROR_NOT_SUPPORTED",
                                          "BR_ERROR_WARNING"};
constexpr std::string_view kApiNamespaces[] = {"brook", "freshet", "std", "detail"};

}  // namespace

bool is_api_function(std::string_view name) { return std::ranges::count(kApiFunctions, name) != 0; }

bool is_api_noun(std::string_view name) {
  return std::ranges::count(kApiNouns, name) + std::ranges::count(kApiNamespaces, name) != 0;
}

std::string include_api(const lang::Translation& translation) {
  constexpr std::string_view kInclude = "#include <brook/brook.h>\n";
  const auto is_kernel = [&](std::string_view name) {
    return std::ranges::count(translation.kernels, name, &lang::KernelSignature::name) +
               std::ranges::count(translation.generics, name, &lang::KernelSignature::name) !=
           0;
  };
  if (std::ranges::none_of(kApiNouns, is_kernel) && !is_kernel("detail"))
    return std::string(kInclude);
  std::string names;
  for (const std::string_view name : kApiFunctions)
    names += fmt::format("using ::brook::{};\n", name);
  for (const std::string_view name : kApiNouns) {
    if (!is_kernel(name)) names += fmt::format("using ::brook::{};\n", name);
  }
  return fmt::format(
      "#ifdef FRESHET_CLOSED_NAMESPACE\n{0}#else\n"
      "#define FRESHET_CLOSED_NAMESPACE\n{0}#undef FRESHET_CLOSED_NAMESPACE\n"
      "namespace freshet_api_names {{\n{1}}}\nusing namespace freshet_api_names;\n#endif\n",
      kInclude, names);
}

}  // namespace freshet::tools
