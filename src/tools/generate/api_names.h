// Kernels whose names the host API has too.
#pragma once

#include <string>
#include <string_view>

#include "lang/translate.h"

namespace freshet::tools {

// A function of `namespace brook`. A kernel can overload it.
bool is_api_function(std::string_view name);
// A type, a constant or a namespace. Nothing else of that name can be called where it is visible.
bool is_api_noun(std::string_view name);

// Includes <brook/brook.h>, but does not bring out of `namespace brook` the names of kernels.
std::string include_api(const lang::Translation& translation);

}  // namespace freshet::tools
