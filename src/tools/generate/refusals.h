// The C++ that makes a call with an unfit argument fail to compile, with a message that names the
// kernel and the parameter (brook/detail/constant.h).
#pragma once

#include <string>

#include "lang/signature.h"

namespace freshet::tools {

// A struct of this name, with a message for each parameter.
std::string declare_rules(const lang::KernelSignature& kernel, const std::string& rules);

// The type of a parameter that takes a value of `element`, and refuses a number that it would
// spoil. If it `defers`, it takes a Scalar without waiting.
std::string checked_value_type(const std::string& element, const std::string& rules, size_t place,
                               bool defers = true);

// An overload of `function` that takes the calls with a stream of the wrong type, or nothing if the
// kernel takes no stream.
std::string declare_refusal(const lang::KernelSignature& kernel, const std::string& rules,
                            const std::string& function, const std::string& qualifiers);

}  // namespace freshet::tools
