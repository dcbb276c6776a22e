// The C++ that makes a call with an unfit argument fail to compile, with a message that names the
// kernel and the parameter (brook/detail/refusal.h and constant.h).
#pragma once

#include <span>
#include <string>
#include <vector>

#include "lang/signature.h"

namespace freshet::tools {

// All that have one name.
using Namesakes = std::span<const lang::KernelSignature* const>;

// The types that one overload takes. They may depend on the arguments' types, `Given_...`.
struct ParameterList {
  std::vector<std::string> types;
  bool takes_blame = true;  // whether a wrong call may have been meant for it
};

// A struct of this name, with a message for each parameter that takes a value.
std::string declare_rules(const lang::KernelSignature& kernel, const std::string& rules);

// The type of a parameter that takes a value of `element`, and refuses a number that it would
// spoil. If it `defers`, it takes a Scalar without waiting.
std::string checked_value_type(const std::string& element, const std::string& rules, size_t place,
                               bool defers = true);

// The first stream that gives a generic kernel this type, or the number of parameters if none does.
size_t place_that_gives(const lang::KernelSignature& kernel, const std::string& type);

// Members of the kernels' object, which take every call that none of `overloads` does.
std::string declare_refusing_operators(Namesakes kernels, std::span<const ParameterList> overloads);

// The same for kernels that are functions. These leave alone every call that some other function
// could take, so they can say less. `overload` is needed only for a lone kernel on typed streams.
std::string declare_refusing_functions(Namesakes kernels, const std::string& space,
                                       const ParameterList* overload = nullptr);

}  // namespace freshet::tools
